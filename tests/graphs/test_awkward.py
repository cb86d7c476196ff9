"""Programs that are each awkward in one way, as a file, against ExecuTorch on the live program."""

import functools
import itertools
from collections import Counter

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge, to_edge_transform_and_lower

import fromnode
from fromnode_graphs.capture.jobs import run_job
from fromnode_graphs.capture.load.writes import KNOWN_WRITES
from fromnode_graphs.errors import BadInputError, LoweringError
from fromnode_graphs.provenance.places import frames_of, own_line
from tests.support.archives import edited, graph_json, nodes_of, sample, save, zipped
from tests.support.awkward import AWKWARD, CUSTOM_CALLS, applied, convolutions, custom_call
from tests.support.library import Opened, lowered, members, opened
from tests.support.live_oracle import Live
from tests.support.scripts import member_of


@functools.cache
def file(name):
    return save(AWKWARD[name]())


def edge(name):
    return lowered(file(name)).graphs["edge"]


@pytest.mark.parametrize("name", AWKWARD)
def test_ops_links_lines_and_handles_are_executorchs(name, capfd):
    archive, counts = file(name), Counter()
    capfd.readouterr()
    model = lowered(archive)
    assert "a message from a file" not in "".join(capfd.readouterr())
    live = Live(AWKWARD[name])
    assert list(live.edge_faults(model, counts)) == []
    assert counts["links"] > 0
    assert counts["with an origin"] == counts["tensor ops"]
    assert counts["with that line"] == counts["the file holds a line"]
    assert any("relaxed check" in notice for notice in model.graphs["edge"].notices) == bool(live.options)


def test_print_of_a_file_is_silent_even_on_real_tensors(capfd, tmp_path):
    AWKWARD["print"]().module()(torch.ones(3))
    assert "a message from a file" in capfd.readouterr().out
    (tmp_path / "print.pt2").write_bytes(file("print"))
    order = {"first": str(tmp_path / "print.pt2"), "first_id": members(file("print"))[0].id}
    capfd.readouterr()
    assert [row.node for row in run_job(order, tmp_path, lambda _: None).rows] == ["aten_sin_default"]
    assert "a message from a file" not in "".join(capfd.readouterr())


def test_view_after_a_write_comes_from_its_slice_and_the_chain_is_named_as_wrong():
    model = lowered(file("view_after_write"))
    view = model.nodes("edge")["aten_slice_copy_tensor"]
    assert (model.origins()[view["id"]], view["source_line"]["code"]) == ({"slice_1"}, "head = table[:-1]")
    assert model.stage("edge")["conflicts"] == [{"node": view["id"], "named": "mul", "pass_name": "run_decompositions"}]
    assert "slice_1" not in model.stage("edge")["removed_by"]


def test_view_after_a_write_stays_out_of_the_module_that_uses_it():
    model = lowered(file("view_before_a_layer"))
    (conflict,) = model.stage("edge")["conflicts"]
    assert (conflict["named"], model.nodes("edge")[conflict["node"]]["module"]) == ("linear", "")


def test_view_after_a_write_is_mended_by_its_stack_trace_where_nobody_watched():
    program = AWKWARD["view_after_write"]()
    graph = fromnode.show(program, to_edge(program), browser=False).bundle().graphs[1]
    links = [(link.origin, link.evidence) for link in graph.links if link.node == "aten_slice_copy_tensor"]
    assert (links, [conflict.named for conflict in graph.conflicts]) == ([("slice_1", "stack")], ["mul"])


def test_op_of_a_no_grad_region_shows_the_line_of_its_op_in_the_body():
    cos = lowered(file("no_grad")).nodes("edge")["aten_cos_default"]
    assert cos["source_line"]["code"] == "return square.cos()"
    assert [it["node"].partition("/")[2] for it in cos["origin_lines"]] == ["cos"]


def test_scalar_is_created_once_and_survives():
    model = opened(file("scalar"), "passes")
    made = {node.get("role") or node["target"]: node.get("created_by") for node in model.nodes("passes").values()}
    assert made["constant"] == "ScalarToTensorPass"
    assert made["dim_order_ops._to_dim_order_copy.default"] == "RemoveMixedTypeOperators"


@pytest.mark.parametrize("name", CUSTOM_CALLS)
def test_write_of_a_custom_op_is_not_guessed(name):
    # What the advice gives is compared with ExecuTorch above.
    model = opened(save(custom_call(name)))
    assert any(node["target"].startswith("samples.") for node in model.nodes("exported").values())
    with pytest.raises(LoweringError, match=r"'samples\.\w+\.default'.* writes to; save program\.run_decompositions"):
        model.make("edge")


def test_only_a_file_that_hides_its_writes_says_that_they_are_unknown():
    assert "is unknown" in edge("custom_op_size").notices[0]
    assert all("is unknown" not in edge(name).notices[0] for name in ("llama_cache", "writes_state"))


def test_known_writes_are_those_of_executorchs_own_schemas():
    file("llama_cache")
    schemas = [getattr(torch.ops.llama, name).default._schema for name in {it.split(".")[1] for it in KNOWN_WRITES}]
    assert {
        f"{schema.name.replace('::', '.')}.default": tuple(it.name for it in schema.arguments if it.is_write)
        for schema in schemas
    } == KNOWN_WRITES


def test_size_that_lowering_fixes_is_named_with_its_op():
    program = AWKWARD["size_gets_fixed"]()
    size = to_edge(program).exported_program().graph.find_nodes(op="placeholder")[-1].meta["val"].shape[0]
    (notice,) = edge("size_gets_fixed").notices
    assert f"fixed at {size} while lowering aten.lstm_cell.default" in notice


def test_mixed_dtypes_keep_the_op_the_dtypes_and_the_line_of_executorchs_error():
    with pytest.raises(Exception, match="mismatched dtypes") as refusal:
        to_edge(AWKWARD["mixed_dtypes"]())
    line = lowered(file("mixed_dtypes")).nodes("exported")["mm"]["source_line"]
    (notice,) = edge("mixed_dtypes").notices
    for fact in ("aten.mm.default", "int32", "int64", line["file"], str(line["line"])):
        assert fact in str(refusal.value) and fact in notice


@pytest.mark.parametrize("name", ["pt2e", "big_branch", "llama_cache"])
def test_arena_is_executorchs(name):
    assert opened(file(name), "memory").graphs["memory"].plan.arenas == Live(AWKWARD[name]).arenas()


@functools.cache
def emitted_convolutions(gradients):
    program = convolutions(gradients=gradients)
    return save(program), to_edge(program).to_executorch()


def arenas_of(manager):
    return manager.executorch_program.execution_plan[0].non_const_buffer_sizes


def test_arena_that_the_file_does_not_settle_is_not_given_as_known():
    (archive, first), (twin, second) = emitted_convolutions(True), emitted_convolutions(False)
    assert graph_json(archive) == graph_json(twin)
    full, limited = sum(arenas_of(first)), sum(arenas_of(second))
    if full == limited:
        assert opened(archive, "memory").graphs["memory"].plan.arenas == arenas_of(first)
        return
    with pytest.raises(LoweringError, match=rf"{full:,} bytes if .* gradients on, and {limited:,} if under"):
        opened(archive, "memory")


def test_arena_that_is_limited_however_the_model_was_exported_is_given():
    live = to_edge_transform_and_lower(convolutions(gradients=True), partitioner=[XnnpackPartitioner()])
    program = opened(emitted_convolutions(True)[0], "program").graphs["program"]
    assert program.plan.arenas == arenas_of(live.to_executorch())


@pytest.mark.parametrize("gradients", [True, False])
def test_pte_tells_how_its_pt2_was_exported(gradients, tmp_path):
    archive, manager = emitted_convolutions(gradients)
    (tmp_path / "model.pt2").write_bytes(archive)
    (tmp_path / "model.pte").write_bytes(manager.buffer)
    member = member_of(tmp_path / "model.pte", tmp_path / "model.pt2")
    model = Opened.of(member.read(), member.program).make("program")
    assert model.graphs["program"].plan.arenas == arenas_of(manager)


def test_showing_a_program_leaves_the_bounds_of_its_sizes_alone():
    program = convolutions(gradients=True)
    fromnode.show(program, recipe="delegated", browser=False)
    assert arenas_of(to_edge(program).to_executorch()) == arenas_of(emitted_convolutions(True)[1])


def test_peak_holds_the_tensors_of_a_branch():
    tensors = opened(file("big_branch"), "memory").graphs["memory"].plan.tensors
    steps = range(max(tensor.alive[1] for tensor in tensors))
    alive = [[it for it in tensors if it.alive[0] <= step <= it.alive[1]] for step in steps]
    peak = max(alive, key=lambda found: sum(tensor.size for tensor in found))
    large = {tensor.node.rpartition("/")[2]: tensor.size for tensor in peak if tensor.size > 1024}
    assert large == dict.fromkeys(("aten_repeat_default", "aten_sin_default"), torch.empty(256, 16).nbytes)
    # ExecuTorch never gives one address to two tensors that are alive at once.
    for a, b in (pair for found in alive for pair in itertools.combinations(found, 2)):
        assert a.offset + a.size <= b.offset or b.offset + b.size <= a.offset


@pytest.mark.parametrize("name", ["int4_weights", "pt2e", "big_branch"])
def test_delegation_is_executorchs_figure(name):
    figure = opened(file(name), "delegated").graphs["delegated"].delegation
    assert (figure.partitions, figure.delegated, figure.outside) == Live(AWKWARD[name]).delegation()
    assert name != "int4_weights" or (figure.partitions, figure.outside - figure.unpacking) == (1, 0)


def test_refusal_names_the_overload_that_the_partitioner_lacks():
    archive = save(applied(lambda x: torch.ops.aten.mul.Scalar(x * x, 2), torch.ones(3)))
    reasons = [node.not_delegated for node in opened(archive, "delegated").graphs["delegated"].nodes]
    assert "XNNPACK has no partitioner config for mul.Scalar, only for mul.Tensor." in reasons


def test_error_blames_the_model_only_when_the_live_program_is_refused_too():
    def mismatch(program):
        nodes_of(program)[1]["inputs"][1]["arg"] = {"as_tensor": {"name": "p_0_bias"}}

    with pytest.raises(LoweringError, match="the model may be fine"):
        lowered(edited(sample("tied"), mismatch))
    program = applied(lambda x: x * 1j, torch.ones(3))
    with pytest.raises(Exception, match="complex"):
        to_edge(program)
    (notice,) = fromnode.show(program, browser=False).bundle().graphs[0].notices
    assert "change that part of the model" in notice


def test_error_never_names_a_stand_in_and_train_mode_is_told_to_eval():
    with pytest.raises(LoweringError, match=r"No backend took samples::remember, .* needs an out variant") as refusal:
        opened(file("writes_state"), "memory")
    assert "standin" not in str(refusal.value) and "change that part" not in str(refusal.value)
    assert ".eval()" in lowered(sample("train_mode")).graphs["edge"].notices[0]
    with pytest.raises(LoweringError, match=r"\.eval\(\)"):
        opened(sample("train_mode"), "memory")


class Caching(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(2, 2)
        self.register_buffer("cache", torch.zeros(4, 2))

    def forward(self, x):
        self.cache[:1] = self.project(x)
        return self.cache.sum(0)


def test_cache_that_needs_a_gradient_gets_advice_that_works():
    with pytest.raises(LoweringError, match=r"torch\.no_grad\(\)"):
        opened(save(torch.export.export(Caching(), (torch.ones(1, 2),))), "memory")
    with torch.no_grad():
        program = torch.export.export(Caching(), (torch.ones(1, 2),))
    assert opened(save(program), "memory").graphs["memory"].plan


def test_frame_that_torch_makes_up_is_no_source_line():
    program = applied(lambda x: x.reshape(x.shape[0] * 2), torch.ones(3, 2), sizes={0: torch.export.Dim("n")})
    graph = lowered(save(program)).graphs["exported"]
    (size,) = [node for node in graph.nodes if node.target == "aten.sym_size.int"]
    assert ([frame.line for frame in frames_of(graph, size)], own_line(graph, size)) == ([24], None)


def test_layout_from_before_torch_2_4_is_named_and_not_called_damaged():
    # Then the version was a bare number, and each union held all its keys.
    early = (
        '{"graph_module": {"graph": {"inputs": [{"as_none": null, "as_tensor": {"name": "x"}}]}}, "schema_version": 2}'
    )
    with pytest.raises(BadInputError, match=r"older than 2\.4"):
        opened(zipped({"serialized_exported_program.json": early}))
