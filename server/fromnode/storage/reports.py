"""The numbers that are attached to a model: accuracy reports, and the user's tables."""

import hashlib

from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.packing import pack, unpack
from fromnode.storage.quota import check_quota
from fromnode.storage.records import Records
from fromnode_graphs.errors import NotFoundError
from fromnode_graphs.schema import Numbers


class Reports:
    def __init__(self, blobs: Blobs, records: Records, quota_bytes: float) -> None:
        self._blobs = blobs
        self._records = records
        self._quota_bytes = quota_bytes

    def add(self, model_id: str, numbers: Numbers) -> str:
        return self.add_json(model_id, numbers.to_json())

    def add_json(self, model_id: str, content: bytes) -> str:
        check_quota(self._blobs, self._quota_bytes)
        return self.put(model_id, content)

    def put(self, model_id: str, content: bytes) -> str:
        """Whatever the quota. Named by content, like everything that a link can point to."""
        numbers_id = hashlib.sha256(content).hexdigest()[:12]
        self._blobs.put(layout.key(model_id, layout.report(numbers_id)), pack(content))
        return numbers_id

    def content(self, model_id: str, numbers_id: str) -> bytes:
        return unpack(self._blobs.get(self._existing_key(model_id, numbers_id)), "table of numbers")

    def delete(self, model_id: str, numbers_id: str) -> None:
        self._blobs.delete(self._existing_key(model_id, numbers_id))

    def _existing_key(self, model_id: str, numbers_id: str) -> str:
        self._records.get(model_id)
        if layout.report(numbers_id) not in self._blobs.keys(layout.key(model_id)):
            raise NotFoundError("This model has no such numbers; get the model to see which it has.")
        return layout.key(model_id, layout.report(numbers_id))
