"""The files that fromnode writes for the user: each whole or not at all, and never over a file of another kind."""

import contextlib
import os
import shutil
import uuid
from pathlib import Path
from typing import Literal

from fromnode.errors import StorageError
from fromnode_graphs.errors import BadInputError

Kind = Literal["recording", "page", "trace", "list of stacks", "list of remedies"]

MODEL_ENDINGS = (".pte", ".ptd", ".pt2", ".pt", ".pth", ".etrecord", ".etdump", ".etdp", ".safetensors", ".onnx")


def kind_for(path: Path) -> Kind:
    """Of a recording that is saved under this name."""
    return "page" if path.suffix == ".html" else "recording"


def holds_other_data(path: Path, kind: Kind) -> bool:
    """Whether there is a file with something in it that fromnode did not write as that kind."""
    try:
        if not path.is_file():
            return path.is_dir()
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError:
        return True
    is_own = {
        # The name of a zip's first entry, which a recording that was cut off has too.
        "recording": head.startswith(b"PK") and head[30:].startswith(b"fromnode/stages.json"),
        "page": head.startswith(b"<!doctype html>") and b"<title>fromnode</title>" in head,
        "list of stacks": head.startswith(b"fromnode: "),
        "list of remedies": head.startswith(b'"""Written by fromnode tune.'),
        "trace": head.startswith(b'{"traceEvents": [{"ph": "M", "name": "process_name", "pid": 1, "args"'),
    }
    return bool(head) and not is_own[kind]


def check_output(path: Path, kind: Kind, flag_name: str = "-o") -> None:
    """For a command, before it does its work."""
    if path.suffix.lower() in MODEL_ENDINGS:
        raise BadInputError(
            f"{flag_name} is for what fromnode writes, and {path.name!r} ends like a model's file; pass another name."
        )
    if path.is_dir() or not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
        raise BadInputError(
            f"Cannot write {str(path)!r}; pass the path of a file in an existing folder with {flag_name}."
        )
    _check_kind(path, kind, f"pass another path with {flag_name}")


def _check_kind(path: Path, kind: Kind, advice: str) -> None:
    if holds_other_data(path, kind):
        raise BadInputError(f"{str(path)!r} exists and is not a {kind} that fromnode wrote; {advice}.")


def write_output(path: Path, content: bytes, kind: Kind) -> None:
    _check_kind(path, kind, "choose another name")
    target = path.resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if path.exists() and not path.is_file():
            # Such as /dev/stdout.
            path.write_bytes(content)
            return
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise StorageError(
            f"Cannot write {str(path)!r} ({error.strerror}); free some space, or choose another path."
        ) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
