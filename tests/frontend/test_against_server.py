"""The page has its own ancestry code. It must say what the API says."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.archives import sample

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
