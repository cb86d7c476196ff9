"""Which file a script writes each program to."""

import contextlib
import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import psutil

from fromnode_graphs.read.archive import chunks_of
from fromnode_graphs.read.pte.excerpt import digest_of


class WrittenFiles:
    def __init__(self) -> None:
        self._paths: dict[str, None] | None = None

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

    def names(self, programs: Collection[tuple[str, int]]) -> dict[str, str]:
        """By digest, with folders where they tell two apart. `programs` holds the digest and size of each."""
        sizes, found = {size for _, size in programs}, {}
        for path in map(Path, list(self._paths or ())):
            with contextlib.suppress(OSError, ValueError):
                if path.is_file() and (size := path.stat().st_size) in sizes:
                    with path.open("rb") as file:
                        found[digest_of(size, chunks_of(file))] = path
        paths = {digest: found[digest] for digest, _ in programs if digest in found}

        def name_of(path: Path) -> str:
            others = [it.parts for it in paths.values() if it != path]
            depths = range(1, len(path.parts))
            depth = next((at for at in depths if all(it[-at:] != path.parts[-at:] for it in others)), 1)
            return os.fsencode("/".join(path.parts[-depth:])).decode(errors="replace")

        return {digest: name_of(path) for digest, path in paths.items()}
