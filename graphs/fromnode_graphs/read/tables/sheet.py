"""A table's file as named columns, read in one pass and kept in about the file's own size."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.read.tables.cells import BATCH_ROWS, DELIMITERS, csv_batches, csv_reader, decode, text_of
from fromnode_graphs.read.tables.headings import Claim, claim_of, find_heading, usual_width
from fromnode_graphs.read.tables.json_rows import IsName, is_json, json_below_text, json_table
from fromnode_graphs.read.tables.levels import Heading, whole_heading
from fromnode_graphs.read.tables.spelling import END, cells_of, is_number
from fromnode_graphs.schema.numbers import LeftOut

MOST_COLUMNS = 200
EXAMPLES = 5

_TOP_ROWS = 100
_TOP_LETTERS = 2**17
_LONGEST_TEXT = 100


@dataclass
class Sheet:
    delimiter: str | None
    """None for JSON."""
    heading_row: int
    """Counted from 1, as a spreadsheet does; 0 if there is none. Of a heading in several rows, the last."""
    first_row: int
    headings: list[str]
    names: list[str]
    """The headings, made distinct and never empty."""
    columns: list[list[str]]
    """Each as runs of cells. The runs of all columns hold the same rows."""
    left_out: list[LeftOut] = field(default_factory=list)

    def cells(self, column: int) -> Iterator[str]:
        return itertools.chain.from_iterable(map(cells_of, self.columns[column]))


def shortened(text: str) -> str:
    return text.strip() if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1].strip() + "…"


def row_text(number: int, cells: Iterable[str]) -> str:
    return f"Row {number}: {shortened(', '.join(filter(None, map(str.strip, cells))))}"


def _top(rows: Iterable[list[str]]) -> list[list[str]]:
    return [row[:MOST_COLUMNS] for row in itertools.islice(rows, _TOP_ROWS)]


def _delimiter(text: str, is_name: IsName) -> str:
    """The one under which the top of the file is most like a table of nodes."""

    def fit(delimiter: str) -> tuple[int, int]:
        rows = [row for row in _top(csv_reader(text[:_TOP_LETTERS], delimiter)) if len(row) > 1]
        keyed = sum(any(is_name(cell) or claim_of(cell) >= Claim.HANDLE for cell in row) for row in rows)
        width = usual_width(rows)
        return keyed, sum(len(row) == width for row in rows)

    return max(DELIMITERS, key=fit)


def _json_batches(rows: Iterable[Sequence[object]], most_cells: int) -> Iterator[list[list[str]]]:
    batch = []
    for row in rows:
        most_cells = _spend(most_cells, len(row))
        batch.append(list(map(text_of, row)))
        if len(batch) == BATCH_ROWS:
            yield batch
            batch = []
    yield batch


def _spend(most_cells: int, cells: int) -> int:
    """Filling the gaps of short rows must not make a small file into a large table."""
    if cells > most_cells:
        raise BadInputError("Most rows lack most of this table's columns; keep only the columns that you need.")
    return most_cells - cells


def _names(headings: list[str]) -> list[str]:
    names: list[str] = []
    for number, heading in enumerate(headings, 1):
        name = shortened(" ".join(heading.split())) or f"column {number}"
        while name in names:
            name += f" ({number})"
        names.append(name)
    return names


def _fitted(row: list[str], number: int, width: int, sheet: Sheet, is_name: IsName) -> list[str]:
    if not "".join(row[width:]).strip():
        return row[:width]
    if any(is_number(cell) or is_name(cell) for cell in row):
        raise BadInputError(
            f"Row {number} is wider than the {'heading' if sheet.heading_row else 'other rows'}, with {len(row)} cells "
            f"for {width} columns; put quotes around a cell that holds the separator, or give each column a heading."
        )
    # A line of prose, which is then listed whole as a row that names no node.
    return [", ".join(row)]


def _heading(top: list[list[str]], chosen: int | None, is_name: IsName) -> Heading:
    """`chosen` is the user's row, counted from 1; 0 if there is to be none."""
    if chosen is not None and not 0 <= chosen <= len(top):
        raise BadInputError(f"Row {chosen} cannot be the heading; choose a row from 1 to {len(top)}, or 0.")
    at = find_heading(_top(top), is_name)
    nothing = Heading(range(0), [""] * usual_width(top))
    found = nothing if at is None else whole_heading(top, at, is_name)
    if chosen is None or chosen == found.rows.stop:
        return found
    return Heading(range(chosen - 1, chosen), top[chosen - 1]) if chosen else nothing


def _start(top: list[list[str]], delimiter: str | None, found: Heading, is_json_heading: bool) -> tuple[Sheet, int]:
    """An empty sheet, and the width that its rows may have."""
    headings, heading_row = found.cells, found.rows.stop
    kept = [heading.strip() for heading in headings[:MOST_COLUMNS]] or [""]
    first_row = 1 if is_json_heading else heading_row + 1
    sheet = Sheet(delimiter, heading_row, first_row, kept, _names(kept), [[] for _ in kept])
    if above := [(at, row) for at, row in enumerate(top[: found.rows.start], 1) if "".join(row).strip()]:
        examples = [row_text(*row) for row in above[:EXAMPLES]]
        sheet.left_out.append(LeftOut(what="rows", count=len(above), reason="above the heading", examples=examples))
    if beyond := headings[MOST_COLUMNS:]:
        reason, examples = f"beyond the first {MOST_COLUMNS}", [shortened(it) for it in beyond[:EXAMPLES]]
        sheet.left_out.append(LeftOut(what="columns", count=len(beyond), reason=reason, examples=examples))
    return sheet, max(1, len(headings))


def read_sheet(content: bytes, is_name: IsName, heading_row: int | None = None) -> Sheet:
    text = decode(content)
    most_cells = 4 * len(text) + 100_000
    delimiter, heading, beside = None, None, list[str]()
    if is_json(text):
        table = json_table(text, is_name)
        heading, beside = table.heading, list(table.beside)
        batches = _json_batches(itertools.chain([] if heading is None else [heading], table.rows), most_cells)
    elif line := json_below_text(text):
        raise BadInputError(f"The JSON starts only on line {line}; remove the comments or code fences around it.")
    else:
        delimiter = _delimiter(text, is_name)
        batches = csv_batches(text, delimiter, is_name)
    top = next(batches)
    found = _heading(top, heading_row, is_name) if heading is None else Heading(range(1), top[0])
    sheet, width = _start(top, delimiter, found, heading is not None)
    if beside:
        examples = [shortened(text_of(key)) for key in beside[:EXAMPLES]]
        sheet.left_out.append(LeftOut(what="entries", count=len(beside), reason="beside the table", examples=examples))

    number = sheet.first_row
    for batch in itertools.chain([top[sheet.heading_row :]], batches):
        most_cells = _spend(most_cells, len(batch) * len(sheet.columns))
        if max(map(len, batch), default=0) > width:
            batch = [_fitted(row, at, width, sheet, is_name) for at, row in enumerate(batch, number)]
        cells = itertools.zip_longest(*batch, fillvalue="")
        for runs in sheet.columns if batch else ():
            runs.append(END.join(next(cells, ()) or [""] * len(batch)) + END)
        number += len(batch)
    return sheet
