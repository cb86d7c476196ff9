"""The shapes in which programs write a table as JSON, as rows under a heading."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from fromnode_graphs.errors import BadInputError, quoted

IsName = Callable[[str], bool]
"""Whether a text names a node of any stage."""

# A CSV's title may start with a bracket too.
_OPENING = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*(\{|\[\s*["\[\]\d]|"|\]|$))')
_TOP_LETTERS = 2000
_NOT_A_TABLE = "This JSON is not a table; give a list of records, or an object from node name to number."


class JsonTable(NamedTuple):
    heading: Sequence[Any] | None
    rows: Iterable[Sequence[Any]]
    beside: Sequence[str] = ()
    """The keys of the outer object that are no part of the table."""


def is_json(text: str) -> bool:
    return bool(_OPENING.match(text))


def json_below_text(text: str) -> int | None:
    """The number of the line on which JSON opens under a comment or a code fence."""
    marked = re.match(r"(\s*(```|//|/\*|#)[^\n]*\n)+\s*", text[:_TOP_LETTERS])
    return marked[0].count("\n") + 1 if marked and _OPENING.match(text, marked.end()) else None


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The parser would keep the last value of a repeated key, and drop the others."""
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise BadInputError(f"The key {quoted(key)} stands twice in one JSON object; give a list of records instead.")
    return found


def _parse(text: str) -> Any:
    parse = json.JSONDecoder(object_pairs_hook=_distinct).decode
    try:
        return parse(text)
    except ValueError as error:
        try:
            return [parse(line) for line in text.splitlines() if line.strip()]
        except ValueError:
            raise BadInputError(f"This JSON is malformed ({error}); correct it, or save a CSV.") from None


def _all(values: Iterable[Any], kind: type) -> bool:
    return all(isinstance(value, kind) for value in values)


def _named_share(keys: Collection[Any], is_name: IsName) -> float:
    return sum(isinstance(key, str) and is_name(key) for key in keys) / max(1, len(keys))


def _records(records: Collection[dict[str, Any]]) -> tuple[list[str], Iterable[list[Any]]]:
    heading = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    return heading, (list(map(record.get, heading)) for record in records)


def _indexed(index: Collection[Any], heading: list[Any], rows: Iterable[Any], is_name: IsName) -> JsonTable:
    label = "node" if _named_share(index, is_name) and "node" not in heading else "index"
    pairs = itertools.zip_longest(index, rows)
    return JsonTable([label, *heading], ([key, *(row if isinstance(row, list) else [row])] for key, row in pairs))


def _holds_rows(outer: Collection[str], inner: Collection[str], is_name: IsName) -> bool:
    """Whether the inner keys stand for the rows, and the outer ones for the columns."""
    outer_share = _named_share(outer, is_name)
    counted = all(key.isdecimal() for key in inner) and ("node" in outer or outer_share < 0.5)
    return counted or _named_share(inner, is_name) > outer_share


def _holds_nodes(inner: Collection[str], is_name: IsName) -> bool:
    """Under keys that are numbers: whether those head columns, such as batch sizes, and are no handles."""
    if _named_share(inner, is_name) <= 0.5:
        return False
    names = list(filter(is_name, inner))
    # A plain word such as `mean` or `output` heads a column as often as it names a node.
    if not any("_" in name for name in names):
        raise BadInputError(
            f"In this JSON either the numbers are debug handles or {quoted(names[0])} is a node; "
            'give a list of records, each with a "debug_handle" or a "node".'
        )
    return True


def _mapping(data: dict[str, Any], is_name: IsName) -> JsonTable:
    """From key to number or record, or pandas' default: from column to key to cell."""
    are_numbers = all(key.isdecimal() for key in data)
    # pandas counts rows from 0, and ExecuTorch its handles from 1.
    are_handles = are_numbers and list(data) != list(map(str, range(len(data))))
    if data and _all(data.values(), dict):
        inner = dict.fromkeys(itertools.chain.from_iterable(data.values()))
        if _holds_nodes(inner, is_name) if are_numbers else _holds_rows(data, inner, is_name):
            rows = ([column.get(key) for column in data.values()] for key in inner)
            return _indexed(inner, list(data), rows, is_name)
    if not any(isinstance(value, dict) for value in data.values()):
        return JsonTable(["debug_handle" if are_handles else "index" if are_numbers else "node", "value"], data.items())
    records = [value if isinstance(value, dict) else {"value": value} for value in data.values()]
    heading, cells = _records(records)
    if are_handles and not any(_named_share(record.values(), is_name) for record in records[:100]):
        return JsonTable(["debug_handle", *heading], ([key, *row] for key, row in zip(data, cells, strict=True)))
    return _indexed(data, heading, cells, is_name)


def _object(data: dict[str, Any], is_name: IsName) -> JsonTable:
    cells, columns, index = data.get("data"), data.get("columns"), data.get("index")
    if isinstance(cells, list) and isinstance(index, list):
        return _indexed(index, columns if isinstance(columns, list) else [data.get("name") or "value"], cells, is_name)
    if isinstance(cells, list) and isinstance(columns, list) and _all(cells, list):
        return JsonTable(columns, cells)
    tables = [key for key, value in data.items() if isinstance(value, list) and value and _all(value, dict)]
    if len(tables) == 1:
        return JsonTable(*_records(data[tables[0]]), beside=[key for key in data if key != tables[0]])
    if data and _all(data.values(), list):
        return JsonTable(list(data), itertools.zip_longest(*data.values()))
    return _mapping(data, is_name)


def json_table(text: str, is_name: IsName) -> JsonTable:
    try:
        data = _parse(text)
    except RecursionError:
        raise BadInputError(_NOT_A_TABLE) from None
    if isinstance(data, dict):
        return _object(data, is_name)
    if _all(data, dict):
        return JsonTable(*_records(data))
    if _all(data, list):
        return JsonTable(None, data)
    raise BadInputError(_NOT_A_TABLE)
