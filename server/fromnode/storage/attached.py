"""Documents that are attached to a model, and named by their content like everything that a link can point to."""

import hashlib
from collections.abc import Callable

from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.packing import pack
from fromnode.storage.quota import check_quota
from fromnode.storage.records import Records
from fromnode_graphs.errors import NotFoundError


def id_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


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

    def add_json(self, model_id: str, content: bytes) -> str:
        if not self._blobs.exists(layout.key(model_id, self._name(id_of(content)))):
            check_quota(self._blobs, self._quota_bytes)
        return self.put(model_id, content)

    def put(self, model_id: str, content: bytes) -> str:
        """Whatever the quota."""
        its_id = id_of(content)
        self._blobs.put(layout.key(model_id, self._name(its_id)), pack(content))
        return its_id

    def delete(self, model_id: str, its_id: str) -> None:
        self._blobs.delete(self._existing_key(model_id, its_id))

    def _existing_key(self, model_id: str, its_id: str) -> str:
        self._records.get(model_id)
        if self._name(its_id) not in self._blobs.keys(layout.key(model_id)):
            raise NotFoundError(f"This model has no such {self._noun}; get the model to see which it has.")
        return layout.key(model_id, self._name(its_id))
