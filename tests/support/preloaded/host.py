"""Imports the libraries once, and forks for each Python that `sitecustomize.py` hands over: host.py SOCKET_FD"""

import contextlib
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
from pathlib import Path

LIBRARIES = (
    "executorch.exir",
    "executorch.backends.xnnpack.partition.xnnpack_partitioner",
    "executorch.backends.xnnpack.quantizer.xnnpack_quantizer",
    "torchao.quantization.pt2e.quantize_pt2e",
    "fromnode_graphs.capture.jobs",
    "fromnode_graphs.capture.recording",
)


def warm_up():
    """The first export and lowering of a process load and build much that the next ones reuse."""
    import torch
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower
    from tqdm import tqdm

    import fromnode

    # torch.fx takes this lock. All forks would share tqdm's own, and wait for ever once one is killed that holds it.
    tqdm.set_lock(threading.RLock())
    with fromnode.record() as run:
        program = torch.export.export(torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.SiLU()), (torch.zeros(1, 2),))
        to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch()
    run.bundle().to_json()


def serve(listener):
    """Returns only in a fork that is to run an order."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        front = listener.accept()[0]
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return supervise(front, Path(listener.getsockname()).parent)
        front.close()
    os._exit(0)


def supervise(front, folder):
    streams = socket.recv_fds(front, 1, 3)[1]
    order = json.loads(front.makefile().readline())
    ended, alive = os.pipe()
    if (child := os.fork()) == 0:
        os.setsid()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        return order
    for descriptor in (*streams, alive):
        os.close(descriptor)
    (folder / str(order["front"])).write_text(str(child))
    with contextlib.suppress(OSError):
        if ended not in select.select([front, ended], [], [])[0]:
            os.killpg(child, signal.SIGKILL)
        front.sendall(b"%d\n" % (os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256))
    os._exit(0)


def run(order):
    os.environ.clear()
    os.environ.update(order["env"])
    os.chdir(order["cwd"])
    sys.modules["tempfile"].tempdir = None
    sys.executable, sys.path[:] = order["python"], order["path"]
    words = [word for word in order["argv"][1:] if word != "-P"]
    sys.argv = words[1:] if words[0] == "-m" else words
    if "-P" not in order["argv"]:
        sys.path.insert(0, order["cwd"] if words[0] == "-m" else str(Path(words[0]).resolve().parent))
    if words[0] == "-m":
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(str(Path(words[0]).absolute()), run_name="__main__")


listening = socket.socket(fileno=int(sys.argv[1]))
# A run that needs no worker should not pay for one.
if listening in select.select([listening, sys.stdin], [], [])[0]:
    gc.disable()
    for library in LIBRARIES:
        importlib.import_module(library)
    # It changes no graph, and halves the time of lowering a small program.
    with importlib.import_module("fromnode_graphs.capture.shortcuts").quick_setup():
        warm_up()
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        gc.enable()
        run(serve(listening))
