"""Imports the runtime once, and does each order of a `Runner` in a new process, which it watches.

python -m fromnode_graphs.capture.trials.host, with the folder of one order on each line of standard input.
"""

import functools
import importlib
import json
import os
import pickle
import signal
import sys
from pathlib import Path
from typing import Any

import psutil

from fromnode_graphs.capture.trials.limited import limited
from fromnode_graphs.capture.trials.runner import ORDER


def _obey(folder: Path) -> Any:
    # Written by the process that started this one.
    function, arguments = pickle.loads((folder / ORDER).read_bytes())
    return function(*arguments)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)
        importlib.import_module("fromnode_graphs.capture.trials.running")
        for line in sys.stdin:
            folder, seconds, memory, user = json.loads(line)
            ending = limited(
                Path(folder), functools.partial(_obey, Path(folder)), seconds, memory, psutil.Process(user)
            )
            print(json.dumps(ending), file=replies, flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)
