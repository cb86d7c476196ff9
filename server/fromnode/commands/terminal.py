"""Writing to a terminal, and losing it."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel

    from fromnode.files import Files


def printable(text: str) -> str:
    """Text from a file must not move the cursor or change the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def json_text(document: "BaseModel", *, exclude_none: bool = True) -> str:
    """In ASCII, so that any terminal can encode it and none acts on it."""
    text = document.model_dump_json(indent=1, exclude_none=exclude_none, ensure_ascii=True)
    return text.replace("\x7f", "\\u007f")


def tell_of_other_name(files: "Files", stored_name: str) -> None:
    """A model is known by its graph, and keeps the name that it has."""
    names = sorted(it.name for it in files.parts)
    if not any(f"{stored_name}: ".startswith(f"{' and '.join(it)}: ") for it in (names, names[::-1])):
        print(printable(f"The graph of {' and '.join(names)} was already there, as {stored_name}."), file=sys.stderr)


@contextlib.contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Shows the present step on one line of standard error, if that is a terminal."""
    started = time.monotonic()

    def show(text: str) -> None:
        if sys.stderr.isatty():
            line = text and f"{printable(text)} ({time.monotonic() - started:.0f} s)"
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")


def stop_on_hangup() -> None:
    """A closed terminal then stops this process in good order, as SIGTERM does, unless it runs under nohup."""
    if sys.platform == "win32":
        return
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGHUP, lambda *_: os.kill(os.getpid(), signal.SIGTERM))
