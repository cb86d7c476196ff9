import json
import os
import pty
import subprocess
import sys

import pytest
from executorch.exir.pass_base import ExportPass

from tests.support import commands
from tests.support.archives import entries_of, sample, unlowerable, zipped
from tests.support.files import SAMPLES
from tests.support.passes import Forgetful, Fuse, borrows_metadata, forgets_in_place, recorded
from tests.support.project import inflated


def test_import_does_not_import_torch():
    code = "import sys, fromnode; fromnode.show, fromnode.record; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_fused_op_shows_both_origins_also_on_the_server(server, tmp_path):
    model_id = server.upload(recorded(Fuse()).save(tmp_path / "run.fromnode").read_bytes())
    links = [link for link in server.links(model_id, to="final") if "exp" in link["node"]]
    assert {link["origin"]: link["evidence"] for link in links} == {"sigmoid": "observed", "tanh": "from_node"}
    assert server.nodes(model_id, "final")[links[0]["node"]]["created_by"] == "Fuse"


@pytest.mark.parametrize(
    ("culprit", "name", "lost"),
    [(Forgetful(), "Forgetful", "provenance"), (forgets_in_place, "forgets_in_place", "stack trace")],
)
def test_check_names_the_pass_that_forgot(tmp_path, culprit, name, lost):
    path = recorded(ExportPass(), culprit, ExportPass()).save(tmp_path / "run.fromnode")
    result = commands.fromnode("check", path, "--json")
    assert result.returncode == 1
    assert [(loss["lost"], loss["pass_name"]) for loss in json.loads(result.stdout)["losses"]] == [(lost, name)]


@pytest.mark.parametrize(
    ("old", "new"),
    [('"stage":"final"', '"stage":"../x"'), ('"stack":0', '"stack":99'), ('"origin":"tanh"', '"origin":"x1"')],
)
def test_damaged_recording_is_refused(server, tmp_path, old, new):
    entries = entries_of(recorded().save(tmp_path / "run.fromnode").read_bytes())
    response = server.post(zipped({name: text.decode().replace(old, new) for name, text in entries.items()}))
    assert (response.status_code, "damaged" in response.json()["detail"]) == (422, True)


def test_trace_prints_a_lineage_with_progress_on_a_terminal(tmp_path):
    (tmp_path / "m.pt2").write_bytes(sample("multi_output"))
    screen, terminal = pty.openpty()
    result = commands.fromnode(
        "trace", tmp_path / "m.pt2", "aten_addmm_default", capture_output=False, stdout=subprocess.PIPE, stderr=terminal
    )
    assert "came from  exported:linear  aten.linear.default  [from_node]" in result.stdout
    assert "return self.function(self.proj(x))" in result.stdout
    assert b"Edge: " in os.read(screen, 4096)


def test_failed_stage_exits_with_2_but_the_page_is_written(tmp_path):
    (tmp_path / "m.pt2").write_bytes(unlowerable())
    result = commands.fromnode("export", tmp_path / "m.pt2", "-o", tmp_path / "view.html", "--json")
    assert (result.returncode, json.loads(result.stdout)["stages"][1]["status"]) == (2, "failed")
    assert "from_file" in result.stderr and (tmp_path / "view.html").exists()


def test_recording_of_format_1_opens_whole(server):
    model_id = server.upload((SAMPLES / "recording-1.fromnode").read_bytes())
    assert {"node": "aten_sigmoid_default", "origin": "silu", "evidence": "from_node"} in server.links(
        model_id, to="final"
    )
    assert server.get(model_id, "/stages/final/graph")["steps"][0]["title"] == "run_decompositions"


def test_check_fails_on_a_conflict_and_trace_names_it(tmp_path):
    path = recorded(borrows_metadata).save(tmp_path / "run.fromnode")
    result = commands.fromnode("check", path)
    assert result.returncode == 1
    assert "carries the metadata of sigmoid, but came from tanh, in borrows_metadata" in result.stdout
    assert "its metadata names exported:sigmoid" in commands.fromnode("trace", path, "aten_cos_default").stdout


def test_instruction_numbers_of_an_older_recording_are_not_served_as_handles(server):
    recording = (SAMPLES / "recording-1-shipped.fromnode").read_bytes()
    assert b'"debug_handle":' in inflated(recording)
    model_id = server.upload(recording)
    for stage in ("exported", "final"):
        assert not any("debug_handle" in node for node in server.nodes(model_id, stage).values())
