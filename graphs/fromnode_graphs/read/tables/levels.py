"""Headings of several rows, as pandas writes them after `agg` or `pivot`, and spreadsheets for merged cells."""

import itertools
from typing import NamedTuple

from fromnode_graphs.read.tables.headings import Claim, claim_of
from fromnode_graphs.read.tables.json_rows import IsName
from fromnode_graphs.read.tables.spelling import is_word

_MOST_LEVELS = 4


class Heading(NamedTuple):
    rows: range
    cells: list[str]


def _repeats(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return len(set(filled)) < len(filled)


def _joined(*levels: list[str]) -> list[str]:
    return [" ".join(filter(None, cells)) for cells in zip(*levels, strict=True)]


def _above_index_names(rows: list[list[str]], found: int, is_name: IsName) -> Heading | None:
    """pandas names its index in a row of its own, under the levels and otherwise empty."""
    for end in range(max(2, found), min(found + _MOST_LEVELS, len(rows))):
        names, width = list(itertools.takewhile(bool, rows[end])), len(rows[end])
        if not 0 < len(names) < width or any(rows[end][len(names) :]) or any(map(is_name, names)):
            continue
        start = end
        while start and len(above := rows[start - 1]) == width and all(above[len(names) :]) and not is_name(above[0]):
            start -= 1
        is_named = not rows[start][0] or max(map(claim_of, names)) >= Claim.HANDLE
        if start <= min(found, end - 2) and is_named:
            return Heading(range(start, end + 1), names + _joined(*rows[start:end])[len(names) :])
    return None


def whole_heading(rows: list[list[str]], found: int, is_name: IsName) -> Heading:
    """The row at `found`, with those around it that tell its columns apart."""
    rows = [[cell.strip() for cell in row] for row in rows[: found + _MOST_LEVELS]]
    if heading := _above_index_names(rows, found, is_name):
        return heading
    start, end, cells = found, found + 1, rows[found]
    while start and len(above := rows[start - 1]) == len(cells) and any(above) and not above[0]:
        if not (_repeats(above) or _repeats(cells)):
            break
        # A merged cell is saved in the first of its columns.
        spread = itertools.accumulate(above[1:], lambda left, cell: cell or left, initial="")
        groups = ["" if claim_of(cell) else group for group, cell in zip(spread, cells, strict=True)]
        start, cells = start - 1, _joined(groups, cells)
    while end < len(rows) and len(below := rows[end]) == len(cells) and _repeats(cells):
        key = max(range(len(cells)), key=lambda at: claim_of(cells[at]))
        names_a_level = not cells[key] and is_word(below[key])
        if (below[key] and not names_a_level) or not any(below) or is_name(below[key]):
            break
        # An index has no heading, though the name of a level may stand in its column.
        end, cells = end + 1, _joined(cells, [cell and part for cell, part in zip(cells, below, strict=True)])
    return Heading(range(start, end), cells)
