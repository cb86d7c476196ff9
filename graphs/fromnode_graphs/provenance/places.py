"""Source lines: a node's own, and those of its origins."""

from collections.abc import Iterable

from fromnode_graphs.schema import Document, Frame, Graph, Node

# torch gives each size check that it adds this file, and always line 24.
_MADE_UP_FILE = "torch/fx/passes/runtime_assert.py"


class OriginLine(Document):
    """The source line of a node's origin."""

    stage: str
    node: str
    line: Frame


def _is_generated(frame: Frame) -> bool:
    return frame.internal and (frame.file.startswith("<") or frame.file == _MADE_UP_FILE)


def source_line(frames: list[Frame]) -> Frame | None:
    """The innermost frame that the model's author wrote, or else the innermost one in a real file."""
    own = [frame for frame in frames if not frame.internal]
    real = [frame for frame in frames if not _is_generated(frame)]
    return next(reversed(own or real or frames), None)


def frames_of(graph: Graph, node: Node) -> list[Frame]:
    return [] if node.stack is None else [graph.frames[index] for index in graph.stacks[node.stack]]


def own_line(graph: Graph, node: Node) -> Frame | None:
    """None also where the node's stack holds only the code that torch generated for a graph."""
    line = source_line(frames_of(graph, node))
    return None if line is None or _is_generated(line) else line


def describe(graph: Graph, node: Node) -> str:
    """A node for use in a sentence: its op, its id and its line."""
    line = own_line(graph, node)
    return f"{node.target} (the node {node.id}{f', {line.file}:{line.line}' if line else ''})"


def origin_lines(graph: Graph, earlier: Iterable[Graph]) -> dict[str, list[OriginLine]]:
    """For each node whose own line is missing or is not the whole story: one entry for each line of its origins."""
    stages = {it.stage: it for it in earlier}
    line_of_descent = [graph]
    while (parent := stages.pop(line_of_descent[-1].parent or "", None)) is not None:
        line_of_descent.append(parent)
    known: dict[str, list[OriginLine]] = {}
    theirs: dict[str, list[OriginLine]] = {}
    for stage in reversed(line_of_descent):
        inherited: dict[str, dict[tuple[str, int], OriginLine]] = {}
        for link in stage.links:
            for it in known.get(link.origin, ()):
                inherited.setdefault(link.node, {}).setdefault((it.line.file, it.line.line), it)
        known, theirs = {}, {}
        for node in stage.nodes:
            own, found = own_line(stage, node), inherited.get(node.id, {})
            if found and (own is None or found.keys() != {(own.file, own.line)}):
                known[node.id] = theirs[node.id] = list(found.values())
            elif own:
                known[node.id] = [OriginLine(stage=stage.stage, node=node.id, line=own)]
    return theirs


def best_line(graph: Graph, node: Node, theirs: list[OriginLine]) -> Frame | None:
    """Its own line, unless that came with another node's metadata; or else the one line that all its origins share."""
    is_borrowed = theirs and any(conflict.node == node.id for conflict in graph.conflicts or ())
    own = None if is_borrowed else own_line(graph, node)
    return own or (theirs[0].line if len(theirs) == 1 else None)
