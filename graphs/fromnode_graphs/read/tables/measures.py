"""The columns of a table that hold figures, and the decimal mark that each is read with."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fromnode_graphs.errors import AmbiguousError, BadInputError, quoted
from fromnode_graphs.read.tables.headings import is_identifier, is_shape
from fromnode_graphs.read.tables.sheet import EXAMPLES, Sheet
from fromnode_graphs.read.tables.spelling import END, MARKS, Column, cells_of, run_of
from fromnode_graphs.schema.numbers import Choice, DecimalMark, LeftOut, Question


class Marks(NamedTuple):
    table: DecimalMark
    columns: dict[str, DecimalMark]
    doubtful: str | None
    choices: list[Choice]


def find_measures(sheet: Sheet, key: int, matched: list[bytes]) -> tuple[dict[str, Column], list[LeftOut]]:
    """The columns of numbers, cut down to the rows that `matched` marks in each run; and the other columns."""
    measures = {}
    others = defaultdict(list)
    for at, (name, heading, runs) in enumerate(zip(sheet.names, sheet.headings, sheet.columns, strict=True)):
        if at == key or not (heading or any(run.replace(END, "").strip() for run in runs)):
            continue
        # pandas writes its index first, under no heading.
        if is_identifier(heading) or (at == 0 and sheet.heading_row and not heading):
            others["an index or a name"].append(name)
            continue
        if is_shape(heading):
            others["a shape"].append(name)
            continue
        kept = [
            run if all(mask) else run_of(list(itertools.compress(cells_of(run), mask)))
            for run, mask in zip(runs, matched, strict=True)
        ]
        column = Column(kept)
        if column.flaw:
            others[column.flaw].append(name)
        else:
            measures[name] = column
    if not measures:
        causes = [f"{quoted(names[0], 30)} is {flaw}" for flaw, names in others.items()][:EXAMPLES]
        detail = f" ({'; '.join(causes)})" if causes else ""
        raise BadInputError(f"The rows name nodes, but no column holds numbers{detail}; add one, all in one unit.")
    return measures, [LeftOut(what="columns", count=len(it), reason=flaw, examples=it) for flaw, it in others.items()]


def _table_mark(measures: dict[str, Column], delimiter: str | None) -> DecimalMark | None:
    """The mark of the columns whose own cells do not show theirs, if the rest of the table leaves no doubt."""
    shown = set[DecimalMark]().union(*(column.shown_marks for column in measures.values()))
    unsettled = [column for column in measures.values() if column.in_doubt and not column.shown_marks]
    # Spreadsheets write either mark between any delimiters, but programs write CSV and JSON with a point.
    if delimiter in (",", None) and any(column.has_doubtful_point for column in unsettled):
        if "," in shown:
            # That may well be the comma of a list, such as "3,4".
            return None
        if all(column.looks_computed for column in unsettled):
            return "."
    return shown.pop() if len(shown) == 1 else None


def _choices(cell: str) -> list[Choice]:
    values = [Column([run_of([cell])]).values(0, mark)[0] for mark in MARKS]
    return [
        Choice(value=mark, reads_as=value if math.isfinite(value) else None)
        for mark, value in zip(MARKS, values, strict=True)
    ]


def choose_marks(
    measures: dict[str, Column], delimiter: str | None, decimal: DecimalMark | None, row_numbers: Sequence[int]
) -> Marks:
    """A column's own cells settle its mark; failing that the rest of the table, or else the user."""
    table = decimal or _table_mark(measures, delimiter)
    marks: dict[str, DecimalMark] = {}
    doubtful = None
    for name, column in measures.items():
        is_mixed = len(column.shown_marks) > 1
        if column.shown_marks and not is_mixed:
            marks[name] = decimal or next(iter(column.shown_marks))
        elif is_mixed or column.in_doubt:
            at, cell = column.doubtful_cell()
            doubtful = doubtful or cell
            if table is None:
                raise AmbiguousError(
                    f"Row {row_numbers[at]} has {quoted(cell)} in the column {quoted(name)}, and its decimal mark is "
                    "in doubt; choose the point or the comma.",
                    Question(parameter="decimal", choices=_choices(cell)),
                )
    table = table or next(iter(marks.values()), ".")
    return Marks(table, dict.fromkeys(measures, table) | marks, doubtful, _choices(doubtful) if doubtful else [])
