"""What version 0.1.0 promised: its programs keep working, and its stores open whole."""

import importlib
import inspect
import json
import re
import shutil
import subprocess
import sys

import pytest

from fromnode.app import create_app
from fromnode.settings import Settings
from tests.samples.write_names import parameters
from tests.support.archives import sample, variant_of
from tests.support.files import SAMPLES
from tests.support.server import Server

RELEASED = json.loads((SAMPLES / "names-0.1.0.json").read_text())


def still_takes(old, function):
    """The old parameters are there, in their places, and whatever is new can be left out."""
    new = parameters(function)
    kept = [text for text in old if not text.startswith("*")]
    optional = all("=" in text or (text.lstrip("*").isidentifier() and "*" in text) for text in set(new) - set(old))
    return new[: len(kept)] == kept and set(old) <= set(new) and optional


def has_attribute(kind, name):
    fields = {*getattr(kind, "model_fields", ()), *getattr(kind, "__annotations__", ())}
    return name in fields or hasattr(kind, name) or re.search(rf"\bself\.{name}\b[^=\n]* = ", inspect.getsource(kind))


def test_every_released_name_is_there_and_takes_what_it_took(tmp_path):
    service = create_app(Settings(data_dir=tmp_path)).state.service
    # Their moved methods are found through an instance.
    instances = {"Service": service, "Store": service.store}
    broken = []
    for address, old in RELEASED.items():
        module, name, member = re.fullmatch(r"(.+):(\w+)\.?(.*)", address).groups()
        found = getattr(importlib.import_module(module), name, broken)
        if found is broken or (member and not has_attribute(found, member)):
            broken.append(address)
        elif old is not None:
            function = getattr(instances.get(name, found), member) if member else found
            if not still_takes(old, function):
                broken.append(f"{address} now takes {parameters(function)}")
    assert len(RELEASED) > 400 and broken == []


def run(script, *words):
    result = subprocess.run([sys.executable, SAMPLES / script, *words], capture_output=True, text=True, cwd="/")
    assert result.returncode == 0, result.stderr


def test_programs_written_against_the_release_run(server, tmp_path):
    (tmp_path / "m.pt2").write_bytes(variant_of(sample("conv"), "released"))
    run("program_0_1_0.py", tmp_path / "m.pt2", tmp_path / "first", server.url)
    run("write_store.py", tmp_path / "m.pt2", SAMPLES / "recording-1.fromnode", tmp_path / "second")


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
