"""Numbers as people spell them: decimal marks, thousands, signs and units.

A column is judged by the shapes of its cells, their digits blanked, since a million cells have only a few shapes.
"""

import math
import re
from collections import Counter
from typing import NamedTuple

from fromnode_graphs.schema.numbers import DecimalMark

END = "\0"
"""Ends each cell of a run: a part of a column as one text, which takes a tenth of the memory of a list."""

MARKS: tuple[DecimalMark, ...] = (".", ",")

_NO_VALUE = re.compile(r"[-\u2013\u2014]*|n/?a|none|null|[-+]?(nan|inf|infinity|∞)|#[\w/]+[!?]?", re.IGNORECASE)
_NUMBER = re.compile(
    r"'?(\(?)([-+]?) ?([$€£]?) ?([0-9](?:[0-9.,' ]*[0-9.,])?|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?"
    r" ?([%a-zA-Zµμ$€£]{0,6})(\)?)"
)
_VALID = {
    mark: re.compile(
        rf"([0-9]*|(?P<grouped>[1-9][0-9]{{0,2}}([{rest}][0-9]{{2,3}})*[{rest}][0-9]{{3}}))(\{mark}[0-9]*)?"
    )
    for mark, rest in zip(MARKS, (",' ", ".' "), strict=True)
}
_LONGEST = 400
_FULL_WIDTH = {code + 0xFEE0: code for code in b"0123456789+-.,%"}
_PLAIN = str.maketrans("\u2212\u2019\u00a0\u202f\u2009\t\n", "-'     ") | _FULL_WIDTH
# A leading zero is kept in a shape, since 0.125 cannot be a number with a thousands separator.
_LEADING_ZERO = re.compile(r"0(?<![0-9.,]0)")
_BLANK_DIGITS = str.maketrans("023456789\1", "1111111110")
_UNIT = re.compile(r"[%a-zA-Zµμ$€£]{1,6}(?=\)? *\0)")
_BARE = {mark: str.maketrans(mark, ".", f"{other}' ()$€£") for mark, other in zip(MARKS, ",.", strict=True)}


class _Spelling(NamedTuple):
    marks: tuple[DecimalMark, ...]
    """Those under which it is a number."""
    in_doubt: bool
    unit: str
    sign: int


def cells_of(run: str) -> list[str]:
    return run.split(END)[:-1]


def run_of(cells: list[str]) -> str:
    return END.join([*cells, ""])


def _spelling(text: str) -> _Spelling | None:
    match = _NUMBER.fullmatch(text.strip(" ")) if len(text) < _LONGEST else None
    if not match or bool(match[1]) != bool(match[7]):
        return None
    digits, exponent = match[4], match[5]
    marks = tuple(it for it in MARKS if (found := _VALID[it].fullmatch(digits)) and not (exponent and found["grouped"]))
    in_doubt = len(marks) == 2 and any(mark in digits for mark in MARKS)
    sign = -1 if match[1] and match[2] != "-" else 1
    return _Spelling(marks, in_doubt, match[3] + match[6], sign) if marks else None


def is_number(text: str) -> bool:
    return _spelling(text.translate(_PLAIN)) is not None


def is_word(text: str) -> bool:
    """Neither a number, nor what programs write in place of one."""
    return not _NO_VALUE.fullmatch(text.strip()) and not is_number(text)


def _shapes(run: str) -> list[str]:
    plain = run.replace("\1", "?").translate(_PLAIN)
    return cells_of(_LEADING_ZERO.sub("\1", plain).translate(_BLANK_DIGITS))


class Column:
    """What the cells of one column say of its spelling, and their values under a decimal mark."""

    def __init__(self, runs: list[str]) -> None:
        self.runs = runs
        self._spellings: dict[str, _Spelling] = {}
        self._run_shapes: list[set[str]] = []
        units: Counter[str] = Counter()
        words = 0
        for run in runs:
            shapes = Counter(_shapes(run))
            for shape, count in shapes.items():
                if spelling := self._spellings.get(shape) or _spelling(shape):
                    self._spellings[shape] = spelling
                    units[spelling.unit] += count
                elif not _NO_VALUE.fullmatch(shape.strip()):
                    words += count
            self._run_shapes.append(set(shapes) if shapes.keys() <= self._spellings.keys() else set())
        self.unit = max(units, key=lambda unit: (units[unit], not unit), default="")
        self.flaw: str | None = None
        """Why it is no column of numbers."""
        if not units:
            self.flaw = "text" if words else "without a number"
        elif units.total() < words + bool(self.unit):
            self.flaw = "mostly text"
        elif len(units.keys() - {""}) > 1:
            self.flaw = f"in mixed units ({', '.join(sorted(units.keys() - {''})[:4])})"
        self.shown_marks = {it.marks[0] for it in self._spellings.values() if len(it.marks) == 1}
        """The marks that some cell can only be read with."""
        self.in_doubt = any(it.in_doubt for it in self._spellings.values())

    @property
    def has_doubtful_point(self) -> bool:
        return any(it.in_doubt and "." in shape for shape, it in self._spellings.items())

    @property
    def looks_computed(self) -> bool:
        """Whether every number has a point and no comma, as a format such as `%.3f` leaves them."""
        return all("." in shape and "," not in shape for shape in self._spellings)

    def doubtful_cell(self) -> tuple[int, str]:
        """The place and text of the first cell with two readings, or else with a decimal comma."""
        wanted = {
            shape for shape, it in self._spellings.items() if (it.in_doubt if self.in_doubt else it.marks == (",",))
        }
        pairs = (pair for run in self.runs for pair in zip(cells_of(run), _shapes(run), strict=True))
        return next((at, cell.strip()) for at, (cell, shape) in enumerate(pairs) if shape in wanted)

    def values(self, index: int, mark: DecimalMark) -> list[float]:
        """One run. A cell that holds no number in the column's unit gives NaN."""
        run, shapes = self.runs[index], self._run_shapes[index]
        bare = run.translate(_PLAIN)
        texts = cells_of((_UNIT.sub("", bare) if self.unit else bare).translate(_BARE[mark]))

        def sign(shape: str) -> int:
            it = self._spellings.get(shape)
            return it.sign if it and mark in it.marks and it.unit == self.unit else 0

        if shapes and all(sign(shape) == 1 for shape in shapes):
            return list(map(float, texts))
        each = _shapes(run)
        signs = {shape: sign(shape) for shape in set(each)}
        return [signs[it] * float(text) if signs[it] else math.nan for text, it in zip(texts, each, strict=True)]
