"""Starts a worker, hears it and ends it, in ways that every platform has."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil

KILLED = -9
_POLL_SECONDS = 0.1

# Linux ends a worker when the thread that started it ends, so one lasting thread starts them all.
_starter = ThreadPoolExecutor(1, "worker-starter")


def forks() -> bool:
    return sys.platform == "linux" and not os.environ.get("FROMNODE_NO_FORK")


def kill_with_children(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()


class WorkerProcess:
    def __init__(self) -> None:
        self.forks = forks()
        self.popen: subprocess.Popen[bytes] = _starter.submit(self._spawn).result()
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # Windows cannot wait for a pipe with a timeout.
        threading.Thread(target=self._listen, name="worker-events", daemon=True).start()

    def _spawn(self) -> "subprocess.Popen[bytes]":
        # A group of its own keeps Ctrl-C from it, which is the server's to act on.
        group: dict[str, Any]
        if sys.platform == "win32":
            group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        else:
            group = {"process_group": 0}
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "fromnode.jobs.warm", *([] if self.forks else [str(os.getpid())])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("FROMNODE_WORKER_LOG") else subprocess.DEVNULL,
            bufsize=0,
            # Thread pools do not survive a fork, and tracing has no use for them.
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
            **group,
        )

    def _listen(self) -> None:
        assert self.popen.stdout
        with self.popen.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

    def events(self, job: dict[str, str]) -> Iterator[dict[str, Any]]:
        """Gives it a job. Then its events, with an empty one at each quiet interval, until it has ended."""
        assert self.popen.stdin
        # Windows reports a closed pipe as an invalid argument.
        with contextlib.suppress(OSError):
            self.popen.stdin.write(json.dumps(job).encode() + b"\n")
        while True:
            had_ended = self.popen.poll() is not None
            try:
                line = self._lines.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if had_ended:
                    break
                yield {}
                continue
            if not line.endswith(b"\n"):
                break
            yield json.loads(line)
        if not self.forks:
            yield {"exit": self.popen.wait()}

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError, psutil.Error):
            if sys.platform != "win32":
                os.killpg(self.popen.pid, signal.SIGKILL)
            elif self.popen.poll() is None:
                kill_with_children(psutil.Process(self.popen.pid))
        assert self.popen.stdin
        self.popen.stdin.close()
        self.popen.wait()
