"""What export and lowering did without failing, or would refuse: ops outside core ATen, and sizes that got fixed."""

from collections.abc import Iterator

from fromnode_graphs.findings.export_errors import outside_core_advice
from fromnode_graphs.findings.stages import FATAL, Ranked, Stages, as_lines, undelegated_ops
from fromnode_graphs.schema import Graph


def outside_core_ops(stages: Stages, graph: Graph) -> Iterator[Ranked]:
    """ExecuTorch's own error names only the first."""
    for op in graph.outside_core or ():
        if nodes := [node.id for node in undelegated_ops(graph) if node.target == op]:
            text = f"{op} is outside core ATen, and nothing decomposes it."
            yield Ranked(FATAL, stages.finding("outside_core_aten", text, outside_core_advice(op), graph, nodes))


def fixed_sizes(stages: Stages, graph: Graph) -> Iterator[Ranked]:
    parent = stages.graphs.get(graph.parent or "", graph)
    for size in graph.fixed_sizes or ():
        when = "export" if size.frames else "lowering"
        text = f"The dynamic size {size.name} was fixed at {size.value} during {when}, so the program takes no other."
        advice = "Take the size from the tensor's shape on that line, in place of a constant." if size.frames else None
        finding = stages.finding("fixed_size", text, advice, parent, size.origins)
        finding.lines = finding.lines or as_lines(size.frames[-1:])
        yield Ranked(FATAL - 1, finding)
