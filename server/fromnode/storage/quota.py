"""How large the store may grow."""

from fromnode.errors import StorageError
from fromnode.storage.blobs import Blobs


def check_quota(blobs: Blobs, quota_bytes: float) -> None:
    if quota_bytes and blobs.size() >= quota_bytes:
        raise StorageError("The store has reached its quota; delete some models, or raise --quota-gib.")
