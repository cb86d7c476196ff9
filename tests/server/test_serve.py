import socket

from tests.support.archives import sample
from tests.support.commands import fromnode
from tests.support.server import Server, wait_for


def test_file_on_the_command_line_opens_in_the_browser(tmp_path):
    (tmp_path / "conv.pt2").write_bytes(sample("conv"))
    opener, opened = tmp_path / "opener", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    opener.chmod(0o755)
    with Server(tmp_path / "data", tmp_path / "conv.pt2", env={"BROWSER": str(opener)}) as server:
        url = wait_for(lambda: opened.exists() and opened.read_text().strip())
        assert url.startswith(f"{server.url}/m/")
        assert server.get(url.rpartition("/")[2])["name"] == "conv.pt2"


def test_second_command_hands_its_file_to_the_running_server(server, tmp_path):
    (tmp_path / "tied.pt2").write_bytes(sample("tied"))
    result = fromnode(tmp_path / "tied.pt2", "--port", server.port, "--no-browser")
    assert result.stdout.splitlines()[-1] == f"{server.url}/m/{server.upload(sample('tied'))}"


def test_bad_file_and_taken_port_end_with_a_sentence(tmp_path):
    missing = fromnode(tmp_path / "none.pt2", "--no-browser")
    assert (missing.returncode, "No such file" in missing.stderr, "Traceback" in missing.stderr) == (2, True, False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = fromnode("--port", taken.getsockname()[1], "--no-browser")
    assert (busy.returncode, "another --port" in busy.stderr) == (2, True)
