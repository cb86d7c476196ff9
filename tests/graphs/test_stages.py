"""Pass history, delegation, memory and Inductor, against ExecuTorch's and Inductor's own accounts."""

import io
import json
import logging
import re
from collections import Counter

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import to_edge, to_edge_transform_and_lower

from benchmarks.models import model_file
from tests.support.archives import sample
from tests.support.library import lowered
from tests.support.oracle import served_outline

REAL = [pytest.param(name, marks=pytest.mark.large) for name in ("resnet50", "gpt2", "llama4")]


def archive_of(name):
    return model_file(name).read_bytes() if name in ("resnet50", "gpt2", "llama4") else sample(name)


@pytest.mark.parametrize("name", ["llama_layer", "nested_cond", "dynamic", *REAL])
def test_every_node_is_accounted_for_and_recording_changes_nothing(name):
    model = lowered(archive_of(name), "passes")
    exported, edge, links = model.nodes("exported"), model.nodes("edge"), model.links()
    assert all(edge[node].get("created_by") for node in edge.keys() - {link["node"] for link in links})
    removed = model.stage("edge")["removed_by"]
    assert removed.keys() == exported.keys() - {link["origin"] for link in links}

    recorded = model.nodes("passes")
    assert served_outline(recorded) == served_outline(edge)
    assert [node.get("debug_handle") for node in recorded.values()] == [
        node.get("debug_handle") for node in edge.values()
    ]
    assert sorted(model.links(to="passes"), key=str) == sorted(links, key=str)
    assert model.stage("passes")["removed_by"] == removed


def test_history_names_the_passes_and_stores_differences():
    model = lowered(sample("llama_layer"), "passes")
    nodes = model.nodes("passes")
    assert nodes["aten_mm_default"]["created_by"] == "run_decompositions"
    assert nodes["aten_unsqueeze_copy_default"]["rewritten_by"] == ["ReplaceViewOpsWithViewCopyOpsPass"]
    graph = model.stored("passes")
    assert graph["removed_by"]["_assert_tensor_metadata_default"] == "RemoveNonCoreAtenOpGraphAssertsPass"
    steps = {step["title"]: step["parts"] for step in graph["steps"]}
    assert "DebugHandleGeneratorPass" not in steps
    assert len(steps["RemoveNonCoreAtenOpGraphAssertsPass"]) < len(nodes) / 10


@pytest.mark.parametrize("name", ["quantized", "llama_layer", "planted", *REAL])
def test_partitions_and_op_counts_equal_executorchs(name):
    import transformers.modeling_outputs  # noqa: F401 - torch's loader needs the classes of the outputs.

    archive = archive_of(name)
    manager = to_edge_transform_and_lower(torch.export.load(io.BytesIO(archive)), partitioner=[XnnpackPartitioner()])
    info = get_delegation_info(manager.exported_program().graph_module)
    nodes = lowered(archive, "delegated").nodes("delegated")
    counts = Counter(
        (re.sub(r"_\d+$", "", n["name"]), "/" in n["id"]) for n in nodes.values() if n["op"] == "call_function"
    )
    assert counts.pop(("executorch_call_delegate", False)) == info.num_delegated_subgraphs
    theirs = {
        (op, side): it.delegated if side else it.non_delegated
        for op, it in info.delegation_by_operator.items()
        for side in (True, False)
    }
    assert counts == +Counter(theirs)


def test_planted_op_is_reported_with_its_line_and_links_compose():
    model = lowered(sample("planted"), "delegated")
    (outside,) = [node for node in model.nodes("delegated").values() if "not_delegated" in node]
    assert outside["not_delegated"] == "XNNPACK has no partitioner config for this op."
    assert outside["source_line"]["code"] == "unsupported = torch.erf(self.first(x))"
    composed = {"node": outside["id"], "origin": "aten_erf_default", "via": [{"stage": "exported", "node": "erf"}]}
    assert any(composed.items() <= link.items() for link in model.links("edge", "delegated"))
    observed = {"node": "executorch_call_delegate_1", "origin": "linear_1", "evidence": "observed"}
    assert observed in model.links(to="delegated")


@pytest.mark.parametrize("name", ["conv", "llama_layer", "nested_cond", "dynamic", "buffers"])
def test_memory_total_equals_the_programs(name):
    program = to_edge(torch.export.load(io.BytesIO(sample(name)))).to_executorch().executorch_program
    model = lowered(sample(name), "memory")
    plan = model.stage("memory")["plan"]
    assert plan["arenas"] == program.execution_plan[0].non_const_buffer_sizes
    assert max(tensor["offset"] + tensor["size"] for tensor in plan["tensors"]) == sum(plan["arenas"])
    linked = {link["node"] for link in model.links(to="memory")}
    assert {tensor["node"] for tensor in plan["tensors"] if "aten" in tensor["node"]} <= linked


def test_kernel_links_equal_inductors_own_mappings():
    """A full compile, C++ build and all, whose trace log is read as tlparse reads it."""
    artifacts = {}

    class Collect(logging.Handler):
        def emit(self, record):
            artifacts[record.metadata.get("artifact", {}).get("name")] = record.payload

    program = torch.export.load(io.BytesIO(sample("planted")))
    trace_log, handler = logging.getLogger("torch.__trace"), Collect()
    trace_log.addHandler(handler)
    try:
        with (
            torch.no_grad(),
            torch._inductor.config.patch({"trace.provenance_tracking_level": 1, "force_disable_caches": True}),
        ):
            torch._inductor.compile(
                program.graph_module, [*map(torch.detach, program.state_dict.values()), torch.ones(2, 4)]
            )
    finally:
        trace_log.removeHandler(handler)

    model = lowered(sample("planted"), "inductor")
    stage = model.stage("inductor")
    theirs = json.loads(artifacts["inductor_provenance_tracking_node_mappings"])
    assert {kernel["name"]: kernel["nodes"] for kernel in stage["kernels"]} == theirs["cppCodeToPost"] != {}
    links = [link for link in model.links(to="inductor") if link["evidence"] == "from_node"]
    assert {link["node"]: [link["origin"]] for link in links}.items() <= theirs["postToPre"].items()
    assert {"erf", "addmm"} <= {link["node"] for link in links}
    lines = stage["code"].split("\n")
    assert all(kernel["name"] in lines[kernel["lines"][-1][0]] for kernel in stage["kernels"])
