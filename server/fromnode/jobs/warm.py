"""A worker that has imported torch before its job comes: python -m fromnode.jobs.warm

It reads one JSON job a line, and writes one JSON event a line. On Linux it forks for each job. Elsewhere a fork is
missing, or unsafe once torch is imported, so it does one job itself and ends. It also ends with the server, however
that dies.
"""

import contextlib
import ctypes
import gc
import gzip
import json
import os
import select
import signal
import sys
import threading
import traceback
import warnings
from pathlib import Path
from typing import IO, Any

import psutil

_PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # No signal comes for a server that died before that call, but its end of the job pipe is closed.
        hang_up = select.poll()
        hang_up.register(sys.stdin, select.POLLHUP)
        if hang_up.poll(0):
            os._exit(1)


def _end_with(server: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(server).wait()
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            child.kill()
    os._exit(1)


def _send(events: IO[bytes], **event: Any) -> None:
    events.write(json.dumps(event).encode() + b"\n")


def _work(job: dict[str, str], events: IO[bytes]) -> int:
    from fromnode_graphs.capture.jobs import run_job
    from fromnode_graphs.errors import FromnodeError

    try:
        folder = Path(job["folder"])
        os.chdir(folder)
        document = run_job(job, folder, lambda step: _send(events, step=step))
        (folder / "output").write_bytes(gzip.compress(document.to_json(), compresslevel=3, mtime=0))
    except FromnodeError as error:
        _send(events, error=str(error), is_verdict=not isinstance(error.__cause__, MemoryError | OSError))
    except Exception as error:  # noqa: BLE001 - the last line of a process.
        traceback.print_exc()
        _send(events, error=f"The worker failed ({type(error).__name__}: {str(error)[:200]!r}); retry it.")
    else:
        return 0
    return 1


def _in_a_fork(job: dict[str, str], events: IO[bytes]) -> None:
    if sys.platform != "linux":
        raise NotImplementedError
    child_ended, child_alive = os.pipe()
    child = os.fork()
    if child == 0:
        status = 1
        try:
            _die_with_parent()
            status = _work(job, events)
        finally:
            os._exit(status)
    os.close(child_alive)
    _send(events, pid=child)
    readable, _, _ = select.select([sys.stdin, child_ended], [], [])
    if child_ended not in readable:
        os.killpg(0, signal.SIGKILL)
    os.close(child_ended)
    _send(events, exit=os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _yield_to_the_server() -> None:
    """Someone is waiting for the server and the browser."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(5)


def main(server: int | None = None) -> None:
    """Given the server's process id, it does not fork."""
    _die_with_parent()
    if server:
        threading.Thread(target=_end_with, args=[server], daemon=True).start()
    _yield_to_the_server()
    # Compilers keep a model's generated code in caches of their own, outside the job's private folder.
    os.umask(0o077)
    # Libraries print to standard output, so events get a copy of it for themselves.
    events = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    gc.disable()
    try:
        import fromnode_graphs.capture.jobs  # noqa: F401
    except Exception as error:  # noqa: BLE001 - a broken install fails in many ways.
        _send(
            events,
            error=f"The worker cannot import torch and ExecuTorch ({error}); `fromnode doctor` says what to install.",
        )
        return
    gc.freeze()
    # A full collection walks every node of every copy of the graph, and so their time grows with its square.
    gc.set_threshold(20_000, 10, 10**6)
    gc.enable()
    for line in sys.stdin:
        if server:
            _send(events, pid=os.getpid())
            os._exit(_work(json.loads(line), events))
        _in_a_fork(json.loads(line), events)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    os._exit(0)
