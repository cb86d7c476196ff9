"""Temporary folders that do not outlast their process for long, even if it is killed: they can hold weights."""

import contextlib
import shutil
import tempfile
import uuid
from pathlib import Path

from filelock import BaseFileLock, FileLock

_PREFIX = "fromnode-scratch-"


def _lock_of(folder: Path) -> BaseFileLock:
    return FileLock(folder.with_suffix(".lock"), blocking=False, thread_local=False)


def _remove(folder: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with contextlib.suppress(OSError):
        Path(lock.lock_file).unlink()


class ScratchFolder:
    """It is locked for as long as its process lives, which is how another tells that it was left behind."""

    def __init__(self) -> None:
        self.path = Path(tempfile.gettempdir(), _PREFIX + uuid.uuid4().hex)
        self._lock = _lock_of(self.path)
        self._lock.acquire()
        self.path.mkdir(0o700)

    def remove(self) -> None:
        if self._lock.is_locked:
            _remove(self.path, self._lock)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.remove()


def remove_left_behind() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/"):
        # A lock that is held raises an OSError too.
        with contextlib.suppress(OSError):
            lock = _lock_of(folder)
            lock.acquire()
            _remove(folder, lock)
