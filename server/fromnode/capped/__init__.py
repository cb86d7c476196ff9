"""Runs a pure function so that no input can exhaust the server: here if it is small, and else in a capped process."""

import contextlib
import io
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar, TypeVarTuple, cast

from fromnode.settings import GIB, Settings
from fromnode_graphs.allowance import Outgrown, allowance, spend
from fromnode_graphs.errors import FromnodeError, TooLargeError
from fromnode_graphs.limits import MIB

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

_MEMORY_HERE = 32 * MIB
_CALLS_HERE = 4
_PROCESSES = 2
_SECONDS = 300
_POLL_SECONDS = 0.005
# What a reader is taken to make of each byte, where it does not say.
_GROWTH = 16
# The answer comes into the server, so it gets only a part of the cap.
_ANSWER_SHARE = 1 / 8


def _is_file(argument: object) -> bool:
    return hasattr(argument, "seek")


@contextlib.contextmanager
def _descriptor(file: IO[bytes] | None) -> Iterator[int]:
    """For a child to read the file by, with no copy if it is on disk."""
    if file is None:
        yield subprocess.DEVNULL
        return
    try:
        descriptor = file.fileno()
    except io.UnsupportedOperation:
        descriptor = None
    with contextlib.ExitStack() as stack:
        if descriptor is None:
            copy = stack.enter_context(tempfile.TemporaryFile())
            file.seek(0)
            shutil.copyfileobj(file, copy)
            file, descriptor = copy, copy.fileno()
        file.flush()
        # The child shares the position, behind the back of the file's buffer.
        stack.callback(os.lseek, descriptor, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
        yield descriptor


class Capped:
    def __init__(self, gib: float = Settings.reader_gib, *, serves_others: bool = True) -> None:
        """A command has no other caller to spare, so it does in its own process whatever fits the cap."""
        self._gib = gib
        self._memory_here = _MEMORY_HERE if serves_others else int(gib * GIB)
        self._here = threading.Semaphore(_CALLS_HERE)
        self._apart = threading.Semaphore(_PROCESSES)

    def run(self, function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Returns or raises what the function does, or raises TooLargeError.

        The function stands at the top of a module that imports no torch. It may be begun here and again in a process,
        so it has no effects. Its arguments and result can be pickled; one argument may be an open file instead, which
        it gets at its start. The input is large if the `bytes` among the arguments pass 2 MiB, or once the function
        has declared 32 MiB to `fromnode_graphs.allowance.spend`.
        """
        files = [cast(IO[bytes], argument) for argument in arguments if _is_file(argument)]
        if len(files) > 1:
            raise TypeError("Only one argument can be a file.")
        with contextlib.suppress(Outgrown), self._here, allowance(self._memory_here):
            spend(_GROWTH * sum(len(argument) for argument in arguments if isinstance(argument, bytes)))
            for file in files:
                file.seek(0)
            return function(*arguments)
        with self._apart, _descriptor(files[0] if files else None) as descriptor:
            return cast(Result, self._run_apart(function, arguments, descriptor))

    def _run_apart(self, function: Callable[..., Any], arguments: tuple[Any, ...], descriptor: int) -> Any:
        # Not multiprocessing, which would run the main script of whoever calls the Python API again. The standard
        # streams are what every system lets a child inherit: one is the file, and one carries both order and answer.
        command = [sys.executable, "-P", "-m", "fromnode.capped.child", str(os.getpid()), str(int(self._gib * GIB))]
        with tempfile.TemporaryFile() as exchange:
            pickle.dump((function, [... if _is_file(argument) else argument for argument in arguments]), exchange)
            exchange.seek(0)
            with subprocess.Popen(command, stdin=descriptor, stdout=exchange) as process:
                try:
                    self._watch(process)
                finally:
                    process.kill()
            if process.returncode:
                raise FromnodeError("The process that reads large input ended, perhaps for lack of memory; try again.")
            if exchange.seek(0, os.SEEK_END) > self._gib * GIB * _ANSWER_SHARE:
                raise self._too_large()
            exchange.seek(0)
            # Written by the child itself. What was uploaded is only ever a value inside it.
            result, error = pickle.load(exchange)
        if error:
            raise self._too_large() if isinstance(error, MemoryError) else error
        return result

    def _watch(self, process: "subprocess.Popen[bytes]") -> None:
        # Only here, since a command seldom needs a process, and should start quickly.
        import psutil

        deadline = time.monotonic() + _SECONDS
        with contextlib.suppress(psutil.NoSuchProcess):
            child = psutil.Process(process.pid)
            # On Windows, a virtual environment's python is a launcher for the real one.
            while process.poll() is None:
                family = [child, *child.children()] if sys.platform == "win32" else [child]
                if sum(member.memory_info().rss for member in family) > self._gib * GIB:
                    raise self._too_large()
                if time.monotonic() > deadline:
                    raise TooLargeError(f"Reading this took over {_SECONDS} s; use a part of the model instead.")
                time.sleep(_POLL_SECONDS)
        process.wait()

    def _too_large(self) -> TooLargeError:
        return TooLargeError(
            f"This is too large to read in {self._gib:g} GiB of memory; use a part of the model, or raise --reader-gib."
        )
