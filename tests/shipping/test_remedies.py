"""Each remedy, where it applies and where it must not. The outputs are held to torch's own."""

import contextlib

import pytest
import torch
from executorch import exir
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.runtime import Runtime
from torch import nn
from torch.nn import functional
from torchao.quantization.pt2e import quantize_pt2e

from fromnode_graphs.capture.trials.remedies.float_modules import float_modules
from fromnode_graphs.capture.tuning.catalogue import REMEDIES
from fromnode_graphs.capture.tuning.take_home import take_home
from tests.support.trials import Net, tried

torch.manual_seed(0)
HEADS, ROWS = torch.randn(2, 4, 6, 8), torch.randn(2, 6, 8)
IMAGE = torch.randn(1, 64, 66, 66)
ONE_ROW_MASKED = (torch.rand(2, 1, 6, 6) > 0.4) & (torch.arange(6) != 2)[:, None]
ADDED = torch.randn(2, 1, 6, 6).masked_fill(~ONE_ROW_MASKED, -torch.inf)
attend = functional.scaled_dot_product_attention


def net(body, **parts):
    return Net(lambda _, *inputs: body(*inputs), **parts)


def with_weights(body, *shapes):
    weights = nn.ParameterList(torch.randn(it) for it in shapes)
    return Net(lambda self, *inputs: body(*inputs, *self.weights), weights=weights)


def program_of(model, inputs, names, *, xnnpack=True, sizes=None):
    scope = {"__name__": __name__}
    exec(take_home("tuned", 0, names), scope)
    program = torch.export.export(model.eval(), inputs, dynamic_shapes=sizes and (sizes,))
    with scope["apply"]() if names else contextlib.nullcontext():
        if xnnpack:
            return exir.to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch()
        return exir.to_edge(program).to_executorch()


def calls_of(manager):
    plan = manager.executorch_program.execution_plan[0]
    return [it.name.partition("::")[2] for it in plan.operators], len(plan.delegates)


def outputs_of(manager, inputs):
    program = Runtime.get().load_program(manager.buffer)
    return program.load_method("forward").execute(inputs)[0]


APPLIES = {
    "attention": (net(lambda x: attend(x, x, x)), (HEADS,), "where"),
    "attention, a row wholly masked": (net(lambda x, mask: attend(x, x, x, mask)), (HEADS, ONE_ROW_MASKED), "where"),
    "attention, a row of -inf": (net(lambda x, mask: attend(x, x, x, mask, scale=0.3)), (HEADS, ADDED), "where"),
    "attention, causal with shared keys": (
        net(lambda x: attend(x, x[:, :2], x[:, 2:], is_causal=True, enable_gqa=True)),
        (HEADS,),
        "where",
    ),
    "norms": (nn.Sequential(nn.LayerNorm(8), nn.Softplus(), nn.LayerNorm(8)), (ROWS,), "native_layer_norm"),
    "norms, a mean": (net(lambda x: x * x.mean(-1, keepdim=True)), (ROWS,), "mean"),
    "scalar_operands": (net(lambda x: x.relu() ** 3), (ROWS,), "pow"),
    "splits": (net(lambda x: torch.mul(*x.relu().chunk(2, -1))), (ROWS,), "split_with_sizes_copy"),
    "layouts": (net(lambda x: x.softmax(1)), (ROWS,), "_softmax"),
    "constants": (net(lambda x: x + torch.arange(8.0).erf()), (ROWS,), "erf"),
    "needless_copies": (net(lambda x: x.relu() @ x.mT), (ROWS,), "expand_copy"),
}


@pytest.mark.parametrize("case", APPLIES)
def test_a_remedy_takes_its_op_into_the_backend_and_keeps_the_outputs(case):
    model, inputs, kernel = APPLIES[case]
    before, after = (program_of(model, inputs, names) for names in ([], [case.partition(",")[0]]))
    assert (kernel in calls_of(before)[0], kernel in calls_of(after)[0]) == (True, False)
    torch.testing.assert_close(outputs_of(after, inputs), model(*inputs), atol=1e-5, rtol=1e-4)


def test_attention_keeps_a_dynamic_length():
    model, rows = net(lambda x: attend(x, x, x, is_causal=True)), {2: torch.export.Dim("rows", min=2, max=16)}
    tuned, longer = program_of(model, (HEADS,), ["attention"], sizes=(rows,)), torch.randn(2, 4, 16, 8)
    torch.testing.assert_close(outputs_of(tuned, (longer,)), model(longer), atol=1e-5, rtol=1e-4)


def ops_in_partitions(manager):
    modules = manager.exported_program().graph_module.children()
    return {
        it.target.__name__
        for module in modules
        for it in module.original_module.graph.nodes
        if it.op == "call_function"
    }


def test_addmm_becomes_linear():
    model = with_weights(lambda x, bias, weight: torch.addmm(bias, x, weight), (4,), (8, 4))
    tuned = program_of(model, (ROWS[0],), ["addmm_as_linear"])
    assert ops_in_partitions(tuned) == {"aten.linear.default"}
    torch.testing.assert_close(outputs_of(tuned, (ROWS[0],)), model(ROWS[0]))


def test_a_1d_convolution_gets_a_height():
    model = nn.Conv1d(6, 4, 3, stride=2, padding=1)
    tuned = program_of(model, (ROWS,), ["convolutions_1d"])
    assert [
        *map(
            torch.Tensor.size,
            tuned.exported_program().graph_module.lowered_module_0.original_module.state_dict.values(),
        )
    ].count((4, 6, 1, 3)) == 1
    torch.testing.assert_close(outputs_of(tuned, (ROWS,)), model(ROWS))


@pytest.mark.parametrize(
    ("padding", "size"),
    [(1, (1, 64, 28, 32)), (0, (2, 64, 41, 34)), ((2, 0), (1, 64, 38, 37)), ("same", (1, 64, 32, 32))],
)
def test_a_wide_3_by_3_convolution_becomes_matrix_products_and_its_weights_keep_their_size(padding, size):
    model, image = nn.Conv2d(64, 96, 3, padding=padding, bias=padding != 1), (torch.randn(size),)
    tuned = program_of(model, image, ["winograd"])
    assert (calls_of(tuned), "aten.convolution.default" in ops_in_partitions(tuned)) == (([], 1), False)
    assert len(tuned.buffer) < 1.2 * model.weight.nbytes
    torch.testing.assert_close(outputs_of(tuned, image), model(*image), atol=1e-4, rtol=0)


def test_constants_survive_a_script_that_has_constants_worked_out_again():
    model = with_weights(lambda x, weight: x.erf() * weight.erf() + (x.erf() * 3).erf(), (8,))
    scope = {"__name__": __name__}
    exec(take_home("tuned", 0, ["constants"]), scope)
    with scope["apply"]():
        edge = exir.to_edge(torch.export.export(model, (ROWS,)))
    tuned = edge.to_executorch(exir.ExecutorchBackendConfig(do_quant_fusion_and_const_prop=True))
    torch.testing.assert_close(outputs_of(tuned, (ROWS,)), model(ROWS))


def test_an_embedding_in_int8_takes_a_quarter():
    model, tokens = nn.Embedding(512, 128), (torch.arange(8),)
    before, after = (program_of(model, tokens, names) for names in ([], ["int8_embeddings"]))
    assert len(after.buffer) < 0.3 * len(before.buffer)
    torch.testing.assert_close(outputs_of(after, tokens), model(*tokens), atol=0.02, rtol=0)


def test_only_a_partition_that_computes_nothing_is_left_out():
    model = net(lambda x: x.erf().permute(0, 2, 1).erf().sigmoid())
    before, after = (program_of(model, (ROWS,), names) for names in ([], ["idle_partitions"]))
    assert (calls_of(before)[1], calls_of(after)[1], ops_in_partitions(after)) == (2, 1, {"aten.sigmoid.default"})
    torch.testing.assert_close(outputs_of(after, (ROWS,)), model(ROWS))


def test_a_recording_tells_the_backends_refusals_from_a_partition_that_was_left_out():
    model = net(lambda x: x.erf().permute(0, 2, 1).erf().sigmoid())
    graphs = tried(lambda: program_of(model, (ROWS,), ["idle_partitions"])).bundle().graphs
    assert {it.not_delegated for graph in graphs for it in graph.nodes} - {None} == {
        "XNNPACK has no partitioner config for this op.",
        "XNNPACK refused it: tuning left out its partition, which only moved data.",
    }


def test_a_missing_partitioner_is_added():
    model = nn.Linear(8, 4)
    assert [calls_of(program_of(model, (ROWS,), it, xnnpack=False))[1] for it in ([], ["missing_partitioner"])] == [
        0,
        1,
    ]


MUST_NOT = {
    "attention": (net(lambda x: attend(x, x, x, dropout_p=0.5)), (HEADS,)),
    "attention, in float16": (net(lambda x: attend(x, x, x)), (HEADS.half(),)),
    "norms": (nn.LayerNorm((6, 8)), (ROWS,)),
    "norms, a mean of another dimension": (net(lambda x: x.mean(1, keepdim=True)), (ROWS,)),
    "scalar_operands": (net(lambda x: x * 3), (torch.arange(4),)),
    "addmm_as_linear": (net(lambda x, bias: torch.addmm(bias, x, x.T)), (ROWS[0], torch.ones(6))),
    "splits": (net(lambda x: x.chunk(2)), (torch.arange(4),)),
    "convolutions_1d": (nn.Conv2d(4, 4, 3), (HEADS,)),
    "winograd": (nn.Conv2d(64, 64, 3, stride=2), (IMAGE,)),
    "winograd, dilated": (nn.Conv2d(64, 64, 3, dilation=2), (IMAGE,)),
    "winograd, in groups": (nn.Conv2d(64, 256, 3, groups=2), (IMAGE,)),
    "winograd, with few channels": (nn.Conv2d(64, 8, 3), (IMAGE,)),
    "winograd, on a small picture": (nn.Conv2d(64, 64, 3, padding=1), (IMAGE[..., :7, :7].clone(),)),
    "winograd, channels-last": (nn.Conv2d(64, 64, 3), (IMAGE.to(memory_format=torch.channels_last),)),
    "layouts": (net(lambda x: x.softmax(-1)), (ROWS,)),
    "int8_embeddings": (nn.Embedding(4, 8), (torch.arange(4),)),
}


@pytest.mark.parametrize("case", MUST_NOT)
def test_a_remedy_leaves_alone_what_it_would_change_or_cannot_help(case):
    model, inputs = MUST_NOT[case]
    rule = REMEDIES[case.partition(",")[0]].function
    assert not any(rule(it) for it in torch.export.export(model, inputs).graph.nodes if it.op == "call_function")


def test_a_buffer_that_changes_is_no_constant():
    model = Net(lambda self, x: x + self.count.add_(1).erf(), count=torch.zeros(8))
    assert "erf" in calls_of(program_of(model, (ROWS,), ["constants"]))[0]


def test_an_expand_that_repeats_and_a_copy_that_converts_are_kept():
    model = net(lambda x: x[:, :1].expand(2, 6, 8).erf().to(torch.int32) * 2)
    assert {"expand_copy", "_to_dim_order_copy"} <= {*calls_of(program_of(model, (ROWS,), ["needless_copies"]))[0]}


def test_file_to_take_home_warns_if_it_meets_another_program():
    scope = {"__name__": "tuned"}
    exec(take_home("tuned", 0, ["splits"], ops=7), scope)
    with scope["apply"](), pytest.warns(UserWarning, match="tuned for a program of 7 ops, and is applied to one of 1"):
        exir.to_edge(torch.export.export(nn.ReLU(), (torch.ones(2),)))


def test_root_module_in_float_leaves_its_layers_quantized_with_their_activations():
    model = Net(lambda net, x: net.b(net.a(x).relu()).mean((2, 3)), a=nn.Conv2d(3, 4, 1), b=nn.Conv2d(4, 4, 1))
    quantizer, image = XNNPACKQuantizer().set_global(get_symmetric_quantization_config()), torch.rand(1, 3, 4, 4)
    with float_modules(["", "b"]):
        observed = quantize_pt2e.prepare_pt2e(torch.export.export(model.eval(), (image,)).module(), quantizer)
    observed(image)
    weights = quantize_pt2e.convert_pt2e(observed).state_dict().values()
    assert [tuple(it.shape) for it in weights if it.dtype == torch.int8] == [(4, 3, 1, 1)]
