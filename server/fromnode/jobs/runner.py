"""Runs jobs in a warm worker, and holds each to its limits."""

import contextlib
import gzip
import io
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

from fromnode.errors import StorageError
from fromnode.jobs.worker_process import KILLED, WorkerProcess, kill_with_children
from fromnode.settings import GIB, Settings
from fromnode_graphs.errors import LoweringError
from fromnode_graphs.scratch import ScratchFolder


class UnfinishedError(LoweringError):
    """The worker, or a limit on it, ended the job. That says nothing of the model."""


class KilledError(UnfinishedError):
    """Something outside ended the worker, so the job itself may be sound."""


class StoppedError(Exception):
    """The caller asked for the job to stop."""


def _write_program(path: Path, program: bytes) -> None:
    """A gzipped one is inflated piece by piece, so that the server never holds it whole."""
    source = io.BytesIO(program)
    with path.open("wb") as file:
        shutil.copyfileobj(gzip.GzipFile(fileobj=source) if program.startswith(b"\x1f\x8b") else source, file)


class Runner:
    """One warm worker, which runs one job at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._worker: WorkerProcess | None = None

    def warm_up(self) -> "subprocess.Popen[bytes]":
        return self._warm_worker().popen

    def _warm_worker(self) -> WorkerProcess:
        if self._worker is None or self._worker.popen.poll() is not None:
            self.close()
            self._worker = WorkerProcess()
        return self._worker

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker is not None:
            worker.close()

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
        status = KILLED
        for event in self._events(job):
            if "step" in event:
                on_step(event["step"])
            elif "pid" in event:
                with contextlib.suppress(psutil.Error):
                    child = psutil.Process(event["pid"])
            elif "error" in event:
                failure = failure or (LoweringError if event.get("is_verdict") else UnfinishedError)(event["error"])
            elif "exit" in event:
                status = event["exit"]
                break
            if not failure and (
                failure := StoppedError() if should_stop() else self._past_limit(what, child, deadline)
            ):
                if child is None:
                    self.close()
                    break
                kill_with_children(child)
        if failure:
            raise failure
        if status == KILLED:
            raise KilledError(f"The worker was killed, perhaps for lack of memory; retry this {what}.")
        if status:
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise UnfinishedError(f"The worker crashed inside torch ({cause}); retry, or export the model another way.")

    def _events(self, job: dict[str, str]) -> Iterator[dict[str, Any]]:
        yield from self._warm_worker().events(job)
        self.close()

    def _past_limit(self, what: str, child: psutil.Process | None, deadline: float) -> UnfinishedError | None:
        settings = self._settings
        if time.monotonic() > deadline:
            return UnfinishedError(
                f"This {what} took over {settings.worker_seconds:g} s; raise --worker-seconds and retry."
            )
        with contextlib.suppress(psutil.Error):
            if child and child.memory_info().rss > settings.worker_gib * GIB:
                return UnfinishedError(
                    f"This {what} needed over {settings.worker_gib:g} GiB; raise --worker-gib and retry."
                )
        return None
