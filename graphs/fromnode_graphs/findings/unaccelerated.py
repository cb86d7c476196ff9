"""The ops that take most of a model's time, where they run with no backend or were left in floating point."""

from collections.abc import Iterator

from fromnode_graphs.findings.stages import Ranked, Stages
from fromnode_graphs.findings.text import listed
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import op_stem

_PRODUCTS = (
    *("linear", "mm", "addmm", "bmm", "matmul", "convolution", "conv1d", "conv2d", "conv3d", "conv_transpose2d"),
    *("FullyConnected", "BatchMatrixMultiply", "Conv2d", "DepthwiseConv2d", "ConvTranspose2d"),
)
_MOVING = ("view", "permute", "transpose", "t", "expand", "reshape", "clone", "StaticTranspose", "StaticReshape")
_CHIPS = ("cortex_m::", "cadence::")
_NO_BACKEND, _IN_FLOAT = 0.6, 0.3


def is_a_product(node: Node) -> bool:
    return node.op == "call_function" and op_stem(node.target) in _PRODUCTS


def only_moves(node: Node) -> bool:
    return op_stem(node.target) in _MOVING


def no_backend(stages: Stages, graph: Graph) -> Iterator[Ranked]:
    if not graph.program or graph.program.backends or any(it.startswith(_CHIPS) for it in graph.program.kernels):
        return
    if products := [node.id for node in graph.nodes if is_a_product(node)]:
        text = "No backend is used, so its convolutions and matrix products run on kernels that are not made for speed"
        advice = "Pass partitioner=[XnnpackPartitioner()] to to_edge_transform_and_lower."
        yield Ranked(_NO_BACKEND, stages.finding("no_backend", f"{text}.", advice, graph, products))


def _is_quantized(stages: Stages, graph: Graph, node_id: str) -> bool:
    node = stages.node(graph, node_id)
    while only_moves(node) and node.inputs:
        node = stages.node(graph, node.inputs[0])
    return "dequantize" in node.target or any("int" in graph.values[it].dtype for it in node.values)


def left_in_float(stages: Stages, line: list[Graph]) -> Iterator[Ranked]:
    """`line` is a method's last stage and its ancestors. The first that is quantized is the quantizer's work."""
    for graph in reversed(line):
        in_float, quantized = [], 0
        for node in filter(is_a_product, graph.nodes):
            factors = node.inputs[-2:] if op_stem(node.target) == "addmm" else node.inputs[:2]
            # One factor may be an activation that is only restored for it, and a weight alone may be quantized.
            marks = [_is_quantized(stages, graph, it) for it in factors]
            weights = [it for it in factors[1:] if marks[-1] and _is_a_weight(stages, graph, it)]
            quantized += all(marks) or bool(weights)
            in_float += [] if all(marks) or weights else [node]
        if quantized and in_float:
            ops = listed([*dict.fromkeys(op_stem(it.target) for it in in_float)])
            share = f"{len(in_float)} of its {quantized + len(in_float)} convolutions and matrix products"
            text = f"The quantizer left {ops} in float: {share}."
            advice = "If that is not meant, write it with an op that the quantizer knows, such as nn.Linear."
            finding = stages.finding("left_in_float", text, advice, graph, [it.id for it in in_float])
            yield Ranked(_IN_FLOAT * len(in_float) / (quantized + len(in_float)), finding)
        if quantized:
            return


def _is_a_weight(stages: Stages, graph: Graph, node_id: str) -> bool:
    node = stages.node(graph, node_id)
    while (only_moves(node) or "quantize" in node.target) and node.inputs:
        node = stages.node(graph, node.inputs[0])
    return node.op != "call_function" and node.role != "input"
