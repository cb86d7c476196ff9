"""Where the bytes of each program are, once its script has ended."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fromnode_graphs.capture.written import WrittenFiles
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.read.pte.excerpt import digest_of
from fromnode_graphs.scratch import ScratchFolder


class Shipment(NamedTuple):
    """One method, with all that loading it takes."""

    pte: str
    ptd: str | None
    method: str
    kernels: Sequence[str]
    backends: Sequence[str]
    libraries: Sequence[str] = ()
    """Those that the script loaded, which can hold kernels of its own."""


class KeptFiles:
    """Holds a program's bytes only until the script has written them. What it never writes goes to a temporary file."""

    def __init__(self, written: WrittenFiles) -> None:
        self._written = written
        self._held: dict[str, list[bytes]] = {}
        self._sizes: dict[str, int] = {}
        self._data: dict[str, list[str]] = {}
        """The digests of each program's .ptd files."""
        self._spilled: dict[str, Path] = {}
        self._folder: ScratchFolder | None = None

    def keep(self, digest: str, manager: Any) -> None:
        if digest in self._data:
            return
        self.let_go()
        data = {digest_of(len(cord), cord._buffers): cord for cord in manager._tensor_data.values()}
        self._data[digest] = list(data)
        for its, cord in {digest: manager._pte_data, **data}.items():
            self._held[its], self._sizes[its] = cord._buffers, len(cord)

    def let_go(self) -> None:
        held, self._held = self._held, {}
        written = self._written.paths({it: self._sizes[it] for it in held})
        for digest in held.keys() - written.keys():
            with contextlib.suppress(OSError):
                self._folder = self._folder or ScratchFolder()
                with (path := self._folder.path / digest).open("wb") as file:
                    file.writelines(held[digest])
                self._spilled[digest] = path

    def paths(self, digest: str) -> tuple[str, str | None]:
        """Of the .pte and its .ptd."""
        self.let_go()
        wanted = [digest, *self._data[digest]]
        if wanted[2:]:
            raise FromnodeError("its weights are in several .ptd files, and the Python runtime takes one")
        found = self._written.paths({it: self._sizes[it] for it in wanted}) | self._spilled
        if not all(it in found for it in wanted):
            raise FromnodeError("the script has replaced or removed its file, or there was no room for a copy")
        return str(found[digest]), str(found[wanted[1]]) if wanted[1:] else None

    def written_to(self, digest: str) -> Path | None:
        return self._written.paths({digest: self._sizes[digest]}).get(digest)

    def remove(self) -> None:
        self._held.clear()
        if self._folder:
            self._folder.remove()
