"""The profiles that are attached to a model."""

import contextlib
import functools

from fromnode.errors import DamagedError
from fromnode.storage import layout
from fromnode.storage.attached import Attached
from fromnode.storage.blobs import Blobs
from fromnode.storage.packing import parse, unpack
from fromnode.storage.records import Records
from fromnode_graphs.errors import BadInputError, NotFoundError
from fromnode_graphs.schema import Document


class _Machine(Document):
    host: str | None = None


class StoredProfiles(Attached):
    def __init__(self, blobs: Blobs, records: Records, quota_bytes: float) -> None:
        super().__init__(blobs, records, quota_bytes, layout.profile, "profile")
        # An id is a hash of the content, so the answer never changes.
        self._has_host = functools.lru_cache(maxsize=4096)(self._read_host)

    def content(self, model_id: str, profile_id: str) -> bytes:
        return unpack(self._blobs.get(self._existing_key(model_id, profile_id)), "profile")

    def is_own(self, model_id: str, profile_id: str) -> bool:
        """Whether the model's recording holds it. Only those were measured on the host."""
        with contextlib.suppress(DamagedError, NotFoundError):
            return self._has_host(model_id, profile_id)
        return False

    def delete(self, model_id: str, its_id: str) -> None:
        if self.is_own(model_id, its_id):
            raise BadInputError("This profile is a part of the recording; it goes only when the model is deleted.")
        super().delete(model_id, its_id)

    def _read_host(self, model_id: str, profile_id: str) -> bool:
        return parse(_Machine, self.content(model_id, profile_id), "profile").host is not None
