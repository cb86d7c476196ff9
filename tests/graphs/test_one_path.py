"""An upload, `show` and `record` around the same steps give the same graphs, links, handles and reasons."""

import re

import pytest
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeCompileConfig, to_edge, to_edge_transform_and_lower

import fromnode
from tests.support.archives import program_of, sample
from tests.support.library import Opened, opened
from tests.support.programs import PROGRAMS
from tests.support.slices import one_in

STEPS = {
    "edge": lambda program, config: to_edge(program, compile_config=config),
    "delegated": lambda program, config: to_edge_transform_and_lower(
        program, partitioner=[XnnpackPartitioner()], compile_config=config
    ),
    "memory": lambda program, config: to_edge(program, compile_config=config).to_executorch(),
}
NEEDS_A_RELAXED_CHECK = ("train_mode", "non_core", "fp8", "complex")
CASES = [
    # A file is lowered as if on the CPU, and a live program on its own device. A Llama's second layer adds nothing.
    *one_in(3, ((name, "edge") for name in PROGRAMS if name != "meta" and name != "llama")),
    *((name, "delegated") for name in ("planted", "quantized", "dynamic", "branch")),
    *((name, "memory") for name in ("conv", "branch", "buffers")),
]


def account(model, stage):
    """Nodes are known by their place, since loading a file renames a `getitem`, and drops or adds an unused one."""
    graph, before, nodes = model.graphs[stage], model.nodes("exported"), model.nodes(stage)
    places = {name: at for at, name in enumerate(nodes)}
    # A file holds neither the name nor the place of the node that fetches a subgraph.
    earlier = {
        name: node["target"] if node["op"] == "get_attr" else name
        for name, node in before.items()
        if node["target"] != "operator.getitem"
    }
    return {
        "nodes": [
            (
                node["op"],
                node["op"] == "call_function" and node["target"],
                [places[name] for name in node["inputs"]],
                [(value["dtype"], re.sub(r"[su]\d+", "?", str(value.get("shape")))) for value in node["outputs"]],
                node["module"],
                # A recording holds no comments.
                node.get("source_line", {}).get("code", "").partition("  #")[0],
            )
            for node in nodes.values()
        ],
        "links": sorted((places[link.node], earlier.get(link.origin, ""), link.evidence) for link in graph.links),
        "handles": [node.get("debug_handle") for node in nodes.values()],
        "carried": {key: before[name].get("debug_handle") for name, key in earlier.items()},
        "reasons": [re.sub(r"unpacks \w+", "unpacks", node.get("not_delegated", "")) for node in nodes.values()],
        "removed": {earlier[name]: by for name, by in graph.removed_by.items() if name in earlier},
        "created": [node.get("created_by") for name, node in nodes.items() if name not in model.origins(stage)],
        "plan": graph.plan and (graph.plan.arenas, [(places[it.node], it.offset) for it in graph.plan.tensors]),
    }


@pytest.mark.parametrize(("name", "recipe"), CASES)
def test_upload_show_and_record_agree(name, recipe):
    uploaded = account(opened(sample(name), recipe), recipe)
    shown = Opened.of(fromnode.show(program_of(name), recipe=recipe, browser=False).bundle())
    shown.graphs = {stage: shown.graphs[stage] for stage in ("exported", recipe)}
    with fromnode.record() as run:
        STEPS[recipe](program_of(name), EdgeCompileConfig(_check_ir_validity=name not in NEEDS_A_RELAXED_CHECK))
    assert account(shown, recipe) == uploaded
    assert account(Opened.of(run.bundle()), "final") == uploaded


def test_show_relaxes_a_check_and_says_so_as_an_upload_does():
    shown = fromnode.show(program_of("train_mode"), browser=False).bundle().graphs[1]
    assert shown.notices == opened(sample("train_mode"), "edge").graphs["edge"].notices != []


def test_recording_gives_the_partitioners_reason():
    with fromnode.record() as run:
        STEPS["delegated"](program_of("planted"), None)
    reasons = [node.not_delegated for node in run.bundle().graphs[1].nodes if node.not_delegated]
    assert reasons == ["XNNPACK has no partitioner config for this op."]
