"""Findings and figures in words."""

from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath

from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.graph import Frame, SourceLine, Value

_MOST_LINES = 5
_MOST_LISTED = 4


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size: int) -> str:
    """As the page writes it."""
    power = min(3, (max(1, size).bit_length() - 1) // 10)
    return f"{size / 1024**power:,.1f}".removesuffix(".0") + " " + ("B", "KiB", "MiB", "GiB")[power]


def ms_text(ms: float) -> str:
    return f"{ms:,.{0 if ms >= 100 else 1 if ms >= 10 else 2 if ms >= 1 else 3}f} ms"


def listed(words: Sequence[str]) -> str:
    shown = [*words[:_MOST_LISTED], *([f"{len(words) - _MOST_LISTED} more"] if words[_MOST_LISTED:] else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def value_text(value: Value) -> str:
    if value.shape is None:
        return value.dtype
    order = f" in the dim order {value.dim_order}" if value.dim_order else ""
    return f"{value.dtype}[{', '.join(value.shape)}]{' at most' * bool(value.bounded)}{order}"


def place_text(line: Frame | SourceLine) -> str:
    return f"{PureWindowsPath(line.file).name}:{line.line}"


def whole_files_text(holder: str, files: Iterable[str]) -> str:
    return f"{holder} holds these files whole, with their comments and any secrets: {', '.join(sorted(files))}."


def finding_lines(finding: Finding, lead: str = "") -> list[str]:
    lines = [lead + finding.text]
    for line in finding.lines[:_MOST_LINES]:
        lines += [f"  {line.file}:{line.line}", *([f"    {line.code}"] if line.code else [])]
    if finding.lines[_MOST_LINES:]:
        lines.append(f"  and {counted(len(finding.lines) - _MOST_LINES, 'more line')}")
    return lines + ([f"  Try: {finding.advice}"] if finding.advice else [])
