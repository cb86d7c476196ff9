"""Documents as stored bytes, and back. Whatever does not read back is named as damaged."""

import gzip
import io
import zlib
from typing import TypeVar

from pydantic import ValidationError

from fromnode.errors import DamagedError
from fromnode_graphs.errors import NotReadyError
from fromnode_graphs.schema import FORMAT, Document

Stored = TypeVar("Stored", bound=Document)


def pack(content: bytes) -> bytes:
    # gzip's checksum is also how damage is noticed.
    return gzip.compress(content, compresslevel=1, mtime=0)


def _damaged(what: str) -> DamagedError:
    return DamagedError(f"The stored {what} is damaged; upload the file again to repair it.")


def unpack(packed: bytes | None, what: str) -> bytes:
    try:
        if packed:
            return gzip.decompress(packed)
    except (OSError, EOFError, zlib.error):
        pass
    raise _damaged(what)


def verify(packed: bytes | None, what: str) -> bytes:
    """Returns what `unpack` would take, without ever holding what it would make."""
    try:
        if packed:
            with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
                while stream.read(2**18):
                    pass
            return packed
    except (OSError, EOFError, zlib.error):
        pass
    raise _damaged(what)


def parse(kind: type[Stored], content: bytes, what: str) -> Stored:
    try:
        document = kind.model_validate_json(content)
    except ValidationError:
        raise _damaged(what) from None
    if getattr(document, "format", FORMAT) > FORMAT:
        raise NotReadyError(f"The stored {what} was written by a newer fromnode; upgrade this server to open it.")
    return document
