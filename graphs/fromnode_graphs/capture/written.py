"""Which file a script writes each program to."""

import contextlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from fromnode_graphs.read.archive import chunks_of
from fromnode_graphs.read.pte.excerpt import digest_of

_QUICKLY_READ = 2**24


class WrittenFiles:
    def __init__(self) -> None:
        self._paths: dict[str, None] | None = None
        self._digests: dict[tuple[object, ...], str] = {}

    def watch(self) -> None:
        """To be called once there is a program to write: the hook slows all Python code a little, and for good."""
        if self._paths is not None:
            return
        paths = self._paths = {}
        with contextlib.suppress(psutil.Error):
            paths.update(dict.fromkeys(it.path for it in psutil.Process().open_files()))

        def note(event: str, args: tuple[Any, ...]) -> None:
            if event == "open":
                path = args[0] if args[2] & (os.O_WRONLY | os.O_RDWR) else None
            elif event == "os.rename":
                path = args[1]
            else:
                return
            if isinstance(path, str | bytes | os.PathLike):
                with contextlib.suppress(OSError):
                    paths[str(Path(os.fsdecode(path)).absolute())] = None

        sys.addaudithook(note)

    def _digest(self, path: Path, status: os.stat_result) -> str:
        key = path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        # A file that changes twice within one tick of the clock keeps its times.
        if key not in self._digests or status.st_size < _QUICKLY_READ:
            with path.open("rb") as file:
                self._digests[key] = digest_of(status.st_size, chunks_of(file))
        return self._digests[key]

    def paths(self, sizes: Mapping[str, int]) -> dict[str, Path]:
        """Of the files that now hold these bytes. Both are by digest."""
        found = {}
        for path in map(Path, list(self._paths or ()) if sizes else ()):
            with contextlib.suppress(OSError, ValueError):
                if path.is_file() and (status := path.stat()).st_size in sizes.values():
                    found[self._digest(path, status)] = path
        return {digest: found[digest] for digest in sizes if digest in found}

    def names(self, sizes: Mapping[str, int]) -> dict[str, str]:
        """With folders where they tell two apart."""
        paths = self.paths(sizes)

        def name_of(path: Path) -> str:
            others = [it.parts for it in paths.values() if it != path]
            depths = range(1, len(path.parts))
            depth = next((at for at in depths if all(it[-at:] != path.parts[-at:] for it in others)), 1)
            return os.fsencode("/".join(path.parts[-depth:])).decode(errors="replace")

        return {digest: name_of(path) for digest, path in paths.items()}
