"""Findings and figures in words."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PureWindowsPath

from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.document import Span
from fromnode_graphs.schema.graph import SourceLine, Value
from fromnode_graphs.schema.trials import EXACT_DB

OR_BELOW = "in or below this call; fromnode run finds the exact expression"
_MOST_LINES = 5
_MOST_LISTED = 4


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size: int) -> str:
    """As the page writes it."""
    power = next((it for it in range(3) if round(size / 1024**it, 1) < 1024), 3)
    return f"{size / 1024**power:,.1f}".removesuffix(".0") + " " + ("B", "KiB", "MiB", "GiB")[power]


def ms_text(ms: float) -> str:
    digits = 0 if ms >= 100 else 1 if ms >= 10 else 2 if ms >= 1 else 6 if 0 < ms < 0.001 else 3
    return f"{ms:,.{digits}f} ms"


def decibel_text(value: float | None) -> str:
    return (
        "-" if value is None else "exact" if value >= EXACT_DB else "NaN" if value <= -EXACT_DB else f"{value:.1f} dB"
    )


def listed(words: Sequence[str]) -> str:
    shown = [*words[:_MOST_LISTED], *([f"{len(words) - _MOST_LISTED} more"] if words[_MOST_LISTED:] else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def value_text(value: Value) -> str:
    if value.shape is None:
        return value.dtype
    order = f" in the dim order {value.dim_order}" if value.dim_order else ""
    return f"{value.dtype}[{', '.join(value.shape)}]{' at most' * bool(value.bounded)}{order}"


def place_text(line: Span) -> str:
    return f"{PureWindowsPath(line.file).name}:{line.line}"


def whole_files_text(holder: str, files: Iterable[str]) -> str:
    return f"{holder} holds these files whole, with their comments and any secrets: {', '.join(sorted(files))}."


def _width(text: str) -> int:
    """In the cells of a terminal."""
    return sum(0 if unicodedata.combining(it) else 1 + (unicodedata.east_asian_width(it) in "WF") for it in text)


def underlined(line: Span, margin: str = "    ") -> Iterator[str]:
    """As in Python's tracebacks. Of an expression that goes on below, only the first line is at hand."""
    if not line.code:
        return
    yield margin + line.code
    if line.column is not None and line.end_column is not None:
        start, end = (max(0, at - (line.indent or 0)) for at in (line.column, line.end_column))
        goes_on = "" if line.end_line == line.line else f" and on to line {line.end_line}"
        marked = line.code[start : None if goes_on else end]
        if goes_on or marked not in ("", line.code):
            yield margin + " " * _width(line.code[:start]) + "^" * _width(marked) + goes_on


def source_lines(line: SourceLine, *, says_how: bool) -> Iterator[str]:
    below = OR_BELOW if says_how else OR_BELOW.partition(";")[0]
    remarks = [f", in {line.module}" * bool(line.module), f" ({below})" * bool(line.or_below)]
    yield f"  {line.file}:{line.line}{''.join(remarks)}"
    yield from underlined(line)
    if line.caller:
        yield f"  from your {line.caller.file}:{line.caller.line}"
        yield from underlined(line.caller)


def finding_lines(finding: Finding, lead: str = "") -> list[str]:
    lines = [lead + finding.text]
    shown = finding.lines[:_MOST_LINES]
    for line, following in itertools.zip_longest(shown, shown[1:]):
        # Lines that one frame of the user's leads to name it once, after the last of them.
        once = {"caller": None} if following and following.caller == line.caller else {}
        lines += source_lines(line.model_copy(update=once), says_how=not following)
    if finding.lines[_MOST_LINES:]:
        lines.append(f"  and {counted(len(finding.lines) - _MOST_LINES, 'more line')}")
    return lines + ([f"  Try: {finding.advice}"] if finding.advice else [])
