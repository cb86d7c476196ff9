"""Finds a recording's source files on this machine. Only a command does that, for a recording that its user named."""

import contextlib
import itertools
import os
import sys
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from fromnode.commands.terminal import printable
from fromnode.output import holds_other_data
from fromnode_graphs import limits
from fromnode_graphs.read.recording import ENTRY
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.model import SourceFile, Sources
from fromnode_graphs.sources.code import text_digest

_MOST_FOLDERS = 300
_MOST_FILES = 1000


class _Recording(Document):
    sources: Sources | None = None


def recorded_sources(path: Path) -> Sources | None:
    """Whoever opens the file says what is wrong with it."""
    faults = (OSError, KeyError, zipfile.BadZipFile, zlib.error, ValidationError)
    with contextlib.suppress(*faults):
        if path.is_file() and not holds_other_data(path, "recording"):
            with zipfile.ZipFile(path) as archive, archive.open(ENTRY) as entry:
                document = entry.read(limits.RECORDING_BYTES)
            # It is near the end, and the stages before it take long to parse.
            return _Recording.model_validate_json(b"{" + document[document.rfind(b'"sources":{"format"') :]).sources
    return None


def _below(tops: Sequence[Path]) -> Iterator[Path]:
    folders = list(tops)
    for folder in itertools.islice(folders, _MOST_FOLDERS):
        yield folder
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            inside = itertools.islice(entries, _MOST_FILES)
            folders += sorted(Path(it.path) for it in inside if it.is_dir() and not it.name.startswith((".", "__")))


def _texts_named(name: str, recording: Path) -> Iterator[tuple[Path, str]]:
    parts = [part for part in PurePosixPath(name).parts if not part.startswith("(")]
    if not name.endswith(".py") or name.startswith("/") or ".." in parts or "\\" in name or ":" in name:
        return
    tops = [*dict.fromkeys([recording.absolute().parent, Path.cwd()])]
    for folder in itertools.chain(tops, *(top.parents for top in tops), map(Path, sys.path), _below(tops)):
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            if (path := folder.joinpath(*parts)).is_file() and path.stat().st_size <= limits.SOURCE_BYTES:
                with tokenize.open(path) as file:
                    text = file.read()
                yield path, text


def _is_a_version_of(recorded: SourceFile, text: str) -> bool:
    """Another project's model.py has the name, but none of the statements."""
    return not recorded.lines or any(line.strip() in text for line in recorded.lines.values() if len(line.strip()) > 3)


def local_sources(paths: Sequence[Path]) -> Sources:
    """The files that are as they were recorded. Those that have changed are also named on standard error."""
    found = Sources(files={})
    for path in paths:
        sources = recorded_sources(path)
        for name, recorded in itertools.islice(((sources and sources.recorded) or {}).items(), _MOST_FILES):
            versions = []
            for place, text in _texts_named(name, path):
                if text_digest(text) == recorded.digest:
                    found.files[name] = text
                    break
                versions += [place] * _is_a_version_of(recorded, text)
            if versions and name not in found.files:
                found.changed = [*(found.changed or ()), name]
                note = f"fromnode: {versions[0]} has changed since it was recorded, so its lines may have moved."
                print(printable(note), file=sys.stderr)
    return found
