"""Tells ETDumps from the files of a model. A dump is no part of its model, which has the same id with and without."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.read.etdump import HEAD_BYTES, is_etdump
from fromnode_graphs.read.lookalikes import LONE_DUMP

Named = tuple[IO[bytes], str]


def _is_dump(file: IO[bytes]) -> bool:
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return is_etdump(head)


def split_files(files: Sequence[Named]) -> tuple[list[Named], list[Named]]:
    """The model's files, and the dumps."""
    dumps = [it for it in files if _is_dump(it[0])]
    if len(dumps) == len(files):
        raise BadInputError(LONE_DUMP)
    return [it for it in files if it not in dumps], dumps


def split_paths(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The model's files, and the dumps."""
    dumps = []
    for path in paths:
        # Whoever reads the model's files says which cannot be read.
        with contextlib.suppress(OSError), path.open("rb") as file:
            dumps += [path] * _is_dump(file)
    if dumps and len(dumps) == len(paths):
        raise BadInputError(LONE_DUMP)
    return [path for path in paths if path not in dumps], dumps


@contextlib.contextmanager
def opened(paths: Sequence[Path]) -> Iterator[list[Named]]:
    with contextlib.ExitStack() as stack:
        yield [(stack.enter_context(path.open("rb")), path.name) for path in paths]
