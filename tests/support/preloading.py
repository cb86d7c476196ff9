"""Importing torch takes longer than most tests, so the workers that the tests start share one import of it."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

FOLDER = Path(__file__).parent / "preloaded"
OWN_IMPORT = {"PYTHONPATH": ""}
"""The environment of a process whose workers start as a user's do."""
PRELOAD_THIS = {"PRELOAD_THIS": "1"}
"""The environment of a script, or of a command that runs one."""


@contextlib.contextmanager
def preloading():
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/host")
        listener.listen()
        with subprocess.Popen(
            [sys.executable, "-P", FOLDER / "host.py", str(listener.fileno())],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
        ):
            os.environ.update(PRELOADED_HOST=f"{folder}/host", PYTHONPATH=str(FOLDER))
            yield


def workers_under(process):
    """The processes that a server or a `fromnode worker` has started, each warm parent before its job."""
    found = []
    for child in psutil.Process(process.pid).children():
        with contextlib.suppress(psutil.NoSuchProcess):
            behind = Path(os.environ.get("PRELOADED_HOST", "/")).parent / str(child.pid)
            parent = psutil.Process(int(behind.read_text())) if behind.exists() else child
            found += [parent, *parent.children(recursive=True)]
    return found
