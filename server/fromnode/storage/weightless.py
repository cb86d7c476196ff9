"""Files without their weights, which is all that a store takes."""

import contextlib
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.read.archive import Entry, read_entries
from fromnode_graphs.read.shipped.excerpt import DATA_ENTRY, HEAD_BYTES, PROGRAM_ENTRY, Excerpt, entry_for
from fromnode_graphs.read.shipped.files import Shipped
from fromnode_graphs.read.shipped.pte import read_ptd, read_pte


def _zipped(entries: Iterable[tuple[str, bytes]], method: int) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method, compresslevel=1) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return packed.getvalue()


def _archive_of(entries: Iterable[Entry]) -> bytes:
    return _zipped(((entry.path, entry.content) for entry in entries), zipfile.ZIP_DEFLATED)


def graph_entries(file: IO[bytes]) -> bytes:
    """An archive of the file's graph entries alone, as the browser would send."""
    return _archive_of(read_entries(file))


def checked_entries(file: IO[bytes]) -> bytes:
    """The same, but the faults of a .pte or .ptd are found now, while it is known which file has them."""
    entries = read_entries(file)
    for entry in entries:
        if read := {PROGRAM_ENTRY: read_pte, DATA_ENTRY: read_ptd}.get(entry.role):
            read(Excerpt.parse(entry.content))
    return _archive_of(entries)


def excerpts_archive(files: Shipped) -> bytes:
    """As an upload of them would be."""
    program, *data = files.excerpts()
    entries = [(PROGRAM_ENTRY, program), *((f"{number}/{DATA_ENTRY}", it) for number, it in enumerate(data))]
    return _zipped(entries, zipfile.ZIP_STORED)


def as_one(archives: Sequence[bytes]) -> bytes:
    """Files that belong together, as one upload."""
    if len(archives) == 1:
        return archives[0]
    return _zipped(((f"file {number}.zip", it) for number, it in enumerate(archives, 1)), zipfile.ZIP_STORED)


def joint_name(names: Iterable[str]) -> str:
    return " and ".join(sorted(names))


@contextlib.contextmanager
def blaming(name: str, among: int) -> Iterator[None]:
    """Of several files, an error says which one it is about."""
    try:
        yield
    except BadInputError as error:
        raise type(error)(f"{quoted(name)}: {error}") if among > 1 else error from None


def without_weights(path: Path, *others: Path) -> bytes:
    archives = []
    for each in (path, *others):
        try:
            with each.open("rb") as file, blaming(each.name, 1 + len(others)):
                archives.append(graph_entries(file))
        except OSError as error:
            raise BadInputError(f"Cannot read {str(each)!r} ({error.strerror}); check the path.") from None
    return as_one(archives)


def belong_together(paths: Sequence[Path]) -> bool:
    """Whether one of them is a .pte, which makes them one model. Otherwise each is a model of its own."""
    for path in paths:
        with contextlib.suppress(OSError), path.open("rb") as file:
            if entry_for(file.read(HEAD_BYTES)):
                return True
    return False
