"""The formats that the installed runtime can log, out of its machine code: python -m tests.support.runtime_messages

A call of ET_LOG loads the address of its file's name and that of its format near each other.
"""

import bisect
import re
import struct
from pathlib import Path

import executorch

# x86-64: lea REGISTER, [rip + DISTANCE]. In these libraries, code and text are mapped as they lie in the file.
_LOAD_ADDRESS = re.compile(rb"[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](?=(.{4}))", re.DOTALL)
_TEXT = re.compile(rb"[ -~\n]{6,600}(?=\0)")
_NEAR = 1200
_LIBRARIES = ("extension/pybindings/_*.so", "lib/libexecutorch.so", "lib/libexecutorch_backend_xnnpack.so")
_LOADING_AND_RUNNING = re.compile(
    r"(program\w*|method\w*|tensor_parser\w*|tensor_impl|tensor_util_portable|\w+_data_map|\w+_allocator|operator_registry"
    r"|\w+_data_loader|module|XNN\w+)\.(cpp|h)"
)


def _formats_in(content):
    loads = [
        (found.start(), text[0].decode())
        for found in _LOAD_ADDRESS.finditer(content)
        if 0 < (at := found.end() + 4 + struct.unpack("<i", found[1])[0]) < len(content)
        and (text := _TEXT.match(content, at))
    ]
    files = [(at, Path(text).name) for at, text in loads if re.fullmatch(r"\S+\.(cpp|h)", text)]
    for at, text in loads:
        after = bisect.bisect(files, (at, ""))
        nearest = min(files[max(0, after - 1) : after + 1], key=lambda it: abs(it[0] - at), default=(0, ""))
        # A check's condition is an argument of its format, and reads as code.
        is_format = re.search(r"%[-.*\dlhz]*[dsuxpif]\b|^[A-Za-z!]+ \w+ \w+|^\w+ is null", text)
        if is_format and abs(nearest[0] - at) < _NEAR and _LOADING_AND_RUNNING.fullmatch(nearest[1]):
            yield text.strip(), nearest[1]


def logged_formats():
    """Each with the file that logs it."""
    paths = [path for pattern in _LIBRARIES for path in Path(executorch.__path__[0]).glob(pattern)]
    return dict(sorted(found for path in paths for found in _formats_in(path.read_bytes())))


if __name__ == "__main__":
    print(*(f"{file}: {text}" for text, file in logged_formats().items()), sep="\n")
