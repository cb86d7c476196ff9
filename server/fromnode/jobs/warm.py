"""The warm parent: python -m fromnode.jobs.warm

It reads one JSON job a line, forks for each, and writes one JSON event a line. It ends, and takes its
child along, when its input closes, which happens however the server dies.
"""

import ctypes
import gc
import gzip
import json
import os
import select
import signal
import sys
import traceback
import warnings
from pathlib import Path
from typing import IO, Any, NoReturn

_PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _send(events: IO[bytes], **event: Any) -> None:
    events.write(json.dumps(event).encode() + b"\n")


def _work(job: dict[str, str], events: IO[bytes]) -> NoReturn:
    from fromnode_graphs.capture.jobs import run_job
    from fromnode_graphs.errors import FromnodeError

    status = 1
    try:
        _die_with_parent()
        folder = Path(job["folder"])
        os.chdir(folder)
        document = run_job(job, folder, lambda step: _send(events, step=step))
        (folder / "output").write_bytes(gzip.compress(document.to_json(), compresslevel=3, mtime=0))
        status = 0
    except FromnodeError as error:
        _send(events, error=str(error))
    except Exception as error:  # noqa: BLE001 - the last line of a process that must not return to its parent's loop.
        traceback.print_exc()
        _send(events, error=f"The worker failed ({type(error).__name__}: {str(error)[:200]!r}); retry it.")
    finally:
        os._exit(status)


def _supervise(job: dict[str, str], events: IO[bytes]) -> None:
    child_ended, child_alive = os.pipe()
    child = os.fork()
    if child == 0:
        _work(job, events)
    os.close(child_alive)
    _send(events, pid=child)
    readable, _, _ = select.select([sys.stdin, child_ended], [], [])
    if child_ended not in readable:
        os.killpg(0, signal.SIGKILL)
    os.close(child_ended)
    _send(events, exit=os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def main() -> None:
    _die_with_parent()
    # The server and the browser come first: someone is waiting for them.
    os.nice(5)
    # Libraries print to standard output, so events get a copy of it for themselves.
    events = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    gc.disable()
    try:
        import fromnode_graphs.capture.jobs  # noqa: F401
    except ImportError as error:
        _send(events, error=f"The worker cannot import torch and ExecuTorch ({error}); install both, then retry.")
        return
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        _supervise(json.loads(line), events)


if __name__ == "__main__":
    main()
    os._exit(0)
