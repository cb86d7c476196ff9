"""How large the store may grow."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from fromnode.errors import StorageError
from fromnode.storage.blobs import Blobs


@dataclass
class _Upload:
    is_admitted: bool = False


_upload: ContextVar[_Upload | None] = ContextVar("upload", default=None)


@contextlib.contextmanager
def one_upload() -> Iterator[None]:
    """The quota is asked once for all that is stored within, so it never refuses a second part and leaves the first."""
    outer = _upload.set(_upload.get() or _Upload())
    try:
        yield
    finally:
        _upload.reset(outer)


def check_quota(blobs: Blobs, quota_bytes: float) -> None:
    upload = _upload.get() or _Upload()
    if quota_bytes and not upload.is_admitted and blobs.size() >= quota_bytes:
        raise StorageError("The store has reached its quota; delete some models, or raise --quota-gib.")
    upload.is_admitted = True
