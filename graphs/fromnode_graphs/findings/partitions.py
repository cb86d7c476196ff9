"""The lines whose ops stand between two partitions, and so keep them apart."""

from collections import Counter
from collections.abc import Iterator

from fromnode_graphs.delegation import gaps_of
from fromnode_graphs.findings.stages import Ranked, Stages
from fromnode_graphs.findings.text import counted, listed, place_text
from fromnode_graphs.schema.graph import Graph, Node, SourceLine
from fromnode_graphs.targets import DELEGATE, op_stem

_MOST_FINDINGS = 3
# Fewer partitions save some time; a smaller file or a program that runs at all comes first.
_WEIGHT = 0.5

_PLAIN_ATTENTION = (
    "Write this attention with torch.bmm and softmax, on three dimensions, which XNNPACK takes. A row that is wholly "
    "masked then gives NaN, and it may be no faster; `fromnode tune` tries a form that is safe, and times it."
)


def _gaps(stages: Stages, graph: Graph) -> dict[tuple[str, int], tuple[SourceLine | None, list[Node], set[int]]]:
    """For each line, or for each op where there are no lines: its nodes, and the gaps that they stand in."""
    found: dict[tuple[str, int], tuple[SourceLine | None, list[Node], set[int]]] = {}
    for name, gap in gaps_of(graph).items():
        node, places = stages.node(graph, name), {(it.file, it.line): it for it in stages.lines(graph, name)}
        for place, frame in places.items() or [((node.target, 0), None)]:
            _, nodes, gaps = found.setdefault(place, (frame, [], set()))
            nodes.append(node)
            gaps.add(gap)
    return found


def _op_names(nodes: list[Node]) -> str:
    return listed([op for op, _ in Counter(op_stem(node.target) for node in nodes).most_common()])


def _commonest_reason(nodes: list[Node]) -> str:
    """Of several ops, it names those that the reason is for."""
    for reason, _ in Counter(node.not_delegated for node in nodes if node.not_delegated).most_common(1):
        if len({op_stem(node.target) for node in nodes}) == 1:
            return reason
        return f"For {_op_names([node for node in nodes if node.not_delegated == reason])}: {reason}"
    return ""


def partition_breaks(stages: Stages, graph: Graph) -> Iterator[Ranked]:
    partitions = sum(node.target == DELEGATE for node in graph.nodes)
    lines = _gaps(stages, graph).values()
    sharing = Counter(gap for _, _, gaps in lines for gap in gaps)
    # Mending a line closes a gap only if no other line stands in it.
    ranked = sorted(lines, key=lambda it: (-len(it[2]), -sum(1 / sharing[gap] for gap in it[2]), -len(it[1])))
    for frame, nodes, gaps in ranked[:_MOST_FINDINGS]:
        ops = _op_names(nodes)
        subject = (
            f"{place_text(frame)} leaves {ops} outside the backend, in"
            if frame
            else f"{ops} is not delegated, and stands in"
        )
        reason = _commonest_reason(nodes)
        share = "the one gap" if partitions == 2 else f"{len(gaps)} of the {counted(partitions - 1, 'gap')}"
        text = f"{subject} {share} between partitions."
        origins = (op for node in nodes for op in stages.first_origins(graph, node.id)[1])
        is_attention = any("scaled_dot_product_attention" in op.target for op in origins)
        advice = _PLAIN_ATTENTION if is_attention and "XNNPACK" in reason else None
        finding = stages.finding("partition_break", f"{text} {reason}".rstrip(), advice, graph, [it.id for it in nodes])
        finding.lines = [it for it in finding.lines if frame and (it.file, it.line) == (frame.file, frame.line)]
        yield Ranked(_WEIGHT * len(gaps) / partitions, finding)
