"""A file's bytes by weight, module, line, dtype and delegate. Each table adds up to the whole."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.findings.weights import Weight
from fromnode_graphs.read.pte.methods import external_key
from fromnode_graphs.schema.answers import SizeRow, Sizes
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.schema.graph import Graph

_SHARED = "(shared by several)"


def _rows(groups: Sequence[list[Weight]], label: Callable[[Weight], str]) -> dict[str, SizeRow]:
    rows: dict[str, SizeRow] = {}
    for sharing in groups:
        # Equal bytes are stored once, and belong to none of their users more than to another.
        labels = {label(weight) for weight in sharing}
        name = labels.pop() if len(labels) == 1 else _SHARED
        row = rows.setdefault(name, SizeRow(name=name, bytes=0, nodes=[]))
        row.bytes += sharing[0].size
        row.nodes += [NodeRef(stage=weight.graph.stage, node=weight.node.id) for weight in sharing]
    return rows


def by_key(weights: Sequence[Weight]) -> list[list[Weight]]:
    groups = defaultdict(list)
    for weight in weights:
        groups[weight.key].append(weight)
    return list(groups.values())


def _other_parts(programs: Sequence[Graph], weights: Sequence[Weight]) -> tuple[int, list[SizeRow]]:
    """The whole, and what it holds beside the weights."""
    described = [graph.program for graph in programs if graph.program]
    file, sizes = described[0], {weight.key: weight.size for weight in weights}
    blobs = {
        it.key: (it, graph)
        for graph, program in zip(programs, described, strict=True)
        for it in program.stored
        if it.kind == "blob"
    }
    parts = {
        "instructions and values": SizeRow(name="instructions and values", bytes=file.description_bytes or 0, nodes=[])
    }
    for blob, graph in blobs.values():
        row = parts.setdefault(name := f"{blob.backend} blobs", SizeRow(name=name, bytes=0, nodes=[]))
        row.bytes += blob.size
        row.nodes.append(NodeRef(stage=graph.stage, node=blob.node))
    unnamed = sum(size for key, size in (file.named or {}).items() if key not in sizes)
    outside = file.external_bytes or sum(size for key, size in sizes.items() if key.startswith(external_key("")))
    total = (file.file_bytes or 0) + outside
    rows = [*parts.values(), SizeRow(name="data that only a backend can read", bytes=unnamed, nodes=[])]
    rest = total - sum(sizes.values()) - sum(row.bytes for row in rows)
    return total, [row for row in [*rows, SizeRow(name="padding and headers", bytes=rest, nodes=[])] if row.bytes]


def file_sizes(stages: Stages, programs: Sequence[Graph], weights: Sequence[Weight]) -> Sizes:
    total, others = _other_parts(programs, weights)
    lines = {id(weight): weight.lines(stages) for weight in weights}
    known = {f"{line.file}:{line.line}": line for found in lines.values() for line in found}

    def line_of(weight: Weight) -> str:
        found = [f"{line.file}:{line.line}" for line in lines[id(weight)]]
        return _SHARED if found[1:] else next(iter(found), "(no known line)")

    keys_by_label = Counter(label for label, _ in {(weight.label, weight.key) for weight in weights if not weight.name})

    def name_of(weight: Weight) -> str:
        return f"{weight.label} ({weight.node.id})" if keys_by_label[weight.label] > 1 else weight.label

    def table(label: Callable[[Weight], str]) -> list[SizeRow]:
        rows = [
            *_rows(by_key(weights), label).values(),
            *(it.model_copy(update={"name": f"({it.name})"}) for it in others),
        ]
        return sorted(rows, key=lambda row: -row.bytes)

    by_line, by_weight = table(line_of), table(name_of)
    held = {(it.graph.stage, it.node.id): it.key.startswith(external_key("")) for it in weights}
    for row in by_weight if any(held.values()) else ():
        outside = {held.get((it.stage, it.node)) for it in row.nodes} - {None} or {False}
        row.held_in = None if len(outside) > 1 else ".ptd" if outside.pop() else ".pte"
    for row in by_line:
        row.line = known.get(row.name)
    return Sizes(
        total=total,
        by_weight=by_weight,
        by_module=table(lambda weight: weight.module or "(no known module)"),
        by_line=by_line,
        by_dtype=table(lambda weight: weight.dtype),
        by_delegate=table(lambda weight: weight.backend or "(not delegated)"),
    )
