"""One call of `Capped.run`, in a process of its own: python -m fromnode.capped.child PARENT_PID CAP_BYTES"""

import contextlib
import gc
import os
import pickle
import signal
import sys
import threading
import traceback

import psutil

# Room for a quick allocation between two looks of the parent, and for memory that is reserved but not used.
_SLACK_BYTES = 2**29


def _end_with(parent: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)


def _limit_memory(cap: int) -> None:
    """The parent watches on every system. Where the kernel can, it also holds if the parent is late."""
    if sys.platform == "linux":
        import resource

        # A lower limit that the server was started under stays.
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (cap + _SLACK_BYTES,) * 2)


def main(parent: int, cap: int) -> None:
    # Ctrl-C reaches the whole terminal, and is the parent's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    _limit_memory(cap)
    # Reading makes many objects and no cycles.
    gc.disable()
    with os.fdopen(os.dup(1), "r+b") as exchange:
        os.dup2(2, 1)
        answer: tuple[object, Exception | None]
        try:
            function, arguments = pickle.load(exchange)
            if any(argument is ... for argument in arguments):
                sys.stdin.buffer.seek(0)
            answer = function(*(sys.stdin.buffer if argument is ... else argument for argument in arguments)), None
        except Exception as error:  # noqa: BLE001 - raised again by the parent.
            error.add_note(traceback.format_exc())
            answer = None, error
        exchange.seek(0)
        exchange.truncate()
        pickle.dump(answer, exchange)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    # Freeing a large graph object by object would only keep the parent waiting.
    os._exit(0)
