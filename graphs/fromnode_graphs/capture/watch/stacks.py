"""The user's own frames, out of a stack that runs through torch."""

import itertools
import linecache
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

import torch

from fromnode_graphs.builder import Site, is_internal
from fromnode_graphs.schema.graph import Frame
from fromnode_graphs.sources.paths import in_package

Positions = tuple[int | None, int | None, int | None, int | None]

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_INSTALLED = re.compile(r"(?:site|dist)-packages[/\\](sympy[/\\]|executorch[/\\]backends[/\\]|click[/\\])?")
OWN_FOLDERS = tuple(str(Path(__file__).parents[2]) + end for end in "/\\")


def is_users(file: str) -> bool:
    if installed := _INSTALLED.search(file):
        return not installed[1] and not is_internal(file) and not file.startswith(OWN_FOLDERS)
    return not file.startswith(("<frozen", "<string>", _STANDARD_LIBRARY, *OWN_FOLDERS)) and not is_internal(file)


def _characters(text: str, offset: int) -> int:
    """Python counts columns in bytes of UTF-8."""
    return len(text.encode(errors="replace")[:offset].decode(errors="ignore"))


def site_of(file: str, function: str, positions: Positions) -> Site:
    line, end_line, column, end_column = positions
    text, internal = linecache.getline(file, line or 0), is_internal(file)
    library, indent = (bool(in_package(file)) and not internal) or None, len(text) - len(text.lstrip())
    site = Site(file, line or 0, function, text.strip(), internal, library, indent=indent)
    if not text or end_line is None or column is None or end_column is None:
        return site
    return site._replace(
        column=_characters(text, column),
        end_line=end_line,
        end_column=_characters(linecache.getline(file, end_line), end_column),
    )


def users_frames(stack: Iterable[traceback.FrameSummary]) -> list[Frame]:
    frames = list(stack)
    # Whatever started fromnode's runner is not a part of the script.
    runner = max(
        (at for at, it in enumerate(frames) if it.name == "_execute" and it.filename.startswith(OWN_FOLDERS)), default=0
    )
    return [
        Frame(**site_of(it.filename, it.name, (it.lineno, it.end_lineno, it.colno, it.end_colno))._asdict())
        for it in frames[runner:]
        if is_users(it.filename)
    ]


def positions_of(frame: FrameType) -> Positions:
    return next(itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))


def _summary(frame: FrameType) -> traceback.FrameSummary:
    """`traceback.extract_stack` leaves out the columns."""
    code, (line, end_line, column, end_column) = frame.f_code, positions_of(frame)
    return traceback.FrameSummary(
        code.co_filename, line, code.co_name, end_lineno=end_line, colno=column, end_colno=end_column
    )


def present_frames() -> list[Frame]:
    """A strict export never runs the model's code, and keeps its own stack of what it reads."""
    running = [_summary(frame) for frame, _ in traceback.walk_stack(sys._getframe())]
    return users_frames([*reversed(running), *torch._guards.TracingContext.extract_stack()])


def layer_at_work() -> str | None:
    """The class of torch's own layer that is running, if no code of the user's runs inside it."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if is_users(frame.f_code.co_filename):
            break
        if frame.f_code.co_name == "forward" and frame.f_globals.get("__name__", "").startswith("torch.nn.modules."):
            return f"nn.{frame.f_code.co_qualname.partition('.')[0]}"
    return None
