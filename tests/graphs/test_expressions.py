"""Under `record` and `run`, each op leads to the expression that made it."""

import linecache
import re
from collections import Counter, defaultdict

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
from executorch.exir import EdgeCompileConfig, to_edge, to_edge_transform_and_lower
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import fromnode
from tests.differential import places
from tests.scripts import expressions
from tests.support.archives import entries_of, save
from tests.support.awkward import applied
from tests.support.library import Opened, opened

X = (torch.rand(4, 4),)
strictly = pytest.mark.parametrize("strict", [False, True], ids=["non-strict", "strict"])


def text_of(line, file):
    """Cut from the file itself, as an editor would."""
    lines = linecache.getlines(file)[line["line"] - 1 : line["end_line"]]
    lines[-1] = lines[-1][: line["end_column"]]
    return "".join(lines)[line["column"] :]


def expressions_by_op(run, file=expressions.__file__):
    model = Opened.of(run.bundle())
    for stage in model.graphs:
        found = defaultdict(set)
        for node in model.nodes(stage).values():
            if node["op"] == "call_function" and "column" in node.get("source_line", {}):
                found[node["target"].split(".")[1]].add(text_of(node["source_line"], file))
        yield found


@strictly
@pytest.mark.parametrize("model", expressions.MODELS, ids=lambda it: it.__name__)
def test_op_has_its_expression_in_every_stage(model, strict):
    with fromnode.record() as run:
        program = torch.export.export(model(), X, strict=strict)
        to_edge(program, compile_config=EdgeCompileConfig(_check_ir_validity=False))
    expected = {op: {text} for op, text in expressions.MODELS[model].items()}
    assert [{op: stage[op] for op in expected} for stage in expressions_by_op(run)] == [expected] * 2


@strictly
def test_saved_program_is_the_same_with_fromnode_and_without(strict):
    def saved():
        entries = entries_of(save(torch.export.export(expressions.Helpers(), X, strict=strict)))
        return next(content for name, content in entries.items() if name.endswith("model.json"))

    plain = saved()
    with fromnode.record():
        assert without_addresses(saved()) == without_addresses(plain)


def without_addresses(content):
    return re.sub(rb'graph_id\\+": \d+|eval_with_key>\.\d+', b"", content)


def test_exported_graph_inside_another_model_keeps_its_expressions():
    class Around(torch.nn.Module):
        def __init__(self, inner):
            super().__init__()
            self.inner = inner

        def forward(self, x):
            return self.inner(x)

    with fromnode.record() as run:
        torch.export.export(Around(torch.export.export(expressions.Rebound(), X).module()), X)
    *_, last = Opened.of(run.bundle()).graphs.values()
    (cos,) = (node for node in Opened.of(run.bundle()).nodes(last.stage).values() if "cos" in node["target"])
    assert [it["code"] for it in cos["stack_trace"]] == ["return self.inner(x)", "return x.cos()"]


def test_code_without_a_file_has_its_line_and_no_expression():
    scope = {"torch": torch}
    exec("class Made(torch.nn.Module):\n  def forward(self, x):\n    return x.sin()", scope)
    with fromnode.record() as run:
        to_edge(torch.export.export(scope["Made"](), X)).to_executorch()
    line = Opened.of(run.bundle()).nodes("program")["0"]["source_line"]
    assert (line["file"], line["line"], "column" in line) == ("<string>", 3, False)


@pytest.mark.parametrize("name", ["transformers/llama/strict", "transformers/vit/non-strict pt2e"])
def test_real_model_has_the_expressions_of_its_eager_run(name):
    counts = Counter()
    with torch.no_grad():
        faults = list(places.place_faults(*places.corpus()[name](), name.rpartition("/")[2], counts))
    assert (faults, counts["edge ops, right"]) == ([], counts["edge ops"]) and counts["edge ops"] > 50


def test_scalar_is_where_its_op_is_and_a_partition_is_in_the_module_of_all_its_ops():
    with fromnode.record() as run:
        program = torch.export.export(expressions.Mixed(), X)
        to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch()
    model = Opened.of(run.bundle())
    (scalar,) = (it for it in model.nodes("final").values() if it["id"].startswith("_lifted_tensor_constant"))
    assert text_of(scalar["source_line"], expressions.__file__) == "x * 2.0"
    assert [it["module"] for it in model.nodes("program").values() if "call_delegate" in it["target"]] == [""]


def test_op_that_quantizes_a_float_result_is_where_the_op_that_it_feeds_is():
    with fromnode.record() as run:
        program = torch.export.export(expressions.Mixed(), X)
        quantizer = xnnpack.XNNPACKQuantizer()
        quantizer.set_operator_type(torch.ops.aten.linear.default, xnnpack.get_symmetric_quantization_config())
        observed = prepare_pt2e(program.module(), quantizer)
        observed(*X)
        torch.export.export(convert_pt2e(observed), X)
    model = Opened.of(run.bundle())
    (first,) = (it for it in model.nodes([*model.graphs][-1]).values() if it["inputs"] == ["tanh"])
    assert "quantize" in first["target"]
    assert text_of(first["source_line"], expressions.__file__) == "self.inner(x.tanh())"


class Remembering(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("state", torch.zeros(4, 4))
        self.register_buffer("rows", torch.zeros(4, 4))

    def forward(self, x):
        new = (x + self.state).tanh()
        self.state.copy_(new)
        self.rows[1] = new[0]
        return self.rows.sum()


def test_write_back_of_a_buffer_is_where_the_model_wrote_to_it():
    with fromnode.record() as run:
        to_edge(torch.export.export(Remembering(), X)).to_executorch()
    uploaded = opened(save(torch.export.export(Remembering(), X)), "program")
    for model in (Opened.of(run.bundle()), uploaded):
        copies = [it for it in model.nodes("program").values() if it["target"].startswith("aten::copy_")]
        assert {it["source_line"]["code"] for it in copies} == {"self.state.copy_(new)", "self.rows[1] = new[0]"}


def test_op_that_inductor_eliminates_does_not_become_its_input():
    program = applied(lambda x: torch.nn.functional.dropout(x.sin(), training=False).clone().view(4, 4).cos(), *X)
    model = opened(save(program), "inductor")
    assert model.origins("inductor")["sin"] == {"sin"}
    assert {"dropout", "clone", "view"} <= model.graphs["inductor"].removed_by.keys()


class Fused(torch.nn.Module):
    """As ultralytics builds its layers: all share one activation, and `forward` is rebound."""

    act = torch.nn.SiLU()

    def __init__(self):
        super().__init__()
        self.conv, self.act = torch.nn.Linear(4, 4), Fused.act
        self.forward = self.fused

    def fused(self, x):
        return self.act(self.conv(x))


def test_modules_of_a_rebound_forward_keep_their_whole_paths():
    def exported():
        return torch.export.export(torch.nn.Sequential(Fused(), torch.nn.Sequential(Fused())), X)

    assert "conv" in [
        path for node in exported().graph.nodes for path, _ in node.meta.get("nn_module_stack", {}).values()
    ]
    with fromnode.record() as run:
        to_edge(exported()).to_executorch()
    for model in (Opened.of(run.bundle()), opened(save(exported()), "edge")):
        for stage in model.graphs:
            ops = [it for it in model.nodes(stage).values() if re.search("linear|addmm|Fully", it["target"])]
            assert [it["module"] for it in ops] == ["0.conv", "1.0.conv"]
