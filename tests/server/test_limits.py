"""Large input is read away from the server and under a cap, and what a killed process leaves is cleared."""

import importlib
import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from fromnode.capped import Capped
from fromnode.tasks.uploads import read_upload
from fromnode_graphs.errors import BadInputError, TooLargeError
from fromnode_graphs.read.recording import read_bundle
from tests.support import large
from tests.support.files import SAMPLES
from tests.support.server import Server, frozen_worker, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    flags = ("--workers", 1, "--reader-gib", 0.2)
    with Server(tmp_path_factory.mktemp("tight"), *flags) as server, frozen_worker(server.process):
        yield server


def peak_mb(server):
    return int(Path(f"/proc/{server.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000


def time_in_readers(server):
    return sum(psutil.Process(server.process.pid).cpu_times()[2:4])


def readers(process):
    return [it for it in psutil.Process(process.pid).children() if "fromnode.capped.child" in it.cmdline()]


def test_graph_of_gpt2s_size_starts_no_process_and_a_larger_one_does(tight):
    before = time_in_readers(tight)
    tight.upload(large.archive_of(large.chain(700, 1650)))
    assert time_in_readers(tight) == before
    model_id = tight.upload(large.archive_of(large.chain(5000, 1650)))
    assert time_in_readers(tight) > before
    assert tight.nodes(model_id, "exported")["n5000"]["inputs"] == ["n4999"]


def test_page_of_a_large_model_is_made_in_a_process(tight):
    model_id = tight.upload(large.recorded(large.recording(1, 3).replace("aten.add", "a" * 6_000_000)))
    before = time_in_readers(tight)
    assert "stages/s0/graph" in tight.http.get(f"/api/models/{model_id}/standalone").text
    assert time_in_readers(tight) > before


SWELLING = {
    "empty nodes": (lambda: large.archive_of(large.program(["{}"] * 10**6)), 422, "damaged"),
    "empty recorded nodes": (
        lambda: large.recorded('{"graphs":[{"nodes":[' + "{}," * 10**6 + "{}]}]}"),
        422,
        "damaged",
    ),
    "a node for each number": (lambda: large.archive_of(large.one_op_with_results(140_000)), 413, "--reader-gib"),
    "too many nodes": (lambda: large.archive_of(large.program([large.BARE_NODE] * 500_000)), 413, "150,000 nodes"),
    "zeros in a zip": (lambda: large.zip_around_zeros(3), 422, "not a zip archive"),
    "zeros that begin as a zip": (lambda: large.zip_around_zeros(500, b"PK"), 413, "unzip it first"),
}


@pytest.mark.parametrize("kind", SWELLING)
def test_small_file_that_swells_is_refused_at_little_cost_to_the_server(tight, kind):
    make, status, cause = SWELLING[kind]
    response = tight.post(make())
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text
    assert peak_mb(tight) < 150


def test_recording_past_its_limit_is_refused():
    with pytest.raises(TooLargeError, match="128 MiB"):
        read_bundle(bytes(129 * 2**20))


def test_large_stored_graphs_are_served_without_being_parsed_in_the_server(tight):
    first, second = (tight.upload(large.recorded(large.recording(2, 12_000, tag))) for tag in "ab")
    assert len(tight.nodes(first, "s1")) == 12_000
    assert tight.links(first, "s0", "s1")[-1] == {"node": "n11999", "origin": "n11999", "evidence": "observed"}
    lineage = tight.get(first, "/lineage", stage="s1", node="n2")
    assert (lineage["ancestors"], lineage["upstream"]) == ([{"stage": "s0", "node": "n2"}], ["n0", "n1"])
    assert tight.http.post(f"/api/models/{first}/pair", json={"other": second}).json()["files"] == [first, second]
    assert peak_mb(tight) < 150


def test_links_that_multiply_are_refused(tight):
    # Two stages whose nodes all have one origin: each node of one is linked to every node of the other.
    text = large.recording(3, 1500).replace('"parent":"s1"', '"parent":"s0"')
    model_id = tight.upload(large.recorded(text.replace('"origin":"n', '"origin":"n0","was":"')))
    response = tight.http.get(f"/api/models/{model_id}/links?from=s1&to=s2")
    assert (response.status_code, peak_mb(tight) < 150) == (413, True)


def test_upload_does_not_wait_for_a_large_one(tight):
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(tight.post, large.archive_of(large.chain(6000, 1650)))
        (reader,) = wait_for(lambda: readers(tight.process), 30)
        reader.suspend()
        try:
            tight.upload(large.archive_of(large.chain(5)))
        finally:
            reader.resume()
    assert slow.result().status_code == 201


def test_reader_ends_with_its_caller():
    endless = "Capped().run(pbkdf2_hmac, 'sha256', bytes(2**22), b'', 10**9)"
    script = f"from hashlib import pbkdf2_hmac; from fromnode.capped import Capped; {endless}"
    with subprocess.Popen([sys.executable, "-c", script]) as caller:
        (reader,) = wait_for(lambda: readers(caller), 30)
        caller.kill()
    wait_for(lambda: not reader.is_running() or reader.status() == psutil.STATUS_ZOMBIE, 20)


@pytest.mark.parametrize("on_disk", [False, True])
def test_process_gives_the_same_result_and_the_same_refusal(tmp_path, on_disk):
    archive = large.archive_of(large.chain(4000, 1650))
    (tmp_path / "m.pt2").write_bytes(archive)
    with (tmp_path / "m.pt2").open("rb") if on_disk else io.BytesIO(archive) as file:
        assert Capped().run(read_upload, file, ()) == read_upload(file, ())
    with pytest.raises(BadInputError, match="damaged"):
        Capped().run(read_upload, io.BytesIO(large.archive_of(large.program(["{}"] * 200_000))), ())


def test_refusal_that_carries_more_than_a_sentence_comes_back_whole(tmp_path, monkeypatch):
    (tmp_path / "asking.py").write_text(
        "from fromnode_graphs.errors import BadInputError\n"
        "class Ask(BadInputError):\n"
        "    def __init__(self, sentence, pid): super().__init__(sentence); self.pid = pid\n"
        "def read(content): import os; raise Ask('Which?', os.getpid())\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(BadInputError) as refusal:
        Capped().run(importlib.import_module("asking").read, bytes(2**22))
    assert str(refusal.value) == "Which?" and refusal.value.pid != os.getpid()


def test_answer_too_large_for_the_server_is_refused():
    with pytest.raises(TooLargeError, match="--reader-gib"):
        Capped(0.2).run(bytes.hex, bytes(15 * 2**20))


def test_folder_of_a_killed_command_is_cleared_by_the_next(tmp_path):
    (tmp_path / "temp").mkdir()
    (tmp_path / "m.pt2").write_bytes(large.archive_of(large.chain(5)))
    command = [sys.executable, "-m", "fromnode", "check"]
    env = os.environ | {"TMPDIR": str(tmp_path / "temp")}
    with subprocess.Popen([*command, tmp_path / "m.pt2"], env=env) as killed:
        wait_for(lambda: list(tmp_path.glob("temp/*/models/*/model.json")), 30)
        killed.kill()
    assert list(tmp_path.glob("temp/*/models"))
    subprocess.run([*command, SAMPLES / "recording-1.fromnode"], env=env, capture_output=True)
    assert list(tmp_path.glob("temp/fromnode-*")) == []
