"""Named bytes in a directory. A write is whole or absent, whenever the process dies."""

import contextlib
import os
import shutil
import uuid
from pathlib import Path

from fromnode.errors import StorageError


class DirectoryBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root
        try:
            root.mkdir(parents=True, exist_ok=True)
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
        """With `replace=False`, the first of several writers wins."""
        path = self._root / key
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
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

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def delete_folder(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)


def _link_if_absent(partial: Path, path: Path) -> None:
    try:
        path.hardlink_to(partial)
    except OSError:
        # Either it exists, or this file system has no hard links.
        if not path.exists():
            partial.replace(path)


def _sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
