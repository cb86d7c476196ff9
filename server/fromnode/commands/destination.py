"""Where `fromnode run` puts its recording, and what becomes of the one that was there."""

import contextlib
import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from fromnode.output import check_output, holds_other_data, kind_for, write_output
from fromnode_graphs.errors import BadInputError, FromnodeError

_MARK = re.compile(rb"script ([0-9a-f]{16}) ([0-9a-f]{16})(?:-->)?\Z")


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:16].encode()


def _marks_of(path: Path) -> tuple[bytes, ...]:
    """Nothing for a recording that does not say which script it is of."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        return found.groups() if (found := _MARK.search(file.read())) else ()
    return ()


class Destination:
    def __init__(self, path: Path, script: str, *, as_module: bool) -> None:
        """Refuses what cannot work now, before the script has run."""
        self.path, self._kind = path.absolute(), kind_for(path)
        source = Path(script).resolve()
        if self.path.resolve() == source:
            raise BadInputError("The recording would overwrite the script; pass another path with -o.")
        check_output(self.path, self._kind)
        # A script is the same one if it is in the same place or has the same text, so it can be edited or moved.
        folder = self.path.resolve().parent
        place = (
            f"-m {script}" if as_module else os.path.relpath(source, folder) if source.drive == folder.drive else source
        )
        self._marks = (_hash(os.fsencode(place)),) * 2
        if not as_module and source.is_file():
            self._marks = self._marks[0], _hash(source.read_bytes())
        if self._is_anothers(self.path):
            raise BadInputError(
                f"{str(self.path)!r} is the recording of another script; pass another path with -o, or delete it."
            )
        self._was_there = self.path.exists()
        self._is_written = False
        self._aside: Path | None = None

    @property
    def mark(self) -> str:
        """Which script a recording is of, in a form that says nothing of its path."""
        return (b"script %b %b" % self._marks).decode()

    @property
    def is_outdated(self) -> bool:
        return not self._is_written and self._holds_a_recording

    @property
    def _holds_a_recording(self) -> bool:
        return self.path.is_file() and bool(self.path.stat().st_size) and not holds_other_data(self.path, self._kind)

    def _is_own(self, path: Path) -> bool:
        return path.is_file() and not set(_marks_of(path)).isdisjoint(self._marks)

    def _is_anothers(self, path: Path) -> bool:
        return path.is_file() and bool(_marks_of(path)) and not self._is_own(path)

    def _beside(self, *first_tries: str) -> Path:
        ending = ".html" if self._kind == "page" else ".fromnode"
        tags = itertools.chain(first_tries, (f"{''.join(first_tries)}-{number}" for number in itertools.count(2)))
        names = (self.path.with_name(f"{self.path.stem}{tag}{ending}") for tag in tags)
        return next(name for name in names if not name.exists() or self._is_own(name))

    def set_aside(self) -> None:
        """Once there is a new .pte, the old recording must not pass for its own, however the process ends."""
        with contextlib.suppress(OSError):
            if self._was_there and not self._aside and self._holds_a_recording:
                self._aside = self.path.resolve().replace(self._beside(".previous"))

    def _put_back(self) -> None:
        if self._aside and not self.path.exists():
            self._aside.replace(self.path.resolve())
            self._aside = None

    def write(self, content: bytes) -> Iterator[str]:
        """Gives what the user should know."""
        # A new file can look empty, if the script never closed it.
        is_new = self.path.is_file() and not self.path.stat().st_size and (self._aside or not self._was_there)
        if is_new or holds_other_data(self.path, self._kind) or self._is_anothers(self.path):
            yield f"{self.path} was written while the script ran, and is left as it is."
            self.path = self._beside()
        elif not self._is_own(self.path):
            self._was_there = True
            self.set_aside()
        try:
            write_output(self.path, content, self._kind)
        except FromnodeError:
            self._put_back()
            raise
        self._is_written = True
        if self._aside and self._is_own(self._aside):
            self._aside.unlink()
        elif self._aside:
            yield f"The earlier recording does not say which script it is of, so it is kept as {self._aside}."
        self._aside = None
