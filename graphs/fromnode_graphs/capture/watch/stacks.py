"""The user's own frames, out of a stack that runs through torch."""

import re
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

import torch

from fromnode_graphs.builder import is_internal
from fromnode_graphs.schema.graph import Frame

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_INSTALLED = re.compile(r"(?:site|dist)-packages[/\\](sympy[/\\]|executorch[/\\]backends[/\\]|click[/\\])?")
OWN_FOLDERS = tuple(str(Path(__file__).parents[2]) + end for end in "/\\")


def _is_users(file: str) -> bool:
    if installed := _INSTALLED.search(file):
        return not installed[1] and not is_internal(file) and not file.startswith(OWN_FOLDERS)
    return not file.startswith(("<frozen", "<string>", _STANDARD_LIBRARY, *OWN_FOLDERS)) and not is_internal(file)


def users_frames(stack: Iterable[traceback.FrameSummary]) -> list[Frame]:
    frames = list(stack)
    # Whatever started fromnode's runner is not a part of the script.
    runner = max(
        (at for at, it in enumerate(frames) if it.name == "_execute" and it.filename.startswith(OWN_FOLDERS)), default=0
    )
    return [
        Frame(file=it.filename, line=it.lineno or 0, function=it.name, code=(it.line or "").strip(), internal=False)
        for it in frames[runner:]
        if _is_users(it.filename)
    ]


def present_frames() -> list[Frame]:
    """A strict export never runs the model's code, and keeps its own stack of what it reads."""
    return users_frames([*traceback.extract_stack(), *torch._guards.TracingContext.extract_stack()])
