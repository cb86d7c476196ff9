"""The user's own numbers, keyed by node name or debug handle, as figures for the nodes of one stage."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.handles import lost_its_handles
from fromnode_graphs.read.cells import Cell, read_numbers, read_tables
from fromnode_graphs.schema import Graph, Node, Numbers, Row
from fromnode_graphs.targets import DELEGATE, GETITEM

# ExecuTorch's Inspector names a row's nodes as the keys of a dict, such as its stack_traces.
_DICT_KEY = re.compile(r"""(?:^\{|["'}l e], )["']([\w/]+)["']: """)
_HANDLE = re.compile(r"handle", re.IGNORECASE)
_NOT_A_MEASURE = re.compile(r"^$|^unnamed: \d+$|handle|identifier|^(id|index|#)$", re.IGNORECASE)
# The Inspector times each op twice: as a kernel, and as the instruction around it.
_WRAPPER_EVENT = "OPERATOR_CALL"
_HEADER_ROWS = 30
_MOST_COLUMNS = 200

Lookup = Callable[[Cell], list[str]]


class _Keying(NamedTuple):
    matched: int
    rows: list[list[Cell]]
    column: int
    stage: str
    lookup: Lookup
    prefer_point: bool


def _by_name(graph: Graph) -> Lookup:
    ids = {node.id.lower(): node.id for node in graph.nodes}

    def lookup(cell: Cell) -> list[str]:
        text = str(cell).lower()
        names = _DICT_KEY.findall(text) if text.startswith("{") else [text.lstrip("%'").removeprefix(f"{graph.stage}:")]
        return [ids[name] for name in dict.fromkeys(names) if name in ids]

    return lookup


def _computes(node: Node) -> bool:
    return node.op == "call_function" and node.target not in (GETITEM, DELEGATE)


def _bearers(home: Graph, lowered: Graph | None) -> dict[str, list[str]]:
    """The ops of `home` that each handle stands for: the origins of the lowered ops that carry it.

    All ops of a `no_grad` region carry the handle of the region's node, which itself becomes nothing.
    """
    ops = {node.id: node for node in home.nodes if _computes(node)}
    linked: dict[int | None, dict[str, None]] = defaultdict(dict)
    if lowered:
        handles = {node.id: node.debug_handle for node in lowered.nodes if _computes(node)}
        for link in lowered.links:
            if link.origin in ops:
                linked[handles.get(link.node)][link.origin] = None
    carried = defaultdict(list)
    for node in ops.values():
        carried[(lowered.parent_handles if lowered else {}).get(node.id, node.debug_handle)].append(node.id)
    return {str(handle): list(nodes) for handle, nodes in {**carried, **linked}.items() if handle}


def _by_handle(graphs: list[Graph]) -> tuple[str, Lookup]:
    """Several edge ops share a handle, so handles are put on the graph that the first stage with any was made from."""
    lowered = next((graph for graph in graphs if any(graph.parent_handles.values())), None)
    home = next((graph for graph in graphs if lowered and graph.stage == lowered.parent), graphs[0])
    bearers = {} if any(map(lost_its_handles, graphs)) else _bearers(home, lowered)

    def lookup(cell: Cell) -> list[str]:
        text = re.sub(r"\.0+\b", "", str(cell))
        return (
            [name for handle in re.findall(r"\d+", text) for name in bearers.get(handle, ())]
            if re.fullmatch(r"[\d\s,;()\[\]]+", text)
            else []
        )

    return home.stage, lookup


def _keyings(tables: list[list[list[Cell]]], graphs: list[Graph]) -> Iterator[_Keying]:
    by_name = [(graph.stage, _by_name(graph)) for graph in [*graphs[1:], graphs[0]]]
    by_handle = [_by_handle(graphs)]
    for index, rows in enumerate(tables):
        for column in range(min(_MOST_COLUMNS, max(map(len, rows), default=0))):
            cells = [row[column] for row in rows if len(row) > max(column, 1)]
            is_handles = any(_HANDLE.search(str(cell)) and len(str(cell)) < 30 for cell in cells[:_HEADER_ROWS])
            for stage, lookup in by_name + by_handle * is_handles:
                yield _Keying(sum(bool(lookup(cell)) for cell in cells), rows, column, stage, lookup, index == 0)


def _header(rows: list[list[Cell]], first: int, column: int) -> int | None:
    """The last row above the first match that has a word over the key and no number."""
    for at in reversed(range(first)):
        words = [str(cell) for cell in rows[at] if cell != ""]
        has_number = any(re.fullmatch(r"[-+\d.,' e]*\d[\d.,]*", word) for word in words)
        if (
            words
            and not has_number
            and len(rows[at]) > max(column, 1)
            and sum(map(bool, rows[at])) >= min(2, len(rows[first]) - 1)
        ):
            return at
    return None


def read_table(content: bytes, title: str, graphs: list[Graph]) -> Numbers:
    best = max(_keyings(read_tables(content), graphs), key=lambda keying: keying.matched, default=None)
    if best is None or not best.matched:
        if any(map(lost_its_handles, graphs)):
            raise BadInputError(
                "No row names a node, and the older fromnode that made this recording lost its debug handles; "
                "record it again, or give a table with a column of node names."
            )
        raise BadInputError(
            "No row names a node of this model; give a table with a column of node names, or one headed debug_handle."
        )
    width = max(map(len, best.rows))
    rows = [[*row, *[""] * (width - len(row))] for row in best.rows]
    found = [[] if _WRAPPER_EVENT in row else best.lookup(row[best.column]) for row in rows]
    header = _header(best.rows, next((at for at, nodes in enumerate(found) if nodes), 0), best.column)
    names = [f"column {at + 1}" for at in range(width)] if header is None else [str(cell) for cell in rows[header]]
    matched = [at for at, nodes in enumerate(found) if nodes]

    columns = {}
    for at, name in enumerate(names[:_MOST_COLUMNS]):
        if at != best.column and not _NOT_A_MEASURE.search(name):
            values = read_numbers(name, [(line + 1, rows[line][at]) for line in matched], best.prefer_point)
            if values:
                columns[name if name not in columns else f"{name} ({at + 1})"] = values
    if not columns:
        raise BadInputError("The rows name nodes, but no column holds numbers; add a column of them.")

    totals: dict[str, list[float | None]] = {}
    for position, line in enumerate(matched):
        for node in found[line]:
            sums = totals.setdefault(node, [None] * len(columns))
            for at, values in enumerate(columns.values()):
                if (value := values[position]) is not None:
                    sums[at] = (sums[at] or 0) + value / len(found[line])
    start = 0 if header is None else header + 1
    notes = [f"Keyed by the column {names[best.column]!r}, which names nodes of the {best.stage} stage."]
    if any(len(nodes) > 1 for nodes in found):
        notes.append("A row that names several nodes is shared evenly among them.")
    if len(totals) < sum(map(len, found)):
        notes.append("Rows that name the same node are added up.")
    return Numbers(
        kind="table",
        title=title,
        stage=best.stage,
        columns=list(columns),
        rows=[Row(node=node, values=values) for node, values in totals.items()],
        notes=notes,
        unmatched=[
            f"Row {line + 1}: {', '.join(str(cell) for cell in rows[line] if cell != '')[:100]}"
            for line in range(start, len(rows))
            if not found[line] and any(cell != "" for cell in rows[line])
        ],
    )
