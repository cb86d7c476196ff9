"""Does some work in a new process, and ends that at its limits on time and memory."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

LOG, RESULT = "log", "result"
_POLL_SECONDS = 0.01
# Only on Linux is it safe to fork a process that has loaded torch.
CAN_FORK = sys.platform == "linux"


class Ending:
    TIME, MEMORY = "time", "memory"


def _work(folder: Path, work: Callable[[], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    log = os.open(folder / LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1), os.dup2(log, 2)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # If memory runs out, the system is to end this process and not the user's.
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
    answer: tuple[Any, str | None]
    try:
        answer = work(), None
    except Exception as error:  # noqa: BLE001 - the runtime can raise anything.
        answer = None, f"{type(error).__name__}: {error}"
    (folder / RESULT).write_bytes(pickle.dumps(answer))
    os._exit(0)


def _ending(code: int) -> str | None:
    names = {-it.value: it.name for it in signal.Signals}
    # The system ends a process so when it has no memory left.
    return Ending.MEMORY if names.get(code) == "SIGKILL" else names.get(code, f"the code {code:#x}") if code else None


def limited(folder: Path, work: Callable[[], Any], seconds: float, memory: int, user: psutil.Process) -> str | None:
    """Gives what ended the process, if that was not its work's end. Its log and its result are in `folder`."""
    context: Any = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    process = context.Process(target=_work, args=[folder, work])
    process.start()
    deadline, baseline = time.monotonic() + seconds, psutil.Process().memory_info().rss
    try:
        while process.join(_POLL_SECONDS) or process.exitcode is None:
            with contextlib.suppress(psutil.Error):
                if psutil.Process(process.pid).memory_info().rss - baseline > memory:
                    return Ending.MEMORY
            if time.monotonic() > deadline:
                return Ending.TIME
            if not user.is_running():
                sys.exit(1)
        return _ending(process.exitcode)
    finally:
        process.kill()
        process.join()
