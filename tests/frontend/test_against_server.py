"""The page has its own ancestry code. It must say what the API says."""

import json
import subprocess
from pathlib import Path

import pytest

from fromnode_graphs.read.recording import write_bundle
from tests.support.archives import sample
from tests.support.files import SAMPLES
from tests.support.passes import forgets_in_place, recorded
from tests.support.shipped import shipped

STAGES = ("exported", "edge")


@pytest.mark.parametrize("name", ["llama", "nested_cond", "data_dependent"])
def test_selecting_any_node_marks_the_servers_lineage(server, name):
    model_id = server.lowered(sample(name))
    graphs = json.dumps([server.get(model_id, f"/stages/{stage}/graph") for stage in STAGES])
    traces = json.loads(subprocess.check_output(["node", Path(__file__).parent / "traces.js"], input=graphs, text=True))
    nodes = {stage: server.nodes(model_id, stage) for stage in STAGES}
    assert len(traces) == sum(map(len, nodes.values()))
    for trace in traces:
        served = server.get(model_id, "/lineage", stage=trace["stage"], node=trace["node"])
        across = [it["node"] for it in served["ancestors"] + served["descendants"] if it["stage"] in STAGES]
        assert sorted(trace["counterparts"]) == sorted(across)
        assert sorted(trace["upstream"]) == sorted(served["upstream"])
        assert sorted(trace["downstream"]) == sorted(served["downstream"])
        assert trace["handle"] == nodes[trace["stage"]][trace["node"]].get("debug_handle")


RECORDINGS = {
    "region and partitions": lambda: shipped().recording,
    "wiped metadata": lambda: write_bundle(recorded(forgets_in_place).bundle()),
    "older": (SAMPLES / "recording-1-shipped.fromnode").read_bytes,
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_lines_of_every_node_are_the_servers(server, name):
    model_id = server.upload(RECORDINGS[name]())
    stages = server.states(model_id)
    graphs = json.dumps([server.get(model_id, f"/stages/{stage}/graph") for stage in stages])
    lines = json.loads(subprocess.check_output(["node", Path(__file__).parent / "lines.js"], input=graphs, text=True))
    served = {
        stage: {
            node_id: {"source_line": node.get("source_line"), "origin_lines": node.get("origin_lines", [])}
            for node_id, node in server.nodes(model_id, stage).items()
        }
        for stage in stages
    }
    assert any(node["origin_lines"] for node in served["final"].values())
    assert {stage: lines[stage] for stage in stages} == served
    # The graph after the last pass is the final one, by another way.
    steps = server.get(model_id, "/stages/final/graph")["steps"]
    last = {name: it["source_line"] for name, it in lines[steps[-1]["id"]].items()}
    assert last == {name: it["source_line"] for name, it in served["final"].items()}
