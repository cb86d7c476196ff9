"""Keeps what a command writes off the user's own files."""

import itertools
from pathlib import Path

from fromnode_graphs.errors import BadInputError

MODEL_ENDINGS = (".pte", ".ptd", ".pt2", ".pt", ".pth", ".etrecord", ".etdump", ".etdp", ".safetensors", ".onnx")


def check_ending(output: Path, flag_name: str = "-o") -> None:
    if output.suffix.lower() in MODEL_ENDINGS:
        raise BadInputError(
            f"{flag_name} is for what fromnode writes, and {output.name!r} ends like a model's file; pass another name."
        )


def holds_other_data(path: Path) -> bool:
    """Whether there is a file with something in it other than a recording, or the page of one."""
    try:
        if not path.is_file():
            return path.is_dir()
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError:
        return True
    # The name of a zip's first entry, which a recording that was cut off has too.
    is_recording = head.startswith(b"PK") and head[30:].startswith(b"fromnode/stages.json")
    return bool(head) and not is_recording and b"<title>fromnode</title>" not in head


def free_name(path: Path) -> Path:
    ending = ".html" if path.suffix == ".html" else ".fromnode"
    names = (path.with_name(f"{path.stem}-{number}{ending}") for number in itertools.count(2))
    return next(name for name in names if not name.exists())
