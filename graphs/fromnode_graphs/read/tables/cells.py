"""CSV and JSON, as people and spreadsheets save them, into rows of cells."""

import csv
import io
import itertools
import json
from collections.abc import Iterator
from typing import Any

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.read.tables.json_rows import IsName
from fromnode_graphs.read.tables.spelling import END
from fromnode_graphs.read.text import decoded

Cell = str | float
"""A float is a number whose spelling is not in doubt."""

DELIMITERS = ",;\t|"
BATCH_ROWS = 2000


def decode(content: bytes) -> str:
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise BadInputError("This is a spreadsheet or an archive, not text; save the sheet as CSV.")
    if not content.strip():
        raise BadInputError("This file is empty; save the table again.")
    text = decoded(content, len(content))
    return text.replace(END, "").replace("\ufeff", "").rstrip("\x1a")


def text_of(value: Any) -> str:
    """A value of JSON as a cell."""
    if type(value) is float:
        text = repr(value)
        # With a fourth decimal, the point cannot be taken for a thousands separator.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if type(value) is str:
        return (value if value.isascii() else value.encode(errors="replace").decode()).replace(END, "")
    return "" if value is None else str(value) if type(value) is int else json.dumps(value)


def csv_reader(text: str, delimiter: str, *more_lines: str) -> Any:
    csv.field_size_limit(2**31 - 1)
    # A StringIO would take four bytes for each letter.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
    return csv.reader(itertools.chain(lines, more_lines), delimiter=delimiter, skipinitialspace=True)


def _swallows_rows(row: list[str], delimiter: str, is_name: IsName) -> bool:
    """Whether a cell runs to the end of the file, or over lines that are rows of the table."""
    if row != [END] and row and row[-1].endswith(END):
        return True
    inner = (line.split(delimiter) for cell in row for line in cell.split("\n")[1:] if delimiter in line)
    return any(any(map(is_name, cells)) or (len(cells) == len(row) and cells[0].isdigit()) for cells in inner)


def csv_batches(text: str, delimiter: str, is_name: IsName) -> Iterator[list[list[str]]]:
    """The rows, a batch at a time. The parser's strict mode would also refuse a space after a closing quote."""
    reader = csv_reader(text, delimiter, END)
    rows = lines = 0
    while batch := list(itertools.islice(reader, BATCH_ROWS)):
        if reader.line_num - lines > len(batch):
            for number, row in enumerate(batch, rows + 1):
                if _swallows_rows(row, delimiter, is_name):
                    raise BadInputError(f"Row {number} opens a quote that it never closes; close or remove that quote.")
        rows, lines = rows + len(batch), reader.line_num
        yield batch[:-1] if batch[-1] == [END] else batch
