"""A log's lines as its writer meant them, whatever a terminal, a chat window or a wrapper made of them."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator

_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
# Android's exception holds the runtime's last lines in one, each as [TIME FUNCTION FILE:LINE] LEVEL.
_NATIVE_ENTRY = re.compile(r" ?(?=\[\d+\s\S+\s\S+:\d+\]\s[DIEF]\s)")
_STARTS_A_RECORD = re.compile(
    r"\d\d-\d\d \d\d:|\d{4}-\d\d-\d\d|[VDIWEF] \d\d:\d\d|[VDIWEF]/\S|\[\w+\.(?:cpp|h|mm):\d+\]"
    r"|\[(?:ERROR|INFO|WARNING)\]"
    r'|Traceback \(|\s+File "|\s+at \w+\.|Caused by: |(?:Runtime|Value)Error: |java\.lang\.\w+: '
    r"|KernelCall |CALL_DELEGATE |Check failed |Missing operator|\s*$"
)
# logcat's formats, and Android Studio's.
_TAGGED = re.compile(
    r"\S+ \S+ +(?:\S+ +)?\d+ +\d+ [VDIWEF] .*?: |(?:\S+ \S+ (?:\S+ )?)?[VDIWEF]/[^:]*: |\S+ \S+ +\d+-\d+ .*? [VDIWEF]  "
)
_OURS = re.compile(r"(?i)executorch|ETLog|ReactNative|\[\w+\.(?:cpp|h):\d+\] ")
_NARROWEST, _WIDEST = 40, 400
_USUAL_WIDTHS = (80, 100, 120, 132, 160, 180, 200)


def plain(text: str) -> str:
    return re.sub("\r\r*\n?", "\n", _COLOUR.sub("", text)).replace("\xa0", " ").replace("\u202f", " ")


def with_entries_apart(text: str) -> str:
    return _NATIVE_ENTRY.sub("\n", text) if "nativeLog" in text else text


def is_anothers(line: str) -> bool:
    """Whether it is a line of logcat that neither comes from ExecuTorch nor speaks of it."""
    return bool(_TAGGED.match(line[:_WIDEST])) and not _OURS.search(line)


def _joined(lines: list[str], joint: Callable[[str, str], str | None]) -> str:
    parts = lines[:1]
    for before, line in itertools.pairwise(lines):
        between = None if _STARTS_A_RECORD.match(line) else joint(before, line)
        if between == " ":
            parts[-1], line = parts[-1].rstrip(), line.lstrip()
        parts += ["\n" if between is None else between, line]
    return "".join(parts)


def _cut_at(lines: list[str], width: int) -> str:
    # A copy from a terminal drops a space at the end of a line.
    return _joined(lines, lambda before, _: {width: "", width - 1: " "}.get(len(before)))


def _broken_between_words(lines: list[str], width: int) -> str:
    return _joined(lines, lambda before, line: " " if len(before) + len(line.split()[0]) + 1 >= width else None)


def unwrappings(text: str) -> Iterator[str]:
    """Each text that it can have been before it was wrapped, the likeliest first, and last the text itself."""
    lines = text.split("\n")
    if lengths := Counter(len(line) for line in lines[:-1] if _NARROWEST <= len(line) <= _WIDEST):
        widest, commonest = max(lengths), lengths.most_common(1)[0][0]
        likely = [it for it in {widest, commonest} if lengths[it] > 1 or it in _USUAL_WIDTHS]
        yield from (_cut_at(lines, width) for width in sorted(likely, reverse=True))
        yield _broken_between_words(lines, widest)
        yield _cut_at(lines, widest)
    yield text
