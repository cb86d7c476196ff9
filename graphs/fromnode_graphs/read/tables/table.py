"""The user's own numbers, keyed by node name or debug handle, as figures for the nodes of one stage."""

import itertools
import math
from array import array
from collections import Counter
from collections.abc import Callable, Sequence

from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.read.tables.cells import Cell
from fromnode_graphs.read.tables.inspector import WRAPPER_EVENT, own_nodes, undivided_rows
from fromnode_graphs.read.tables.keying import Keying, choose_key, choose_stage, contradiction, strays
from fromnode_graphs.read.tables.measures import Marks, choose_marks, find_measures
from fromnode_graphs.read.tables.named_nodes import Naming
from fromnode_graphs.read.tables.sheet import EXAMPLES, Sheet, read_sheet, row_text, shortened
from fromnode_graphs.read.tables.spelling import END, Column, cells_of
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.numbers import DecimalMark, LeftOut, Numbers, Reading, ReadRow, Row

Lookup = Callable[[Cell], list[str]]

_Nodes = tuple[str, ...]
_MOST_LISTED = 1000
# No sum of smaller values overflows.
_LARGEST = 1e300


class _Keys:
    """What the matched rows name, numbered, since a list is quicker to add into than a dictionary."""

    def __init__(self, rows: list[_Nodes]) -> None:
        self.rows = rows
        self.counts = Counter(rows)
        place_of = dict(zip(self.counts, itertools.count()))
        self.places = list(map(place_of.__getitem__, rows))


def _nodes_of_rows(sheet: Sheet, keying: Keying, graph: Graph) -> tuple[list[_Nodes], set[int], list[LeftOut]]:
    """The nodes of each row; and the rows whose figures are no node's own, as places and as a list for the user."""
    found = list(map(keying.nodes_of.get, sheet.cells(keying.column), itertools.repeat(())))
    repeats: set[int] = set()
    for column, runs in enumerate(sheet.columns):
        if any(WRAPPER_EVENT in run for run in runs):
            repeats.update(row for row, cell in enumerate(sheet.cells(column)) if cell.strip() == WRAPPER_EVENT)
    for row in repeats:
        found[row] = ()
    undivided = []
    if "event_name" in sheet.names:
        events = sheet.names.index("event_name")
        found = own_nodes(found, sheet.cells(events), graph)
        undivided = undivided_rows(found, sheet.cells(events), graph)
    left_out = []
    if repeats:
        examples = [row_text(sheet.first_row + row, [WRAPPER_EVENT]) for row in sorted(repeats)[:EXAMPLES]]
        left_out.append(LeftOut(what="rows", count=len(repeats), reason="a kernel's time, repeated", examples=examples))
    if undivided:
        examples = [row_text(sheet.first_row + row, found[row]) for row in undivided[:EXAMPLES]]
        reason = "a delegate's time for several ops together; the ETDump itself has more"
        left_out.append(LeftOut(what="rows", count=len(undivided), reason=reason, examples=examples))
        for row in undivided:
            found[row] = ()
        if not any(found):
            raise BadInputError(
                "This table has only each delegate's time, and not that of its ops; give the ETDump itself instead."
            )
    return found, {*repeats, *undivided}, left_out


def _refuse_second_table(sheet: Sheet, key: int, number: int, cells: Sequence[str]) -> None:
    """A heading may be repeated, but the figures under another one must not be added to those above it."""
    is_heading = sheet.headings[key] and cells[key].strip().lower() == sheet.headings[key].lower()
    if is_heading and [cell.strip().lower() for cell in cells] != [heading.lower() for heading in sheet.headings]:
        raise BadInputError(f"Row {number} is the heading of a second table; save each table as a file of its own.")


def _other_rows(sheet: Sheet, key: int, matched: list[bytes], set_aside: set[int]) -> tuple[list[str], int]:
    """The first rows that name no node, and how many there are. Blank rows are none."""
    listed: list[str] = []
    count = start = 0
    for index, mask in enumerate(matched):
        if not all(mask):
            rows = zip(mask, zip(*(cells_of(runs[index]) for runs in sheet.columns), strict=True), strict=True)
            for row, (is_matched, cells) in enumerate(rows, start):
                if not is_matched and row not in set_aside and "".join(cells).strip():
                    _refuse_second_table(sheet, key, sheet.first_row + row, cells)
                    count += 1
                    if count <= _MOST_LISTED:
                        listed.append(row_text(sheet.first_row + row, cells))
        start += len(mask)
    return listed, count


def _sum_up(
    name: str, column: Column, mark: DecimalMark, keys: _Keys, row_numbers: Sequence[int]
) -> tuple[dict[str, float], list[LeftOut]]:
    """Each node's sum of one column, and the cells that gave it nothing."""
    sums = [0.0] * len(keys.counts)
    rows = list(keys.counts.values())
    examples: list[str] = []
    count = start = 0
    for index, run in enumerate(column.runs):
        values = column.values(index, mark)
        places = keys.places[start : start + len(values)]
        # A NaN anywhere makes the sum one.
        if not sum(map(abs, values)) < _LARGEST:
            for at, (cell, value) in enumerate(zip(cells_of(run), values, strict=True)):
                if not abs(value) < _LARGEST:
                    values[at] = 0
                    rows[places[at]] -= 1
                    if cell.strip():
                        count += 1
                        if count <= EXAMPLES:
                            examples.append(row_text(row_numbers[start + at], [cell]))
        for place, value in zip(places, values, strict=True):
            sums[place] += value
        start += len(values)
    totals: dict[str, float] = {}
    for nodes, value in itertools.compress(zip(keys.counts, sums, strict=True), rows):
        for node in nodes:
            totals[node] = totals.get(node, 0) + value / len(nodes)
    reason = f"no finite number{f' of {column.unit}' if column.unit else ''} in {quoted(name)}"
    return totals, [LeftOut(what="cells", count=count, reason=reason, examples=examples)] if count else []


def _first_rows(
    sheet: Sheet, key: int, keys: list[_Nodes], row_numbers: Sequence[int], measures: dict[str, Column], marks: Marks
) -> list[ReadRow]:
    def top(name: str, column: Column) -> list[tuple[str, float]]:
        runs = (
            zip(cells_of(run), column.values(at, marks.columns[name]), strict=True)
            for at, run in enumerate(column.runs)
        )
        return list(itertools.islice(itertools.chain.from_iterable(runs), EXAMPLES))

    rows = zip(*itertools.starmap(top, measures.items()), strict=True)
    return [
        ReadRow(
            row=number,
            key=shortened(next(itertools.islice(sheet.cells(key), number - sheet.first_row, None))),
            nodes=list(nodes),
            cells=[shortened(cell) for cell, _ in cells],
            values=[value if math.isfinite(value) else None for _, value in cells],
        )
        for cells, number, nodes in zip(rows, row_numbers, keys, strict=False)
    ]


def _notes(key: str, stage: str, counts: Counter[_Nodes], marks: Marks) -> list[str]:
    notes = [f"Keyed by the column {key!r}, which names nodes of the {stage} stage."]
    if any(len(nodes) > 1 for nodes in counts):
        notes.append("A row that names several nodes is shared evenly among them.")
    if len(set().union(*counts)) < sum(len(nodes) * count for nodes, count in counts.items()):
        notes.append("Rows that name the same node are added up.")
    if others := [quoted(name) for name, mark in marks.columns.items() if mark != marks.table]:
        notes.append(f"The decimal mark is a {'comma' if marks.table == '.' else 'point'} in {', '.join(others)}.")
    return notes


def read_table(
    content: bytes,
    title: str,
    graphs: list[Graph],
    *,
    key: str | None = None,
    stage: str | None = None,
    decimal: DecimalMark | None = None,
    heading_row: int | None = None,
    on_screen: Sequence[str] = (),
) -> Numbers:
    """Raises `AmbiguousError` where the table and the options leave two readings.

    `on_screen` holds the stages that the user sees, by default the first two. The other options overrule the table.
    """
    naming = Naming(graphs)
    sheet = read_sheet(content, naming.is_name, heading_row)
    keyings, key_choices = choose_key(sheet, naming, key)
    keying = choose_stage(keyings, naming, stage, on_screen or list(naming.graphs)[:2])
    found, set_aside, other_events = _nodes_of_rows(sheet, keying, naming.graphs[keying.stage])

    is_matched = map(bool, found)
    matched = [bytes(itertools.islice(is_matched, run.count(END))) for run in sheet.columns[0]]
    keys = _Keys(list(filter(None, found)))
    row_numbers = array("L", itertools.compress(itertools.count(sheet.first_row), found))
    measures, other_columns = find_measures(sheet, keying.column, matched)
    marks = choose_marks(measures, sheet.delimiter, decimal, row_numbers)
    sums = [_sum_up(name, column, marks.columns[name], keys, row_numbers) for name, column in measures.items()]

    left_out = [*(it for _, cells in sums for it in cells), *sheet.left_out, *other_columns, *other_events]
    if unknown := strays(keying, naming):
        reason, examples = (
            "unknown, in a list whose other nodes take the whole figure",
            list(map(shortened, unknown[:EXAMPLES])),
        )
        left_out.append(LeftOut(what="entries", count=len(unknown), reason=reason, examples=examples))
    notes = _notes(sheet.names[keying.column], keying.stage, keys.counts, marks)
    if other := contradiction(sheet, keying, naming):
        notes.append(f"In row {other[1]}, {quoted(other[0])} names another node than the key does.")
    unmatched, unmatched_rows = _other_rows(sheet, keying.column, matched, set_aside)
    nodes = dict.fromkeys(itertools.chain.from_iterable(keys.counts))
    return Numbers(
        kind="table",
        title=title,
        stage=keying.stage,
        columns=list(measures),
        rows=[Row(node=node, values=[totals.get(node) for totals, _ in sums]) for node in nodes],
        notes=notes,
        unmatched=unmatched,
        reading=Reading(
            key=sheet.names[keying.column],
            keyed_by="handle" if keying.by_handle else "name",
            keys=key_choices,
            stages=[it.choice(it.stage) for it in keyings],
            decimal=marks.table,
            decimals=marks.choices,
            doubtful=marks.doubtful,
            delimiter=sheet.delimiter,
            heading_row=sheet.heading_row,
            first_rows=_first_rows(sheet, keying.column, keys.rows, row_numbers, measures, marks),
            matched_rows=len(keys.rows),
            unmatched_rows=unmatched_rows,
            left_out=left_out,
        ),
    )
