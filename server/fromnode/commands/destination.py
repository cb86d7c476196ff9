"""Where `fromnode run` puts its recording, and what becomes of the one that was there."""

import contextlib
import hashlib
import itertools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from fromnode.output import check_output, holds_other_data, kind_for, write_output
from fromnode_graphs.errors import BadInputError, FromnodeError

_MARK = re.compile(rb"script (\w{16}) (\w{16}) (\w{16}) (\w{3,16})(?:-->)?\Z")
_SHIPPED, _UNSHIPPED = "pte", "none"


def _hash(content: bytes | str | Path) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else os.fsencode(content)).hexdigest()[:16]


class _Mark(NamedTuple):
    """Ends a recording, and says in hashes which script it is of."""

    text: str
    path: str
    from_recording: str
    """The way from the recording to the script."""
    outcome: str = _UNSHIPPED
    """Whether the run wrote a .pte, or else the hash of the last recording that did, which it has set aside."""

    @classmethod
    def of(cls, path: Path) -> "_Mark | None":
        with contextlib.suppress(OSError), path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 128))
            return cls(*map(bytes.decode, found.groups())) if (found := _MARK.search(file.read())) else None
        return None


class Destination:
    def __init__(self, path: Path, script: str, *, as_module: bool) -> None:
        """Refuses what cannot work now, before the script has run."""
        self.path, self._kind = path.absolute(), kind_for(path)
        source, folder = Path(script).resolve(), self.path.resolve().parent
        if self.path.resolve() == source:
            raise BadInputError("The recording would overwrite the script; pass another path with -o.")
        check_output(self.path, self._kind)
        if as_module:
            self._mark = _Mark(*[_hash(f"-m {script}")] * 3)
        else:
            way = os.path.relpath(source, folder) if source.drive == folder.drive else source
            self._mark = _Mark(_hash(source.read_bytes() if source.is_file() else source), _hash(source), _hash(way))
        if self._is_anothers():
            raise BadInputError(
                f"{str(self.path)!r} is the recording of another script; pass another path with -o, or delete it."
            )
        self._was_there = self.path.exists()
        self._is_written = False
        self._aside: Path | None = None

    @property
    def is_outdated(self) -> bool:
        return not self._is_written and self._holds_a_recording

    @property
    def _holds_a_recording(self) -> bool:
        return self.path.is_file() and bool(self.path.stat().st_size) and not holds_other_data(self.path, self._kind)

    def _is_own(self, mark: _Mark | None) -> bool:
        """A script can be edited or moved. After both, it may as well be another of the same name."""
        return mark is not None and (mark.text == self._mark.text or mark.path == self._mark.path)

    def _is_anothers(self) -> bool:
        mark = _Mark.of(self.path) if self.path.is_file() else None
        return mark is not None and not self._is_own(mark) and mark.from_recording != self._mark.from_recording

    def _names_beside(self, *first_tries: str) -> Iterator[Path]:
        ending = ".html" if self._kind == "page" else ".fromnode"
        tags = itertools.chain(first_tries, (f"{''.join(first_tries)}-{number}" for number in itertools.count(2)))
        return (self.path.with_name(f"{self.path.stem}{tag}{ending}") for tag in tags)

    def set_aside(self) -> None:
        """Once there is a new .pte, the old recording must not pass for its own, however the process ends."""
        with contextlib.suppress(OSError):
            if self._was_there and not self._aside and self._holds_a_recording:
                free = next(name for name in self._names_beside(".previous") if not name.exists())
                self._aside = self.path.resolve().replace(free)

    def earlier(self) -> bytes | None:
        """The recording of this script's last run, until it is replaced."""
        with contextlib.suppress(OSError):
            path = self._aside or (self.path if self.is_outdated else None)
            return path.read_bytes() if path and self._kind == "recording" and self._is_own(_Mark.of(path)) else None
        return None

    def _put_back(self) -> None:
        if self._aside and not self.path.exists():
            self._aside.replace(self.path.resolve())
            self._aside = None

    def _drop_kept(self, digest: str) -> None:
        there = [*itertools.takewhile(Path.is_file, self._names_beside(".previous"))]
        for path in [it for it in there if _hash(it.read_bytes()) == digest][-1:]:
            path.unlink()

    def write(self, marked: Callable[[str], bytes], *, is_shipped: bool) -> Iterator[str]:
        """`marked` gives the content, with a mark at its end. This gives what the user should know."""
        # A new file can look empty, if the script never closed it.
        is_new = self.path.is_file() and not self.path.stat().st_size and (self._aside or not self._was_there)
        if is_new or holds_other_data(self.path, self._kind) or self._is_anothers():
            yield f"{self.path} was written while the script ran, and is left as it is."
            self.path = next(it for it in self._names_beside() if not it.exists() or self._is_own(_Mark.of(it)))
        old = self._aside or (self.path if self._holds_a_recording else None)
        before, why_kept = _Mark.of(old) if old else None, ""
        outcome = _SHIPPED if is_shipped else before.outcome if before and self._is_own(before) else _UNSHIPPED
        if old and not self._is_own(before):
            why_kept = "The earlier recording may be of another script"
        elif old and not is_shipped and outcome == _SHIPPED:
            why_kept, outcome = "This run wrote no .pte, and the earlier recording is of one", _hash(old.read_bytes())
        if why_kept:
            self._was_there = True
            self.set_aside()
        try:
            write_output(self.path, marked(" ".join(["script", *self._mark._replace(outcome=outcome)])), self._kind)
        except FromnodeError:
            self._put_back()
            raise
        self._is_written = True
        if self._aside and why_kept:
            yield f"{why_kept}, so it is kept as {self._aside}."
        elif self._aside:
            self._aside.unlink()
        self._aside = None
        if is_shipped and before and not why_kept and before.outcome not in (_SHIPPED, _UNSHIPPED):
            self._drop_kept(before.outcome)
