"""On PYTHONPATH, this hands a Python that is about to import torch over to a fork of `host.py`, which already has.

The program that runs is the real one. This process stays as its front: it passes the output on, so that suspending
or killing it does to the caller what it would without the fork.
"""

import os
import sys


def hand_over(address):
    import ctypes
    import json
    import signal
    import socket
    from pathlib import Path

    if sys.platform == "linux" and sys.orig_argv[-1] == "fromnode.jobs.warm":
        # The worker's own PR_SET_PDEATHSIG binds it to the host, not to the server.
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)
    output, written = os.pipe()
    with socket.socket(socket.AF_UNIX) as host, host.makefile("rwb", buffering=0) as talk:
        host.connect(address)
        socket.send_fds(host, [b"."], [0, written, 2])
        os.close(written)
        order = {"argv": sys.orig_argv, "path": sys.path, "env": dict(os.environ), "cwd": str(Path.cwd())}
        host.sendall(json.dumps(order | {"front": os.getpid(), "python": sys.executable}).encode() + b"\n")
        while chunk := os.read(output, 65536):
            os.write(1, chunk)
        os._exit(int(talk.readline() or 1))


WORKERS = ("fromnode.jobs.warm", "fromnode_graphs.capture.trials.host")
if "PRELOADED_HOST" in os.environ and (os.environ.pop("PRELOAD_THIS", "") or sys.orig_argv[-1] in WORKERS):
    hand_over(os.environ["PRELOADED_HOST"])
