"""Documents that are attached to a model, and named by their content like everything that a link can point to."""

import contextlib
import functools
from collections.abc import Callable

from fromnode.errors import DamagedError
from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.quota import check_quota
from fromnode.storage.records import Records
from fromnode.storage.upgrade import Upgrade
from fromnode.tasks.packed import id_of, pack, parse, unpack
from fromnode_graphs.errors import BadInputError, NotFoundError
from fromnode_graphs.schema.document import Document


class Attached:
    def __init__(
        self, blobs: Blobs, records: Records, quota_bytes: float, name: Callable[[str], str], noun: str
    ) -> None:
        """`name` says where one lies in a model's folder."""
        self._blobs = blobs
        self._records = records
        self._quota_bytes = quota_bytes
        self._name = name
        self._noun = noun

    def add(self, model_id: str, content: bytes) -> str:
        if not self._blobs.exists(layout.key(model_id, self._name(id_of(content)))):
            check_quota(self._blobs, self._quota_bytes)
        return self.put(model_id, content)

    def put(self, model_id: str, content: bytes) -> str:
        """Whatever the quota."""
        its_id = id_of(content)
        self._blobs.put(layout.key(model_id, self._name(its_id)), pack(content))
        return its_id

    def content(self, model_id: str, its_id: str) -> bytes:
        return unpack(self._blobs.get(self._existing_key(model_id, its_id)), self._noun)

    def delete(self, model_id: str, its_id: str) -> None:
        self._blobs.delete(self._existing_key(model_id, its_id))

    def _existing_key(self, model_id: str, its_id: str) -> str:
        self._records.get(model_id)
        if self._name(its_id) not in self._blobs.keys(layout.key(model_id)):
            raise NotFoundError(f"This model has no such {self._noun}; get the model to see which it has.")
        return layout.key(model_id, self._name(its_id))


class _Machine(Document):
    host: str | None = None


class StoredProfiles(Attached):
    def __init__(self, blobs: Blobs, records: Records, quota_bytes: float, upgrade: Upgrade) -> None:
        super().__init__(blobs, records, quota_bytes, layout.profile, "profile")
        self._upgrade = upgrade
        # An id is a hash of the content, so the answer never changes.
        self._has_host = functools.lru_cache(maxsize=4096)(self._read_host)

    def content(self, model_id: str, its_id: str) -> bytes:
        return self._upgrade.profile(super().content(model_id, its_id))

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
        return parse(_Machine, super().content(model_id, profile_id), "profile").host is not None
