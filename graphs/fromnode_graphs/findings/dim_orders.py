"""Tensors whose dim orders a kernel refuses."""

from collections import defaultdict
from collections.abc import Iterator

from fromnode_graphs.findings.stages import FATAL, Ranked, Stages
from fromnode_graphs.read.pte.dim_orders import rules
from fromnode_graphs.schema.graph import Graph


def dim_order_advice(graph: Graph | None) -> str:
    inputs = [it for it in (graph.nodes if graph else ()) if it.role == "input" and "/" not in it.id]
    if graph and any(graph.values[index].dim_order for it in inputs for index in it.values):
        return (
            "Export with a contiguous example input (x.contiguous()), and contiguous weights. "
            "To keep the input as it is, call .contiguous() on that op's tensors."
        )
    return "Call .contiguous() on that op's tensors, and keep the model's weights contiguous."


def refused_dim_orders(stages: Stages, graph: Graph) -> Iterator[Ranked]:
    by_kernel = defaultdict(list)
    for node_id in graph.program.mixed_dim_orders or () if graph.program else ():
        by_kernel[stages.node(graph, node_id).target].append(node_id)
    for kernel, nodes in (it for it in by_kernel.items() if it[0] in rules()):
        text = f"{kernel} gets tensors in dim orders that its kernel refuses."
        yield Ranked(FATAL, stages.finding("mixed_dim_order", text, dim_order_advice(graph), graph, nodes))
