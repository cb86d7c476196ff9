"""The messages of ExecuTorch's runtime, out of a log with any prefixes and any noise around them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fromnode_graphs import limits
from fromnode_graphs.errors import TooLargeError
from fromnode_graphs.read.text import decoded

_OP = r"(?P<op>\w+::\w+(?:\.\w+)?)"
_CODE = r"0x:?(?P<code>[0-9a-fA-F]{1,2})\b"
# From 1.6 on, Python's exception repeats the log's lines with "; " between them.
_IN_LINE = r"(?:(?!; )[^\n])"
# Each starts with plain words, which are searched for first: that is ten times as fast.
_FORMS = {
    "kernel_failed": rf"KernelCall failed at instruction \d+:(?P<number>\d{{1,9}}) in operator {_OP}\.?(?:: {_CODE})?",
    "delegate_failed": rf"CALL_DELEGATE execute failed at instruction (?P<number>\d{{1,9}})(?:: {_CODE})?",
    "missing_operator": rf"Missing operator: \[(?P<number>\d{{1,9}})\] {_OP}",
    "kernel_not_found": rf"kernel '{_OP}\.?' not found",
    "missing_backend": r"Backend (?P<name>\w+) is not registered",
    "backend_init": rf"Init failed for backend (?P<name>\w+)(?:: {_CODE})?",
    "node_refused": r"Failed to create (?P<name>[\w ]{1,60}?) node (?P<number>\d{1,9}) with code: (?P<rest>\w+)",
    "input_size": r"Error resizing tensor at input (?P<number>\d{1,9})",
    "input_size_of_old": r"Error setting input (?P<number>\d{1,9})",
    "input_dtype": r"Input (?P<number>\d{1,9}) has unexpected scalar type: "
    r"expected (?P<name>\w+) but was (?P<rest>\w+)",
    "input_dtype_in_python": r"Input (?P<number>\d{1,9}) of method '[\w.]{1,200}' has dtype (?P<rest>\w+) but"
    r"(?: the method expects (?P<name>\w+))?",
    "tensor_refused": r"Failed to define tensor \d+ with code: (?P<rest>\w+)",
    "resize": rf'Attempted to resize a (?P<rest>(?:static|bounded) tensor(?:(?!"){_IN_LINE}){{0,200}})',
    "dim_orders": r"input tensors have different dim orders",
    "unhandled_dtype": r"Unhandled dtype (?P<name>\w+) for (?P<rest>[\w:.]+)",
    "check": rf"Check failed (?P<rest>\({_IN_LINE}{{0,300}})",
    "method": r" method '(?P<name>[\w.]{1,200})' (?:failed|has dtype)",
    "error_code": rf"rror:? (?:code:? )?{_CODE}",
}
_PATTERNS = {form: (re.split(r"[(\\]|:\?", pattern)[0], re.compile(pattern)) for form, pattern in _FORMS.items()}
_MOST_OF_A_FORM = 2000
_AROUND = 40_000
EXPORT_MARKS = (
    *("is not in Core ATen opset", "is not Aten Canonical", "Missing out variants", "mismatched dtypes"),
    *("was not decomposed or delegated", "data-dependent expression", "Constraints violated", "Original traceback"),
)

ERROR_NAMES = {
    0x01: "Internal",
    0x02: "InvalidState",
    0x03: "EndOfMethod",
    0x04: "AlreadyLoaded",
    0x10: "NotSupported",
    0x11: "NotImplemented",
    0x12: "InvalidArgument",
    0x13: "InvalidType",
    0x14: "OperatorMissing",
    0x15: "RegistrationExceedingMaxKernels",
    0x16: "RegistrationAlreadyRegistered",
    0x20: "NotFound",
    0x21: "MemoryAllocationFailed",
    0x22: "AccessFailed",
    0x23: "InvalidProgram",
    0x24: "InvalidExternalData",
    0x25: "OutOfResources",
    0x30: "DelegateInvalidCompatibility",
    0x31: "DelegateMemoryAllocationFailed",
    0x32: "DelegateInvalidHandle",
}


class Message(NamedTuple):
    at: int
    form: str
    number: int | None = None
    op: str = ""
    name: str = ""
    rest: str = ""
    code: int | None = None


class Log(NamedTuple):
    messages: list[Message]
    """In order. Of a form that repeats without end, the first and the last."""
    traceback: str
    """The text around the last error of an export, or else around the last traceback."""

    def __bool__(self) -> bool:
        return bool(self.messages or self.traceback)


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


def _message(form: str, found: re.Match[str]) -> Message:
    parts = {name: value for name, value in found.groupdict().items() if value}
    number = int(parts.pop("number")) if "number" in parts else None
    code = int(parts.pop("code"), 16) if "code" in parts else None
    return Message(found.start(), form, number, code=code, **parts)


def read_log(content: bytes) -> Log:
    if len(content) > limits.LOG_BYTES:
        raise TooLargeError(f"The log is over {limits.LOG_BYTES // limits.MIB} MiB; give the part around the error.")
    # A terminal or a chat window gives a log its own line ends and spaces.
    text = re.sub("\r\r*\n?", "\n", decoded(content)).replace("\xa0", " ")
    messages = [
        _message(form, found)
        for form, (words, pattern) in _PATTERNS.items()
        for at in _places(text, words)
        if (found := pattern.match(text, at))
    ]
    at = max(map(text.rfind, EXPORT_MARKS))
    at = text.rfind("Traceback (most recent call last)") if at < 0 else at
    return Log(sorted(messages), "" if at < 0 else text[max(0, at - _AROUND) : at + _AROUND])
