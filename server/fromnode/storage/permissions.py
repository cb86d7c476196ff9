"""Which accounts of the machine may read a store's directory: its owner, or the group of a team's."""

import contextlib
import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path

from fromnode.storage import layout

_MODEL_FOLDER = "[0-9a-f]" * 24


@dataclass(frozen=True)
class Permissions:
    group: int | None = None
    """The id of the group that shares the store."""

    @classmethod
    def of_directory(cls, root: Path, *, for_team: bool) -> "Permissions":
        """A team's is shared with the group that may write to it. Any other may owe that bit to a lax umask."""
        found, signs = root.stat(), stat.S_IRWXG if for_team else stat.S_IRWXG | stat.S_ISGID
        return cls(found.st_gid if found.st_mode & signs == signs else None)

    @property
    def file_mode(self) -> int:
        return 0o600 if self.group is None else 0o660

    @property
    def folder_mode(self) -> int:
        return 0o700 if self.group is None else 0o770 | stat.S_ISGID

    def apply(self, path: Path) -> None:
        """Whatever the umask. Only a file's owner may, and some file systems have no modes."""
        if sys.platform == "win32":
            return
        with contextlib.suppress(OSError):
            if path.is_symlink() or self._fit(path):
                return
            if self.group is not None:
                with contextlib.suppress(OSError):
                    os.chown(path, -1, self.group)
            path.chmod(self.folder_mode if path.is_dir() else self.file_mode)

    def make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self.make_folder(folder.parent)
            folder.mkdir(self.folder_mode, exist_ok=True)
            self.apply(folder)

    def apply_to_store(self, root: Path) -> None:
        """The directory may hold other things too, which are not fromnode's to change."""
        if sys.platform == "win32":
            return
        entries = [path for path in root.iterdir() if not path.name.startswith(".")]
        ours = [path for path in entries if path.name in layout.TOP_LEVEL]
        for top in ours:
            # Each comes after what is in it, so one that fits need not be walked again.
            if not self._fit(top):
                inside = f"{_MODEL_FOLDER}/**/*" if top.name == layout.MODELS else "*"
                for path in [*top.glob(inside), *top.glob(_MODEL_FOLDER), top]:
                    self.apply(path)
        if ours == entries:
            self.apply(root.resolve())

    def _fit(self, path: Path) -> bool:
        found = path.stat()
        wanted = self.folder_mode if stat.S_ISDIR(found.st_mode) else self.file_mode
        return found.st_mode & 0o777 == wanted & 0o777 and self.group in (None, found.st_gid)
