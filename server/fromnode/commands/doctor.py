"""`fromnode doctor`"""

import contextlib
import os
import platform
from collections.abc import Iterator

from fromnode import __version__
from fromnode.commands.flags import command
from fromnode.commands.terminal import printable
from fromnode_graphs.capture.checkup import checks
from fromnode_graphs.versions import TESTED, installed, series, untested_notice


@contextlib.contextmanager
def _without_native_logs() -> Iterator[None]:
    kept = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _install_command(torch: str | None) -> str:
    """With the ExecuTorch that leaves the present torch in place."""
    fitting = [executorch for executorch, its in TESTED.items() if torch and series(torch) == its]
    return f"pip install 'executorch=={fitting[0]}.*'" if fitting else "pip install executorch"


@command
def run() -> int:
    """Print the versions, what works in this environment, and what to install for the rest.

    Exits with 1 if a .pt2 cannot be lowered or a script cannot be recorded.
    """
    torch, executorch = installed("torch"), installed("executorch")
    print(f"fromnode {__version__}, Python {platform.python_version()}, {platform.system()} on {platform.machine()}")
    print(f"torch {torch or 'is missing'}, ExecuTorch {executorch or 'is missing'}")
    print("yes  Opening a recording, an ETRecord, a .pte, an ETDump, or the exported graph of a .pt2")
    if not torch or not executorch:
        print(f"no   Lowering, recording and measuring: {_install_command(torch)}")
        return 1
    with _without_native_logs():
        found = list(checks())
    for name, problem in found:
        print(printable(f"no   {name}: {problem}" if problem else f"yes  {name}"))
    if notice := untested_notice({"torch": torch, "executorch": executorch}):
        print(notice)
    return int(any(check.problem for check in found[:2]))
