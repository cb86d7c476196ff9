"""What users stored with a release opens whole."""

import shutil
from pathlib import Path

import pytest

import fromnode
from tests.support.files import SAMPLES
from tests.support.release import TOKEN, expected, released, released_store
from tests.support.server import Server


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A server on both frozen stores, and its models by name."""
    folder = tmp_path_factory.mktemp("old")
    for name in ("store-1.zip", "store-1-jobs.zip"):
        shutil.unpack_archive(SAMPLES / name, folder)
    with Server(folder, "--workers", 1, token="for-members") as server:
        yield server, {model["name"]: model["id"] for model in server.http.get("/api/models").json()["models"]}


def test_store_of_format_1_opens_whole(old):
    server, ids = old
    for name in ("cond.pt2", "pair", "recording"):
        states = server.states(ids[name])
        assert {state["status"] for state in states.values()} == {"ready"}
        assert all(server.nodes(ids[name], stage) for stage in states)
    link = {"node": "submodule_0/aten_sigmoid_default", "origin": "true_graph_0/silu", "evidence": "from_node"}
    assert link in server.links(ids["cond.pt2"])
    (key,) = (path.name for path in (server.data_dir / "shares").iterdir())
    assert server.get(key)["name"] == "recording"


def test_jobs_that_it_left_are_resumed_or_stay_as_they_ended(old):
    server, ids = old
    assert [server.settled(ids[name])["edge"]["status"] for name in ("pending", "running")] == ["ready", "ready"]
    assert server.states(ids["failed"])["edge"]["error"] == "It went wrong; retry it."
    assert "cancelled" in server.states(ids["cancelled"])["edge"]["error"]
    for name in ("failed", "cancelled"):
        server.http.post(f"/api/models/{ids[name]}/stages/edge")
        assert server.settled(ids[name])["edge"]["status"] == "ready"


def test_its_stages_say_what_they_hold_without_being_read_again(old):
    server, ids = old
    listed = {
        it["name"]: [stage["holds"] for stage in it["stages"]] for it in server.http.get("/api/models").json()["models"]
    }
    assert (listed["recording"], listed["pair"], listed["failed"]) == ([[], ["steps"]], [[], ["matches"]], [[], []])
    copy = shutil.copytree(
        server.data_dir / "models" / ids["recording"], server.data_dir / "copy/models" / ids["recording"]
    )
    shutil.rmtree(copy / "stages")
    with Server(server.data_dir / "copy") as another:
        assert another.states(ids["recording"])["final"]["holds"] == ["steps"]


def test_store_with_recordings_and_programs_opens_whole(tmp_path):
    with Server(released_store(tmp_path), "--workers", 1, token=TOKEN) as server:
        for name, model in expected("models").items():
            states = server.states(model["key"])
            assert {stage: len(server.nodes(model["key"], stage)) for stage in states} == model["nodes"], name
            assert server.get(model["key"], "/report")["methods"]
        recording = expected("models")["recording"]["id"]
        texts = {Path(path).name: text for path, text in server.get(recording, "/sources")["files"].items()}
        assert texts == {name: (released() / "users" / name).read_text() for name in ("a.py", "b.py")}
        assert [it.get("program") for it in server.states(recording).values()] == ["program 1"] * 5 + ["program 2"] * 5


def test_recording_of_two_programs_opens_whole_and_pairs_with_each():
    recording, ptes = released() / "export.fromnode", [released() / f"{it}.pte" for it in ("decoder", "encoder")]
    sizes = [pte.stat().st_size for pte in ptes]
    assert [it.pte_bytes for it in fromnode.report(recording).programs] == sizes
    assert [fromnode.report(recording, pte).pte_bytes for pte in ptes] == sizes
