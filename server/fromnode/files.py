"""The one way in: any set of files, told apart by content, stripped of weights, named and grouped."""

import contextlib
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from fromnode.capped import Capped
from fromnode_graphs import limits
from fromnode_graphs.errors import BadInputError, TooLargeError, quoted
from fromnode_graphs.read import lookalikes
from fromnode_graphs.read.archive import read_entries
from fromnode_graphs.read.etdump import is_etdump
from fromnode_graphs.read.logs.log import read_log
from fromnode_graphs.read.pte.excerpt import DATA_ENTRY, PROGRAM_ENTRY, Excerpt, entry_for
from fromnode_graphs.read.pte.files import Shipped
from fromnode_graphs.read.pte.methods import read_ptd, read_pte

_LONGEST_NAME = 200


class Named(NamedTuple):
    file: IO[bytes]
    name: str

    def read(self, most: int) -> bytes:
        self.file.seek(0)
        return self.file.read(most)


def printable_name(name: str) -> str:
    return "".join(letter for letter in name if letter.isprintable()).strip()[:_LONGEST_NAME]


def clean_name(name: str) -> str:
    return printable_name(name) or "model.pt2"


@contextlib.contextmanager
def blaming(name: str, among: int) -> Iterator[None]:
    """Of several files, an error says which one it is about."""
    try:
        yield
    except BadInputError as error:
        if among > 1:
            error.args = (f"{quoted(name)}: {error}", *error.args[1:])
        raise


def _zipped(entries: Iterable[tuple[str, bytes]], method: int = zipfile.ZIP_STORED) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method, compresslevel=1) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return packed.getvalue()


def _stripped(file: IO[bytes]) -> tuple[bytes, list[str]]:
    """An archive of the file's graph entries, as the browser would send it, and which are of a .pte or .ptd."""
    entries, shipped = read_entries(file), []
    for entry in entries:
        # Their faults are found now, while it is known which file has them.
        if read := {PROGRAM_ENTRY: read_pte, DATA_ENTRY: read_ptd}.get(entry.role):
            read(Excerpt.parse(entry.content))
            shipped.append(entry.role)
    return _zipped(((entry.path, entry.content) for entry in entries), zipfile.ZIP_DEFLATED), shipped


def excerpts_archive(files: Shipped) -> bytes:
    """As an upload of them would be."""
    program, *data = files.excerpts()
    return _zipped([(PROGRAM_ENTRY, program), *((f"{number}/{DATA_ENTRY}", it) for number, it in enumerate(data))])


def _holds_an_error(file: IO[bytes]) -> bool:
    return bool(read_log(file.read(limits.LOG_BYTES + 1)))


@dataclass(frozen=True)
class Files:
    parts: list[Named]
    """The files that hold graphs. Of several, each is already without its weights."""
    is_pair: bool
    """Whether they are two models that stand side by side. Otherwise they are one."""
    dumps: list[Named]
    logs: list[Named]

    def models(self) -> list[Named]:
        """Each as one archive, under its name."""
        if self.is_pair or not self.parts[1:]:
            return self.parts
        archive = _zipped((f"{number}.zip", it.read(-1)) for number, it in enumerate(self.parts))
        return [Named(io.BytesIO(archive), " and ".join(sorted(it.name for it in self.parts)))]

    def without_weights(self) -> "Files":
        """All that a server needs, in memory."""
        parts = (
            self.parts if self.parts[1:] else [Named(io.BytesIO(_stripped(file)[0]), name) for file, name in self.parts]
        )
        dumps = [Named(io.BytesIO(it.read(limits.DUMP_BYTES + 1)), it.name) for it in self.dumps]
        return Files(parts, self.is_pair, dumps, [])


def sort_files(given: Iterable[tuple[IO[bytes], str]], capped: Capped) -> Files:
    """A .pte and whatever comes with it are one model, and two .pte files or two others are a pair."""
    named = [Named(file, PureWindowsPath(name).name) for file, name in given]
    if len(named) > limits.MODELS_PER_ARCHIVE:
        raise TooLargeError(f"That is more than {limits.MODELS_PER_ARCHIVE} files; give fewer at a time.")
    parts, dumps, logs = [], [], []
    for it in named:
        head = it.read(lookalikes.HEAD_BYTES)
        if is_etdump(head):
            dumps.append(it)
        elif not entry_for(head) and lookalikes.may_be_a_log(head) and capped.run(_holds_an_error, it.file):
            logs.append(it)
        else:
            parts.append(it)
    if not parts:
        raise BadInputError(lookalikes.LONE_DUMP if dumps else lookalikes.LONE_LOG if logs else lookalikes.NO_FILE)
    if not parts[1:]:
        # Whoever reads it finds its faults, and a large graph is then inflated only once.
        return Files(parts, False, dumps, logs)
    stripped, roles, size = [], [], 0
    for file, name in parts:
        with blaming(name, len(parts)):
            archive, shipped = capped.run(_stripped, file)
        if (size := size + len(archive)) > limits.INFLATED_GRAPH_BYTES:
            raise TooLargeError("The graphs in these files are too large together; give fewer at a time.")
        stripped.append(Named(io.BytesIO(archive), name))
        roles.append(shipped)
    has_shipped = any(roles)
    if not has_shipped and parts[2:]:
        raise BadInputError("That is more than two models, and none is a .pte; give one, or two to compare them.")
    return Files(stripped, not has_shipped or [it.count(PROGRAM_ENTRY) for it in roles] == [1, 1], dumps, logs)


@contextlib.contextmanager
def opened(paths: Sequence[Path], reader_gib: float) -> Iterator[Files]:
    with contextlib.ExitStack() as stack:
        try:
            given = [(stack.enter_context(path.open("rb")), path.name) for path in paths]
        except OSError as error:
            raise BadInputError(f"Cannot read {error.filename!r} ({error.strerror}); check the path.") from None
        yield sort_files(given, Capped(reader_gib, serves_others=False))
