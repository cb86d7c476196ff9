"""CSV and JSON, as people and spreadsheets save them, into rows of cells; and a column of cells into numbers."""

import csv
import io
import json
import math
import re
from typing import Any

from fromnode_graphs.errors import BadInputError, quoted

Cell = str | float
"""A float is a number whose spelling is not in doubt."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_MISSING = {"", "-", "\u2013", "\u2014", "n/a", "na", "#n/a", "nan", "none", "null"}
_NUMBER = re.compile(
    r"(\(?)([-+]?)\s*([$€£]?)\s*([0-9][0-9.,' ]*|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?\s*([%a-zA-Zµμ$€£]{0,5})(\)?)"
)
_GROUPED = r"[0-9]{{1,3}}(?:[{0}][0-9]{{2,3}})*[{0}][0-9]{{3}}"


def _decode(content: bytes) -> str:
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise BadInputError("This is a spreadsheet or an archive, not text; save the sheet as CSV.")
    # Imported here, since only a table needs it.
    import chardet

    found = chardet.detect(content, max_bytes=len(content) or 1, include_encodings=_ENCODINGS)
    return content.decode(found["encoding"] or "utf-8", "replace")


def _cell(value: Any) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value) if abs(value) < 1e300 else ""
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text.encode(errors="replace").decode().strip()


def _json_rows(data: Any) -> list[list[Any]]:
    """A list of records, a mapping from key to number or record, or pandas' columns or split form."""
    if isinstance(data, dict) and isinstance(data.get("columns"), list) and isinstance(data.get("data"), list):
        data = [data["columns"], *data["data"]]
    elif isinstance(data, dict):
        tables = [value for value in data.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        if len(tables) == 1:
            data = tables[0]
        elif data and all(isinstance(value, list) for value in data.values()):
            data = [list(data), *zip(*data.values(), strict=False)]
        elif data and all(isinstance(value, dict) and "0" in value for value in data.values()):
            data = [{name: column.get(at) for name, column in data.items()} for at in next(iter(data.values()))]
        else:
            label = "debug_handle" if all(key.isdecimal() for key in data) else "node"
            data = [
                {label: key} | (value if isinstance(value, dict) else {"value": value}) for key, value in data.items()
            ]
    if isinstance(data, list) and all(isinstance(record, dict) for record in data):
        header = list(dict.fromkeys(name for record in data for name in record))
        return [header, *([record.get(name) for name in header] for record in data)]
    if isinstance(data, list) and all(isinstance(row, list | tuple) for row in data):
        return data
    raise BadInputError("This JSON is not a table; give a list of records, or an object from node name to number.")


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        try:
            return [json.loads(line) for line in text.splitlines() if line.strip()]
        except ValueError:
            raise BadInputError(f"This JSON is malformed ({error}); correct it, or save a CSV.") from None


def read_tables(content: bytes) -> list[list[list[Cell]]]:
    """Each way to read the file as rows. A CSV's delimiter is settled by which reading names the most nodes."""
    text = _decode(content).replace("\0", "").replace("\ufeff", "").rstrip("\x1a")
    try:
        if text.lstrip().startswith(("{", "[")):
            return [[[_cell(value) for value in row] for row in _json_rows(_parse_json(text))]]
        csv.field_size_limit(2**24)
        readers = (csv.reader(io.StringIO(text, newline=None), delimiter=it, skipinitialspace=True) for it in ",;\t|")
        return [[[cell.strip() for cell in row] for row in reader] for reader in readers]
    except (csv.Error, RecursionError):
        raise BadInputError("This file cannot be read as CSV or JSON; save it as one of those.") from None


def _readings(digits: str) -> dict[str, float]:
    """The value under each decimal mark for which the spelling is valid."""
    found = {}
    for mark, other in (".,", ",."):
        whole, _, fraction = digits.strip().partition(mark)
        grouped = re.fullmatch(_GROUPED.format(other + "' "), whole) and whole[0] != "0"
        if (grouped or not whole or whole.isdigit()) and (not fraction or fraction.isdigit()):
            found[mark] = float(f"{re.sub(r'[^0-9]', '', whole) or 0}.{fraction or 0}")
    return found


def read_numbers(name: str, cells: list[tuple[int, Cell]], prefer_point: bool) -> list[float | None] | None:
    """One column, given with its line numbers. None if it does not hold numbers."""
    texts = {
        line: re.sub(r"\s", " ", cell).replace("\u2212", "-").replace("\u2019", "'").lstrip("'")
        for line, cell in cells
        if isinstance(cell, str)
    }
    texts = {line: text for line, text in texts.items() if text.lower() not in _MISSING}
    parsed = {line: match for line, text in texts.items() if (match := _NUMBER.fullmatch(text)) and _readings(match[4])}
    exact = {line: cell for line, cell in cells if isinstance(cell, float) and math.isfinite(cell)}
    if len(parsed) + len(exact) <= len(texts) - len(parsed) or not (parsed or exact):
        return None
    if odd := sorted(texts.keys() - parsed.keys()):
        raise BadInputError(
            f"Row {odd[0]} has {quoted(texts[odd[0]])} in the column {quoted(name)}, which is not a number; "
            "correct or empty that cell."
        )
    if len({match[3] + match[6] for match in parsed.values()}) > 1:
        raise BadInputError(f"The column {quoted(name)} mixes units; write all of its numbers in one.")
    readings = {line: _readings(match[4]) for line, match in parsed.items()}
    marks = [mark for mark in ".," if all(mark in found for found in readings.values())]
    doubtful = [line for line, found in readings.items() if len(set(found.values())) > 1]
    if not marks or (len(marks) == 2 and doubtful and not (prefer_point and "." in texts[doubtful[0]])):
        line = (doubtful or list(readings))[0]
        raise BadInputError(
            f"Row {line} has {quoted(texts[line])} in the column {quoted(name)}, and its decimal mark is in doubt; "
            "write the numbers with a decimal point and no thousands separator, between commas."
        )
    for line, match in parsed.items():
        sign = -1 if match[2] == "-" or (match[1] and match[7]) else 1
        value = (
            sign * float(f"{readings[line][marks[0]]:.15f}{match[5] or ''}")
            if match[5]
            else sign * readings[line][marks[0]]
        )
        if math.isfinite(value):
            exact[line] = value
    return [exact.get(line) for line, _ in cells]
