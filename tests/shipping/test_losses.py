"""What fromnode writes is whole, takes no other file's place, and never passes for another run's."""

import resource
import shutil

import pytest

import fromnode
from fromnode.page.assets import STATIC
from fromnode_graphs.errors import BadInputError
from tests.support import commands
from tests.support.release import released
from tests.support.scripts import python

SHIP = """
import os, pathlib, resource, signal, sys, torch
from executorch.exir import to_edge
program = torch.export.export(torch.nn.Linear(2, int(sys.argv[1])), (torch.ones(2),))
assert not sys.argv[3:]
pathlib.Path("model.pte").write_bytes(to_edge(program).to_executorch().buffer)
exec(sys.argv[2])
"""
FULL_DISK = "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
EXAMPLE = STATIC / "examples/minilm.fromnode"


def ship(folder, width, ending="", *failing):
    return python("-m", "fromnode", "run", "ship.py", width, ending, *failing, cwd=folder)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    (folder / "ship.py").write_text(SHIP)
    assert ship(folder, 2).returncode == 0
    return folder


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "moved")


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".pte"}


def test_full_disk_leaves_the_previous_recording(folder):
    before = files_in(folder)
    result = ship(folder, 3, FULL_DISK)
    assert "Cannot write" in result.stderr and "is of an earlier run" in result.stderr
    assert files_in(folder) == before


def test_full_disk_leaves_the_previous_page(tmp_path):
    commands.fromnode("export", released() / "scalar-a.fromnode", "-o", "view.html", cwd=tmp_path, check=True)
    before = files_in(tmp_path)

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = commands.fromnode(
        "export", released() / "pool-a.fromnode", "-o", "view.html", cwd=tmp_path, preexec_fn=fill_the_disk
    )
    assert (result.returncode, "Cannot write 'view.html'" in result.stderr, files_in(tmp_path)) == (2, True, before)


def test_after_sigterm_the_old_recording_is_kept_under_another_name(folder):
    before = files_in(folder)
    assert ship(folder, 3, "os.kill(os.getpid(), signal.SIGTERM)").returncode != 0
    assert files_in(folder) == {"ship.py": before["ship.py"], "ship.previous.fromnode": before["ship.fromnode"]}


def test_after_os_exit_the_recording_is_of_the_new_pte(folder):
    result = ship(folder, 3, "os._exit(5)")
    assert (result.returncode, set(files_in(folder))) == (5, {"ship.py", "ship.fromnode"})
    assert fromnode.report(folder / "ship.fromnode", folder / "model.pte").pte_bytes


def test_recording_of_another_script_is_not_replaced(folder):
    before = files_in(folder)["ship.fromnode"]
    (folder / "other").mkdir()
    (folder / "other/ship.py").write_text("print('ran')")
    result = commands.fromnode("run", "other/ship.py", cwd=folder)
    assert (result.returncode, result.stdout, "recording of another script" in result.stderr) == (2, "", True)
    assert (folder / "ship.fromnode").read_bytes() == before


def test_recording_of_another_projects_script_of_that_name_is_kept(folder):
    before = files_in(folder)["ship.fromnode"]
    (folder / "ship.py").write_text(f"# Another one.{SHIP}")
    assert "may be of another script" in ship(folder, 3).stderr
    assert files_in(folder)["ship.previous.fromnode"] == before


def test_failed_runs_keep_the_recording_of_the_pte_until_there_is_a_new_one(folder):
    before = files_in(folder)["ship.fromnode"]
    (folder / "ship.previous.fromnode").write_bytes(before)
    for _ in range(2):
        assert ship(folder, 3, "", "fail").returncode == 1
    assert files_in(folder).keys() == {"ship.py", "ship.fromnode", "ship.previous.fromnode", "ship.previous-2.fromnode"}
    assert fromnode.report(folder / "ship.previous-2.fromnode", folder / "model.pte").pte_bytes
    ship(folder, 3)
    # The user's own copy stays.
    assert files_in(folder).keys() == {"ship.py", "ship.fromnode", "ship.previous.fromnode"}


def test_recording_that_does_not_name_its_script_is_kept(folder):
    shutil.copy(released() / "export.fromnode", folder / "ship.fromnode")
    assert "ship.previous.fromnode" in ship(folder, 3).stderr
    assert (folder / "ship.previous.fromnode").read_bytes() == (released() / "export.fromnode").read_bytes()


@pytest.mark.parametrize(
    "words",
    [["export", EXAMPLE, "-o"], ["profile", EXAMPLE, "--chrome-trace"], ["compare", released() / "both.pt2", "-o"]],
    ids=lambda words: words[0],
)
@pytest.mark.parametrize(
    "content", [b"<!doctype html><title>Mine</title>", EXAMPLE.read_bytes()], ids=["page", "recording"]
)
def test_no_command_writes_over_a_file_of_another_kind(tmp_path, words, content):
    (tmp_path / "index.html").write_bytes(content)
    result = commands.fromnode(*words, "index.html", cwd=tmp_path)
    assert (result.returncode, "that fromnode wrote" in result.stderr) == (2, True)
    assert files_in(tmp_path) == {"index.html": content}


def test_saving_from_python_keeps_a_users_file_a_link_and_a_mode(tmp_path):
    import torch

    with fromnode.record() as run:
        torch.export.export(torch.nn.ReLU(), (torch.ones(2),))
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(BadInputError, match="not a recording that fromnode wrote"):
        run.save(tmp_path / "notes")
    run.save(tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    run.save(tmp_path / "link")
    assert ((tmp_path / "link").readlink().name, (tmp_path / "real").stat().st_mode & 0o777) == ("real", 0o640)
