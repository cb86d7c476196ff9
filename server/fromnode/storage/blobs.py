"""Named bytes, in a directory or a bucket. A write is whole or absent, whenever the process dies."""

import contextlib
import os
import shutil
import sys
import time
import uuid
from pathlib import Path
from typing import Protocol

from fromnode.errors import StorageError, needs_extra
from fromnode.settings import Settings
from fromnode.storage.permissions import Permissions

# Another process may still be writing a younger file.
_LONGEST_WRITE_SECONDS = 3600


class Blobs(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def exists(self, key: str) -> bool: ...

    def put(self, key: str, content: bytes, *, replace: bool = True) -> None:
        """With `replace=False`, the first of several writers wins."""

    def names(self, folder: str) -> list[str]:
        """The files and folders directly inside."""

    def keys(self, folder: str) -> set[str]:
        """The paths of all files below, from the folder."""

    def size(self) -> int: ...

    def delete(self, key: str) -> None: ...

    def delete_folder(self, folder: str) -> None: ...

    def delete_unfinished(self) -> None:
        """Deletes what a process was writing when it was killed."""


def open_blobs(settings: Settings) -> Blobs:
    if settings.store.startswith("s3://"):
        with needs_extra("s3"):
            from fromnode.storage.s3_blobs import S3Blobs
        return S3Blobs(settings.store)
    if "://" in settings.store:
        raise StorageError("The store is neither a directory nor an S3 bucket; write a path or s3://BUCKET/PREFIX.")
    return DirectoryBlobs(Path(settings.store or settings.data_dir), for_team=bool(settings.store or settings.queue))


class DirectoryBlobs:
    def __init__(self, root: Path, *, for_team: bool = False) -> None:
        self._root = root
        try:
            root.mkdir(0o770 if for_team else 0o700, parents=True, exist_ok=True)
            self._permissions = Permissions.of_directory(root, for_team=for_team)
            self._permissions.apply_to_store(root)
        except OSError as error:
            raise StorageError(f"Cannot use {root} for data ({error.strerror}); pass another --data-dir.") from None

    def get(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, key: str) -> bool:
        return (self._root / key).is_file()

    def put(self, key: str, content: bytes, *, replace: bool = True) -> None:
        path = self._root / key
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            self._permissions.make_folder(path.parent)
            partial.touch(self._permissions.file_mode)
            self._permissions.apply(partial)
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if replace:
                partial.replace(path)
            else:
                _link_if_absent(partial, path)
            _sync_directory(path.parent)
        except OSError as error:
            raise StorageError(
                f"The server could not store this ({error.strerror}); free some space and try again."
            ) from None
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(path.name for path in (self._root / folder).iterdir() if not path.name.startswith("."))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def keys(self, folder: str) -> set[str]:
        top = str(self._root / folder)
        found = (f"{place}/{name}" for place, _, names in os.walk(top) for name in names if name[0] != ".")
        return {path[len(top) + 1 :].replace(os.sep, "/") for path in found}

    def size(self) -> int:
        total = 0
        for key in self.keys(""):
            with contextlib.suppress(OSError):
                total += (self._root / key).stat().st_size
        return total

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def delete_folder(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)

    def delete_unfinished(self) -> None:
        for path in self._root.rglob(f".{'[0-9a-f]' * 32}.partial"):
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime > _LONGEST_WRITE_SECONDS:
                    path.unlink()


def _link_if_absent(partial: Path, path: Path) -> None:
    try:
        path.hardlink_to(partial)
    except OSError:
        # Either it exists, or this file system has no hard links.
        if not path.exists():
            partial.replace(path)


def _sync_directory(path: Path) -> None:
    # Windows cannot open a directory.
    if sys.platform == "win32":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
