"""Runs jobs in a warm worker, and holds each to its limits."""

import contextlib
import gzip
import io
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from fromnode.errors import StorageError
from fromnode.jobs.scratch import ScratchFolder
from fromnode.settings import GIB, Settings
from fromnode_graphs.errors import LoweringError

_POLL_SECONDS = 0.1

# Linux ends a worker when the thread that started it ends, so one lasting thread starts them all.
_starter = ThreadPoolExecutor(1, "worker-starter")


class KilledError(LoweringError):
    """Something outside ended the worker, so the job itself may be sound."""


class StoppedError(Exception):
    """The caller asked for the job to stop."""


def _write_program(path: Path, program: bytes) -> None:
    """A gzipped one is inflated piece by piece, so that the server never holds it whole."""
    source = io.BytesIO(program)
    with path.open("wb") as file:
        shutil.copyfileobj(gzip.GzipFile(fileobj=source) if program.startswith(b"\x1f\x8b") else source, file)


class Runner:
    """One warm parent, which runs one job at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None

    def warm_up(self) -> "subprocess.Popen[bytes]":
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = _starter.submit(self._spawn).result()
        return self._process

    @staticmethod
    def _spawn() -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "fromnode.jobs.warm"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("FROMNODE_WORKER_LOG") else subprocess.DEVNULL,
            bufsize=0,
            process_group=0,
            # Thread pools do not survive a fork, and tracing has no use for them.
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
        )

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with process, contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    def run(
        self, job: dict[str, str], program: bytes, on_step: Callable[[str], None], should_stop: Callable[[], bool]
    ) -> bytes:
        """The job's document, gzipped. Raises LoweringError, StorageError or StoppedError."""
        try:
            with ScratchFolder() as folder:
                _write_program(folder / "input", program)
                self._follow(job | {"folder": str(folder)}, on_step, should_stop)
                return (folder / "output").read_bytes()
        except StorageError:
            # The job is still running, and its events would be taken for the next one's.
            self.close()
            raise
        except OSError as error:
            self.close()
            raise StorageError(
                f"The worker could not be given its job ({error.strerror}); free some space, then retry."
            ) from None

    def _follow(self, job: dict[str, str], on_step: Callable[[str], None], should_stop: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._settings.worker_seconds
        what = "stage" if "stage" in job else "measurement"
        child: psutil.Process | None = None
        failure: Exception | None = None
        status = -signal.SIGKILL.value
        for event in self._events(job):
            if "step" in event:
                on_step(event["step"])
            elif "pid" in event:
                with contextlib.suppress(psutil.Error):
                    child = psutil.Process(event["pid"])
            elif "error" in event:
                failure = failure or LoweringError(event["error"])
            elif "exit" in event:
                status = event["exit"]
                break
            if not failure and (
                failure := StoppedError() if should_stop() else self._past_limit(what, child, deadline)
            ):
                if child is None:
                    self.close()
                    break
                with contextlib.suppress(psutil.Error):
                    for process in [*child.children(recursive=True), child]:
                        process.kill()
        if failure:
            raise failure
        if status == -signal.SIGKILL:
            raise KilledError(f"The worker was killed, perhaps for lack of memory; retry this {what}.")
        if status:
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise LoweringError(f"The worker crashed inside torch ({cause}); retry, or export the model another way.")

    def _events(self, job: dict[str, str]) -> Iterator[dict[str, Any]]:
        """The worker's events, with an empty one at each quiet interval, until the worker dies."""
        process = self.warm_up()
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps(job).encode() + b"\n")
        while True:
            if select.select([process.stdout], [], [], _POLL_SECONDS)[0]:
                if not (line := process.stdout.readline()).endswith(b"\n"):
                    break
                yield json.loads(line)
            elif process.poll() is None:
                yield {}
            else:
                break
        self.close()

    def _past_limit(self, what: str, child: psutil.Process | None, deadline: float) -> LoweringError | None:
        settings = self._settings
        if time.monotonic() > deadline:
            return LoweringError(
                f"This {what} took over {settings.worker_seconds:g} s; raise --worker-seconds and retry."
            )
        with contextlib.suppress(psutil.Error):
            if child and child.memory_info().rss > settings.worker_gib * GIB:
                return LoweringError(
                    f"This {what} needed over {settings.worker_gib:g} GiB; raise --worker-gib and retry."
                )
        return None
