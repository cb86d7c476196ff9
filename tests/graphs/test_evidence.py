"""Handles, conflicts and `check`, on recordings."""

import io

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools.backend_debug import get_delegation_info
from executorch.devtools.etrecord import parse_etrecord
from executorch.exir import to_edge, to_edge_transform_and_lower
from executorch.exir.pass_base import ExportPass
from torch.fx.traceback import NodeSource

import fromnode
from fromnode_graphs.provenance.check import Checked, check_stage
from fromnode_graphs.read.recording import read_bundle
from tests.support.awkward import AWKWARD
from tests.support.library import Opened
from tests.support.passes import Fuse, borrows_metadata, origins, recorded, shares_metadata
from tests.support.programs import IMAGE, conv_net, quantized, then


class Lookup(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(8, 4)
        self.register_buffer("total", torch.zeros(3, 4))

    def forward(self, x, rows):
        self.total.add_(x.sin().relu())
        found = self.table((rows + 1).view(1, 3).cumsum(1)[0]) + self.total
        return torch.cond(found.sum() > 0, lambda y: y.erf(), lambda y: y.tan(), (found,))


def lookup():
    return torch.export.export(Lookup(), (torch.ones(3, 4), torch.arange(3)))


def checked(bundle):
    found, graphs = Checked(), {graph.stage: graph for graph in bundle.graphs}
    for graph in bundle.graphs[1:]:
        check_stage(graphs[graph.parent], graph, found)
    return found


@pytest.fixture(scope="module")
def shipped():
    """A recording that ends in to_executorch, with ExecuTorch's own figures and its ETRecord."""
    with fromnode.record() as run:
        edge = to_edge_transform_and_lower(lookup(), partitioner=[XnnpackPartitioner()], generate_etrecord=True)
        info = get_delegation_info(edge.exported_program().graph_module)
        program = edge.to_executorch()
    saved = io.BytesIO()
    program.get_etrecord().save(saved)
    return read_bundle(run.bundle().to_json()), info, parse_etrecord(saved), program


def test_handles_after_to_executorch_are_the_etrecords(shipped):
    bundle, _, record, _ = shipped
    theirs = {
        str(node.target._op).split(".")[1]: node.meta["debug_handle"]
        for module in record.edge_dialect_program.graph_module.modules()
        for node in module.graph.nodes
        if str(getattr(node.target, "_op", "")).startswith(("aten.embedding", "aten.sin", "aten.erf", "aten.tan"))
    }
    assert len(set(theirs.values())) == 4
    model = Opened.of(bundle)
    for stage in ("exported", "final"):
        ours = {
            node["target"].split(".")[1]: node.get("debug_handle")
            for node in model.nodes(stage).values()
            if "aten." in node["target"]
        }
        assert theirs.items() <= ours.items()


def test_program_that_was_emitted_unwatched_shows_its_real_handles_or_none():
    program = lookup()
    edge = to_edge(program)
    theirs = {node.name: node.meta.get("debug_handle") for node in edge.exported_program().graph.nodes}
    graph = fromnode.show(program, edge.to_executorch(), browser=False).bundle().graphs[1]
    ours = {node.id: node.debug_handle for node in graph.nodes if node.debug_handle}
    assert "aten_embedding_default" in ours and ours.items() <= theirs.items()


def test_allocations_and_views_are_not_ops_left_outside(shipped):
    bundle, info, _, program = shipped
    final, _instructions = bundle.graphs[-2:]
    figure = final.delegation
    assert (figure.partitions, figure.delegated, figure.outside) == (
        info.num_delegated_subgraphs,
        info.num_delegated_nodes,
        info.num_non_delegated_nodes,
    )
    assert figure.unpacking == info.delegation_by_operator["getitem"].non_delegated
    bookkeeping = [node for node in final.nodes if "memory" in node.target]
    assert {(node.target, node.not_delegated) for node in bookkeeping} == {
        ("memory.alloc", None),
        ("memory.view", None),
    }
    assert final.plan.arenas == program.executorch_program.execution_plan[0].non_const_buffer_sizes


def test_stock_pipeline_passes_check_and_torchs_own_losses_stand_apart(shipped):
    found = checked(shipped[0])
    assert (found.losses, found.conflicts) == ([], [])
    assert [(loss.target, loss.pass_name) for loss in found.by_torch.losses] == [
        ("aten.copy_.default", "to_executorch")
    ]


@pytest.mark.parametrize("partitioners", [[], [XnnpackPartitioner]], ids=["portable", "XNNPACK"])
def test_stock_quantized_pipeline_passes_check(partitioners):
    import tests.support.live_oracle  # noqa: F401 - loads the out variants of the quantized ops.

    with fromnode.record() as run:
        program = quantized(conv_net().eval(), IMAGE)
        to_edge_transform_and_lower(program, partitioner=[kind() for kind in partitioners]).to_executorch()
    found = checked(run.bundle())
    assert (found.losses, found.conflicts) == ([], [])


def test_stock_step_is_known_however_it_is_held_and_an_edit_beside_it_still_counts():
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
    from torchao.quantization.pt2e import move_exported_model_to_eval
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    x, quantizer = torch.ones(2), xnnpack.XNNPACKQuantizer().set_global(xnnpack.get_symmetric_quantization_config())
    with fromnode.record() as run:
        model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Dropout())
        module = prepare_pt2e(torch.export.export(model, (x,)).module(), quantizer)
        module(x)
        module = move_exported_model_to_eval(convert_pt2e(module))
        with module.graph.inserting_before(output := module.graph.output_node()):
            (result,) = output.all_input_nodes
            output.replace_input_with(result, module.graph.call_function(torch.ops.aten.neg.default, (result,)))
        module.recompile()
        torch.export.export(module, (x,))
    _, last = run.bundle().graphs
    assert {"prepare_pt2e", "move_exported_model_to_eval"} <= {step.title for step in last.steps}
    assert [(it.target, it.pass_name) for it in checked(run.bundle()).losses] == [
        ("aten.neg.default", "code between passes")
    ]


def test_torchs_own_wrong_chain_stands_apart():
    with fromnode.record() as run:
        to_edge(AWKWARD["view_after_write"]())
    found = checked(run.bundle())
    assert (found.conflicts, [it.named for it in found.by_torch.conflicts]) == ([], ["mul"])


@pytest.mark.parametrize("culprit", [borrows_metadata, shares_metadata])
def test_pass_that_copies_another_nodes_metadata_is_a_conflict(culprit):
    bundle = recorded(culprit, ExportPass()).bundle()
    assert origins(bundle.graphs[1], "aten.cos.default") == {"tanh"}
    assert origins(bundle.graphs[1], "aten.sigmoid.default") == {"sigmoid"}
    (conflict,) = checked(bundle).conflicts
    assert (conflict.named, conflict.origins, conflict.pass_name) == ("sigmoid", ["tanh"], culprit.__name__)


class TwoLines(torch.nn.Module):
    def forward(self, x):
        squashed = x.sigmoid()
        return squashed.tanh()


def two_lines_through(one_pass):
    with fromnode.record() as run:
        to_edge(torch.export.export(TwoLines(), (torch.ones(2),))).transform([one_pass])
    return run


def test_borrowed_line_gives_way_to_that_of_the_true_origin():
    cos = Opened.of(two_lines_through(borrows_metadata).bundle()).nodes("final")["aten_cos_default"]
    assert cos["source_line"]["code"] == "return squashed.tanh()"


def test_fused_op_is_no_conflict_and_shows_both_lines():
    run = two_lines_through(Fuse())
    assert checked(run.bundle()).conflicts == []
    (fused,) = [node for node in Opened.of(run.bundle()).nodes("final").values() if "exp" in node["target"]]
    assert {it["line"]["code"] for it in fused["origin_lines"]} == {"squashed = x.sigmoid()", "return squashed.tanh()"}


def chainless_links(handle):
    """The links of a `sin` that has only a nameless chain and this handle, after a graph in which `mm` has one too."""
    program = then(lambda x: (x @ x.T).sin().cos())
    first = to_edge(program).exported_program()
    second = to_edge(program).exported_program()
    theirs = {node.name: node.meta.get("debug_handle") for node in first.graph.nodes}
    (mm,), (sin,) = (
        [node for node in it.graph.nodes if node.name == name]
        for it, name in ((first, "aten_mm_default"), (second, "aten_sin_default"))
    )
    mm.meta["from_node"] = sin.meta["from_node"] = [NodeSource(None)]
    sin.meta["debug_handle"] = theirs.get(handle, handle)
    graph = fromnode.show(first=first, second=second, browser=False).bundle().graphs[1]
    return [(link.origin, link.evidence) for link in graph.links if link.node == sin.name]


def test_handle_evidence_compares_handles():
    assert chainless_links("aten_sin_default") == [("aten_sin_default", "handle")]
    assert chainless_links(99) == []
