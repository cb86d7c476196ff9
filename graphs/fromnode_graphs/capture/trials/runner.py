"""Calls a function in a process of its own, with limits on time and memory. This module imports no torch."""

import contextlib
import importlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil

from fromnode_graphs.capture.trials.limited import CAN_FORK, LOG, RESULT, limited
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.scratch import ScratchFolder

ORDER = "order"
SECONDS = 30.0
_LONGEST_LOG = 16_000
_SHARE_OF_FREE_MEMORY = 0.8


class Limits(NamedTuple):
    seconds: float = SECONDS
    gib: float | None = None
    """None for most of what is free."""

    @property
    def memory(self) -> int:
        return int(self.gib * 2**30 if self.gib else psutil.virtual_memory().available * _SHARE_OF_FREE_MEMORY)


class Outcome(NamedTuple):
    value: Any
    error: str | None
    """The exception that the function raised."""
    ending: str | None
    """What ended the process before that: a limit, or a signal."""
    log: str


@dataclass(frozen=True)
class InTheTrial:
    """Stands for a function that this process must not import, since that would load the runtime."""

    module: str
    name: str

    def __call__(self, *arguments: object) -> Any:
        return getattr(importlib.import_module(f"{__package__}.{self.module}"), self.name)(*arguments)


class Runner:
    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()
        self._host: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        self._folder = self._stack.enter_context(ScratchFolder())
        return self

    def __exit__(self, *_: object) -> None:
        if host := self._host:
            with contextlib.suppress(OSError), host:
                host.terminate()
        self._stack.close()

    def start(self) -> "subprocess.Popen[str]":
        """Loading torch takes seconds, which an early call lets pass beside other work."""
        if not self._host:
            with (self._folder / LOG).open("wb") as log:
                command = [sys.executable, "-P", "-m", f"{__package__}.host"]
                self._host = subprocess.Popen(command, stdin=-1, stdout=-1, stderr=log, text=True)
        return self._host

    def run(self, seconds: float, memory: int, function: Callable[..., Any], *arguments: Any) -> Outcome:
        host = self.start()
        assert host.stdin and host.stdout
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            folder = Path(name)
            (folder / ORDER).write_bytes(pickle.dumps((function, arguments)))
            with contextlib.suppress(OSError):
                print(json.dumps([name, seconds, memory, os.getpid()]), file=host.stdin, flush=True)
            if not (reply := host.stdout.readline()):
                last_words = _end_of(self._folder / LOG).strip().rpartition("\n")[2][:200]
                raise FromnodeError(f"ExecuTorch's runtime does not start here ({last_words or 'its process ended'})")
            return _outcome(folder, json.loads(reply))

    def run_in_a_copy(self, seconds: float, memory: int, work: Callable[[], Any]) -> Outcome:
        """For work that needs this process's own objects. Where it cannot be forked, that has no limits."""
        if not CAN_FORK:
            try:
                return Outcome(work(), None, None, "")
            except Exception as error:  # noqa: BLE001 - lowering can raise anything.
                return Outcome(None, f"{type(error).__name__}: {error}", None, "")
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            return _outcome(Path(name), limited(Path(name), work, seconds, memory, psutil.Process()))


def _outcome(folder: Path, ending: str | None) -> Outcome:
    if not ending and not (folder / RESULT).exists():
        ending = "the code 0"
    value, error = (None, None) if ending else pickle.loads((folder / RESULT).read_bytes())
    return Outcome(value, error, ending, _end_of(folder / LOG))


def _end_of(log: Path) -> str:
    with contextlib.suppress(OSError), log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LONGEST_LOG))
        return file.read().decode(errors="replace")
    return ""
