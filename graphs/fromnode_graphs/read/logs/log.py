"""The messages of ExecuTorch's runtime, out of a log with any prefixes and any noise around them."""

import bisect
import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fromnode_graphs import limits
from fromnode_graphs.errors import TooLargeError
from fromnode_graphs.read.logs.forms import COMMON_FORMS, ERROR_NAMES, EXPORT_MARKS, OWN_FORMS
from fromnode_graphs.read.logs.lines import is_anothers, plain, unwrappings, with_entries_apart
from fromnode_graphs.read.text import decoded

_CODES = {name: code for code, name in ERROR_NAMES.items()}
_MOST_OF_A_FORM = 2000
_AROUND = 40_000
_LONGEST_LINE = 4000
_READ_WHOLE = 256 * 1024
# Of a longer log, only its end and the lines with one of these are read.
_MARKS = ("xecuTorch", "xecutorch", ".cpp:", ".h:", "KernelCall", "CALL_DELEGATE", "Missing operator", "xecution of")
_ECHO = re.compile(r"error:?\s+0x[0-9a-fA-F]{1,2}:\s")
_MOST_ECHOED = 8
_KERNEL_FILE = re.compile(r"\bop_(\w+)\.cpp:\d+")


class Message(NamedTuple):
    at: int
    form: str
    number: int | None = None
    op: str = ""
    name: str = ""
    rest: str = ""
    code: int | None = None
    second: int | None = None
    third: int | None = None


class Log(NamedTuple):
    messages: list[Message]
    """In order. Of a form that repeats without end, the first and the last."""
    traceback: str
    """The text around the last error of an export, or else around the last traceback."""

    def __bool__(self) -> bool:
        return bool(self.messages or self.traceback)


@functools.cache
def _by_first_words() -> dict[str, list[tuple[str, str, bool]]]:
    """Each form with its pattern, and whether other programs say the same."""
    found = defaultdict(list)
    for forms in (OWN_FORMS, COMMON_FORMS):
        for form, patterns in forms.items():
            for pattern in patterns:
                found[re.split(r"[(\[\\]", pattern)[0]].append((form, pattern, forms is COMMON_FORMS))
    return found


def _places(text: str, words: str) -> Iterator[int]:
    at = end = -1
    for _ in range(_MOST_OF_A_FORM):
        if (at := text.find(words, at + 1)) < 0:
            return
        yield (end := at)
    at = len(text)
    for _ in range(_MOST_OF_A_FORM):
        if (at := text.rfind(words, end + 1, at)) < 0:
            return
        yield at


def _line_around(text: str, at: int) -> tuple[int, int]:
    first, last = max(0, at - _LONGEST_LINE), at + _LONGEST_LINE
    end = text.find("\n", at, last)
    return max(first, text.rfind("\n", first, at) + 1), last if end < 0 else end


def _shortened(text: str) -> str:
    if len(text) <= _READ_WHOLE:
        return text
    head, tail = text[: (cut := _line_around(text, len(text) - _READ_WHOLE // 4)[0])], text[cut:]
    kept, reached = [], 0
    for start, end in sorted({_line_around(head, at) for mark in _MARKS for at in _places(head, mark)}):
        kept.append(head[max(start, reached) : (reached := max(reached, end))])
    return "\n".join([*filter(None, kept), tail])


def _message(form: str, found: re.Match[str], before: str) -> Message:
    parts = {name: value for name, value in found.groupdict().items() if value}
    numbers = [int(parts.pop(name)) if name in parts else None for name in ("number", "second", "third", "decimal")]
    code = int(parts.pop("code"), 16) if "code" in parts else numbers[3]
    if form == "error_code":
        code = _CODES.get(parts.pop("name", ""), code)
    elif form in ("check", "assertion") and (files := _KERNEL_FILE.findall(before[-120:])):
        parts["name"] = files[-1]
    return Message(found.start(), form, numbers[0], code=code, second=numbers[1], third=numbers[2], **parts)


def _messages(text: str) -> list[Message]:
    messages = []
    for words, forms in _by_first_words().items():
        for at in _places(text, words):
            for form, pattern, is_common in forms:
                if found := re.compile(pattern).match(text, at):
                    start, end = _line_around(text, at)
                    if not (is_common and is_anothers(text[start:end])):
                        messages.append(_message(form, found, text[start:at]))
    known = (it for it in messages if it.form != "error_code" or it.code in ERROR_NAMES)
    return sorted(known, key=lambda it: it[:2])


def _wholeness(messages: list[Message]) -> int:
    """A message that was cut, or that has run into the next line, is missed or has a field that no runtime writes."""
    return sum(
        2
        + (it.code in ERROR_NAMES)
        + it.op.endswith(("out", "Scalar"))
        + it.name.endswith("Backend")
        + (it.second is not None)
        + bool(re.search(r"Expected shape \(.*\), but received \(.*\)|capacity of \d+ elements to \d", it.rest))
        for it in messages
    )


def _without_echoes(text: str, messages: list[Message]) -> list[Message]:
    """From ExecuTorch 1.6 on, Python's exception repeats what was just logged."""
    places, echoes = [it.at for it in messages], set[int]()
    for found in _ECHO.finditer(text):
        first, end = (
            bisect.bisect(places, found.end() - 1),
            text.find(".cpp:", found.end(), found.end() + _LONGEST_LINE),
        )
        said = [it.form for it in messages[max(0, first - _MOST_ECHOED) : first]]
        for at in range(first, bisect.bisect(places, found.end() + _LONGEST_LINE if end < 0 else end))[:_MOST_ECHOED]:
            if messages[at].form not in said:
                break
            said.remove(messages[at].form)
            echoes.add(at)
    return [it for at, it in enumerate(messages) if at not in echoes]


def _bare_code(text: str) -> list[Message]:
    """Of a text that is nothing but a code or its name."""
    word = text.strip() if len(text) < 100 else ""
    number = re.fullmatch(r"(0[xX][0-9a-fA-F]{1,2})|[0-9]{1,2}", word)
    code = int(word, 16 if number[1] else 10) if number else _CODES.get(word)
    return [Message(0, "error_code", code=code)] if code in ERROR_NAMES else []


def read_log(content: bytes) -> Log:
    if len(content) > limits.LOG_BYTES:
        raise TooLargeError(f"The log is over {limits.LOG_BYTES // limits.MIB} MiB; give the part around the error.")
    text = plain(decoded(content))
    read = _shortened(text)
    # Nothing says how a log was wrapped, so the way that leaves most messages whole is taken.
    readings = ((it, _messages(it)) for it in map(with_entries_apart, dict.fromkeys(unwrappings(read))))
    messages = _without_echoes(*max(readings, key=lambda it: _wholeness(it[1]))) or _bare_code(read)
    at = max(map(text.rfind, EXPORT_MARKS))
    at = text.rfind("Traceback (most recent call last)") if at < 0 else at
    return Log(messages, "" if at < 0 else text[max(0, at - _AROUND) : at + _AROUND])
