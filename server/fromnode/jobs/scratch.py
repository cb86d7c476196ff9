"""Temporary folders that do not outlast their process for long, even if it is killed: they can hold weights."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

_PREFIX = "fromnode-job-"


class ScratchFolder:
    """It is locked for as long as its process lives, which is how another tells that it was left behind."""

    def __init__(self) -> None:
        unlocked = Path(tempfile.mkdtemp(prefix="fromnode-new-"))
        self._lock: int | None = os.open(unlocked, os.O_RDONLY)
        # Where the file system has no locks, nobody else can take one either.
        with contextlib.suppress(OSError):
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.path = unlocked.rename(unlocked.with_name(_PREFIX + unlocked.name.rpartition("-")[2]))

    def remove(self) -> None:
        lock, self._lock = self._lock, None
        if lock is not None:
            shutil.rmtree(self.path, ignore_errors=True)
            os.close(lock)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.remove()


def remove_left_behind() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(lock)
