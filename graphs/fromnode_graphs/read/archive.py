"""Finds the graph entries of an archive, and reads nothing else."""

import hashlib
import os
import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from fromnode_graphs import limits
from fromnode_graphs.allowance import spend
from fromnode_graphs.errors import BadInputError, TooLargeError, quoted
from fromnode_graphs.read import lookalikes
from fromnode_graphs.read.pte import excerpt

# Matched by suffix, because people zip archives again. The page's shell/upload/slice.js has the same two patterns.
GRAPH_ENTRY = re.compile(
    r"(?:^|/)(models/[^/]+\.json|serialized_exported_program\.json"
    r"|fromnode/(?:stages\.json|program\.pte|data\.ptd)"
    r"|exported_program|export_graph_id|debug_handle_map|delegate_map|edge_dialect_exported_program(?:/[^/]+)?"
    r"(?<!_state_dict)(?<!_constants)(?<!_example_inputs))$"
)
NESTED_ARCHIVE = re.compile(r"\.(pt2|zip)$", re.IGNORECASE)

RECORDED_EDGE = "edge_dialect_exported_program"

# The further programs of an ETRecord stand beside its edge program, as NAME/METHOD, each with three pickles.
_EXTRA_RECORDED = re.compile(r".+/[^/]+(?<!_state_dict)(?<!_constants)(?<!_example_inputs)")
_LITTER = re.compile(r"(^|/)(__MACOSX/|\._)")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OverflowError)
_CHUNK = limits.MIB


@dataclass(frozen=True)
class Entry:
    path: str
    """Where it stands in the upload, through any nested archives."""
    role: str
    """The part of the path that is the same however the archive was zipped."""
    content: bytes


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(_CHUNK):
        yield chunk


def read_entries(file: IO[bytes]) -> list[Entry]:
    """The graph entries of a seekable file, in an order that does not depend on how it was zipped."""
    size = file.seek(0, os.SEEK_END)
    span = range(size)

    def read(offset: int, length: int, *, is_kept: bool = True) -> bytes:
        spend(length * is_kept)
        file.seek(span.start + offset)
        return file.read(len(span[offset : offset + length]))

    span = excerpt.bundled_span(read, size) or span
    if role := excerpt.entry_for(read(0, excerpt.HEAD_BYTES)):
        chunks = (read(at, _CHUNK, is_kept=False) for at in range(0, len(span), _CHUNK))
        return [Entry(role, role, excerpt.cut_excerpt(read, len(span), chunks).to_bytes())]
    search = _Search(size)
    entries = sorted(search.entries(file, "", 0), key=lambda entry: (entry.role, entry.content))
    if not entries:
        raise BadInputError(lookalikes.describe_entries(search.names))
    return entries


def content_id(entries: list[Entry], member: int) -> str:
    """Names one model of an archive. A whole and a sliced upload of the archive give the same name."""
    digest = hashlib.sha256(str(member).encode())
    for entry in entries:
        digest.update(f"\0{entry.role}\0{len(entry.content)}\0".encode())
        digest.update(entry.content)
    return digest.hexdigest()[:24]


def _open(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        _check_directory_size(file)
        return zipfile.ZipFile(file)
    except (*_ZIP_FAULTS, NotImplementedError, OSError):
        file.seek(0)
        raise BadInputError(lookalikes.describe_bytes(file.read(lookalikes.HEAD_BYTES))) from None


def _refuse_if_cut_off(file: IO[bytes], archive: zipfile.ZipFile) -> None:
    """A .pt2 that lost its end opens as the last zip stored in it, which is torch.save's file of example inputs."""
    if min((info.header_offset for info in archive.infolist()), default=0) > 0:
        file.seek(0)
        raise BadInputError(lookalikes.describe_bytes(file.read(lookalikes.HEAD_BYTES)))


def _too_many_entries() -> TooLargeError:
    return TooLargeError(f"The archive has more than {limits.ARCHIVE_ENTRIES:,} entries; upload one .pt2 on its own.")


def _check_directory_size(file: IO[bytes]) -> None:
    # ZipFile builds an object for every entry before their number can be asked for.
    end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if end and end[5] > limits.ARCHIVE_ENTRIES * 256:
        raise _too_many_entries()
    spend(16 * end[5] if end else 0)


def _extra_recorded(names: Iterable[str], graphs: dict[str, str]) -> dict[str, str]:
    """Only where the record is the whole archive: beside a folder that holds one, other files can be anything."""
    if not any(name == role and role.startswith(RECORDED_EDGE) for name, role in graphs.items()):
        return {}
    return {name: name for name in names if name not in graphs and _EXTRA_RECORDED.fullmatch(name)}


class _Search:
    """One walk through an upload and the archives inside it, which share the limits."""

    def __init__(self, upload_bytes: int) -> None:
        self.names: list[str] = []
        self._graph_bytes = 0
        self._nested_bytes = 0
        # Weights hardly compress, so a zip that grows this much holds something else.
        plausible = max(limits.NESTED_BYTES_AT_ANY_GROWTH, limits.NESTED_GROWTH * upload_bytes)
        self._most_nested_bytes = min(plausible, limits.NESTED_ARCHIVE_BYTES)

    def entries(self, file: IO[bytes], folder: str, depth: int) -> Iterator[Entry]:
        with _open(file) as archive:
            members = {info.filename.replace("\\", "/"): info for info in archive.infolist()}
            members = {name: info for name, info in members.items() if not _LITTER.search(name)}
            self.names += members
            if len(self.names) > limits.ARCHIVE_ENTRIES:
                raise _too_many_entries()
            graphs = {name: match[1] for name in members if (match := GRAPH_ENTRY.search(name))}
            graphs |= _extra_recorded(members, graphs)
            if not graphs and not any(map(NESTED_ARCHIVE.search, members)):
                _refuse_if_cut_off(file, archive)
            for name, role in graphs.items():
                self._count_graph(members[name].file_size)
                yield Entry(folder + name, role, b"".join(_chunks(archive, members[name])))
            for name in () if graphs else filter(NESTED_ARCHIVE.search, members):
                chunks = _chunks(archive, members[name])
                if not (first := next(chunks, b"")).startswith(b"PK"):
                    raise BadInputError(lookalikes.describe_bytes(first[: lookalikes.HEAD_BYTES]))
                self._count_nested(members[name].file_size, depth)
                with tempfile.TemporaryFile() as inner:
                    inner.write(first)
                    inner.writelines(chunks)
                    yield from self.entries(inner, f"{folder}{name}/", depth + 1)

    def _count_graph(self, size: int) -> None:
        self._graph_bytes += size
        if self._graph_bytes > limits.INFLATED_GRAPH_BYTES:
            raise TooLargeError(
                f"The graphs in this archive inflate to more than {limits.INFLATED_GRAPH_BYTES // limits.MIB} MiB; "
                "export a part of the model instead."
            )
        # More than inflating takes: what is too large to parse here need not be inflated here first.
        spend(6 * size)

    def _count_nested(self, size: int, depth: int) -> None:
        self._nested_bytes += size
        if depth >= limits.ARCHIVE_NESTING or self._nested_bytes > self._most_nested_bytes:
            raise TooLargeError("The archives inside this zip are too large or too deeply nested; unzip it first.")
        spend(size)


def _chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
    # Only these two methods inflate a bounded amount at a time.
    if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInputError(
            f"The entry {quoted(info.filename)} is encrypted or oddly compressed; unzip the file first."
        )
    try:
        with archive.open(info) as stream:
            while chunk := stream.read(_CHUNK):
                yield chunk
    except (*_ZIP_FAULTS, NotImplementedError, OSError):
        raise BadInputError(f"The entry {quoted(info.filename)} is damaged; download or copy the file again.") from None
