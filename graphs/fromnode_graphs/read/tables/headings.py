"""Which row of a table is its heading, and what a heading says of its column."""

import re
from collections import Counter
from enum import IntEnum

from fromnode_graphs.read.tables.json_rows import IsName
from fromnode_graphs.read.tables.spelling import is_number, is_word


class Claim(IntEnum):
    """How plainly a heading says that its column is the key."""

    NONE = 0
    NAME = 1
    HANDLE = 2
    NODE = 3


_CLAIMS = {
    Claim.NODE: re.compile(r"((fx|edge|exported|graph|aten) ?)?nodes?( ?(names?|ids?))?|stack traces"),
    Claim.HANDLE: re.compile(r"(\w+ )?(debug ?)?handles?( ?ids?)?"),
    Claim.NAME: re.compile(r"name"),
}
_LABEL = re.compile(r"(op|operator|operation|layer|kernel|event|module)s?( ?name)?")
_IDENTIFIER = re.compile(
    r"unnamed: \d+|id|index|idx|#|№|(s |row |line |serial )?(no|nr)|row( number)?|rank|.*\bidentifier"
)
_LONGEST = 60


def _words(heading: str) -> str:
    return re.sub(r"[\s_.-]+", " ", heading[:_LONGEST].lower()).removeprefix("#").strip() or heading.strip()


def claim_of(heading: str) -> Claim:
    words = _words(heading)
    return next((claim for claim, pattern in _CLAIMS.items() if pattern.fullmatch(words)), Claim.NONE)


def may_hold_handles(heading: str) -> bool:
    return bool(re.search(r"(\b|debug)handles?(\b|id)", _words(heading)))


def may_hold_kinds(heading: str) -> bool:
    return bool(re.search(r"\b(op|operator|operation|kernel|target|function|kind|type)s?\b", _words(heading)))


def is_identifier(heading: str) -> bool:
    return bool(claim_of(heading) or _IDENTIFIER.fullmatch(_words(heading)))


def is_shape(heading: str) -> bool:
    """Its cells, such as `3,4` or `3,224,224`, only look like numbers."""
    return bool(re.fullmatch(r"(\w+ )?shapes?", _words(heading)))


def usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=widths.__getitem__, default=1)


def find_heading(rows: list[list[str]], is_name: IsName) -> int | None:
    """Of the rows above the first figure, the one that names the key, or else the last that is all words."""
    least = min(2, usual_width(rows) - 1)
    best: tuple[int, list[str], int | None] = (0, [], None)
    for at, row in enumerate(rows):
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(row) < 2 or not cells:
            continue
        claim = max(map(claim_of, cells))
        named, counted = any(map(is_name, cells)), any(map(is_number, cells))
        if named and counted and (best[2] is not None or claim < Claim.HANDLE):
            break
        if len(cells) < least:
            continue
        if claim >= Claim.HANDLE:
            rank = 4
        elif claim or any(_LABEL.fullmatch(_words(cell)) for cell in cells):
            rank = 1 if counted else 3
        else:
            # A row of units has gaps, and so is less like a heading than a full row.
            rank = (2 if len(cells) >= len(row) - (len(row) > 2) else 1) if all(map(is_word, cells)) else 0
        # A row that names a node may be one whose figure is a word, and a heading may be repeated.
        if rank and cells != best[1] and (rank > best[0] or (rank == best[0] and not named and not counted)):
            best = (rank, cells, at)
    return best[2]
