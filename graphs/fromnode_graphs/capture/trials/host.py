"""Imports the runtime once, and does each order of a `Runner` in a new process, which it watches.

python -m fromnode_graphs.capture.trials.host, with the folder of one order on each line of standard input.
"""

import contextlib
import importlib
import json
import multiprocessing
import os
import pickle
import signal
import sys
import time
from pathlib import Path
from typing import Any

import psutil

from fromnode_graphs.capture.trials.runner import LOG, ORDER, RESULT, Ending

_POLL_SECONDS = 0.01


def _work(folder: Path) -> None:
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
        # Written by the process that started this one.
        function, arguments = pickle.loads((folder / ORDER).read_bytes())
        answer = function(*arguments), None
    except Exception as error:  # noqa: BLE001 - the runtime can raise anything.
        answer = None, f"{type(error).__name__}: {error}"
    (folder / RESULT).write_bytes(pickle.dumps(answer))
    os._exit(0)


def _ending(code: int) -> str | None:
    names = {-it.value: it.name for it in signal.Signals}
    # The system ends a process so when it has no memory left.
    return Ending.MEMORY if names.get(code) == "SIGKILL" else names.get(code, f"the code {code:#x}") if code else None


def _watch(folder: str, seconds: float, memory: int, user: psutil.Process) -> str | None:
    # Only on Linux is it safe to fork a process that has loaded torch.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    process = context.Process(target=_work, args=[Path(folder)])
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


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)
        importlib.import_module("fromnode_graphs.capture.trials.running")
        for line in sys.stdin:
            folder, seconds, memory, user = json.loads(line)
            print(json.dumps(_watch(folder, seconds, memory, psutil.Process(user))), file=replies, flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)
