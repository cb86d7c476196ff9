"""Sees the values inside delegates, by lowering a program again with each op's result as a further output."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from executorch.exir import EdgeCompileConfig, EdgeProgramManager
from executorch.exir.dialects._ops import ops
from torch.export.graph_signature import InputKind, OutputKind, OutputSpec, TensorArgument

from fromnode_graphs.capture.accuracy.compare import Side
from fromnode_graphs.capture.accuracy.run import distances, run, strange_values
from fromnode_graphs.capture.accuracy.runtime import outputs_of
from fromnode_graphs.capture.live import nodes_by_id
from fromnode_graphs.schema.numbers import Row


class Lowering(NamedTuple):
    """What the script did with an edge program."""

    partitioners: list[Any]
    config: Any


def _name(node: torch.fx.Node) -> str:
    return getattr(node.target, "__name__", "")


def _is_fixed_quantize(node: torch.fx.Node) -> bool:
    return _name(node) == "quantized_decomposed.quantize_per_tensor.default"


def _is_inside_a_fusion(node: torch.fx.Node) -> bool:
    """A backend takes these ops only together with what follows, and so not if their result is wanted too."""
    if any(map(_is_fixed_quantize, node.users)):
        return True
    if len(node.users) != 1:
        return False
    (user,) = node.users
    is_activation = any(word in _name(user) for word in ("relu", "hardtanh", "clamp"))
    return "batch_norm" in _name(user) or (is_activation and any(map(_is_fixed_quantize, user.users)))


def _tappable(program: Any) -> Iterator[torch.fx.Node]:
    placeholders = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    # What is computed from weights alone has to stay a constant.
    varying = {node for node, spec in placeholders if spec.kind == InputKind.USER_INPUT}
    quantized: set[torch.fx.Node] = set()
    for node in program.graph.nodes:
        if node.op != "call_function" or varying.isdisjoint(node.all_input_nodes):
            continue
        varying.add(node)
        unpacks_scales = _name(node) == "getitem" and node.args[0] in quantized
        feeds_dequantize = any("dequantize" in _name(user) for user in node.users)
        if "quantize" in _name(node) or "choose_qparams" in _name(node) or unpacks_scales or feeds_dequantize:
            quantized.add(node)
        is_plain = node not in quantized and isinstance(node.meta.get("val"), torch.Tensor)
        if _is_fixed_quantize(node) or (is_plain and not _is_inside_a_fusion(node)):
            yield node


def _with_taps(program: Any) -> dict[torch.fx.Node, torch.fx.Node]:
    """Changes the program, and gives the node that each new output stands for."""
    taps, output = {}, program.graph.output_node()
    for node in list(_tappable(program)):
        tap = node
        if _is_fixed_quantize(node):
            with program.graph.inserting_after(node):
                restore = ops.edge.quantized_decomposed.dequantize_per_tensor.default
                tap = program.graph.call_function(restore, (node, *node.args[1:]))
            tap.meta = {"val": node.all_input_nodes[0].meta["val"]}
        taps[tap] = node
        program.graph_signature.output_specs.append(OutputSpec(OutputKind.USER_OUTPUT, TensorArgument(tap.name), None))
    output.args = ((*output.args[0], *taps),)
    output.meta["val"] = [it.meta.get("val") if isinstance(it, torch.fx.Node) else it for it in output.args[0]]
    program.graph_module.recompile()
    return taps


def tapped_run(edge: Side, lowering: Lowering, inputs: list[Any]) -> tuple[list[Any], dict[str, Row]]:
    """The program's own outputs from the runtime, and how far each op's result there is from its result in torch."""
    program = copy.deepcopy(edge.program)
    ids = dict(zip(nodes_by_id(program.graph_module).values(), edge.nodes, strict=True))
    taps = _with_taps(program)
    expected = run(program, inputs)
    manager = EdgeProgramManager(program, compile_config=EdgeCompileConfig(_check_ir_validity=False))
    for partitioner in lowering.partitioners:
        manager = manager.to_backend(partitioner)
    actual = outputs_of(manager.to_executorch(lowering.config), "forward", inputs)[-len(expected) :]
    own = len(expected) - len(taps)
    rows = {
        ids[node]: Row(node=ids[node], values=distances(wanted, got), non_finite=strange_values(wanted, got))
        for node, wanted, got in zip(taps.values(), expected[own:], actual[own:], strict=True)
        if wanted.shape == got.shape
    }
    return actual[:own], rows
