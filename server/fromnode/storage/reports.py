"""The numbers that are attached to a model: accuracy reports, and the user's tables."""

from fromnode.storage import layout
from fromnode.storage.attached import Attached
from fromnode.storage.blobs import Blobs
from fromnode.storage.packing import unpack
from fromnode.storage.records import Records
from fromnode_graphs.schema import Numbers


class Reports(Attached):
    def __init__(self, blobs: Blobs, records: Records, quota_bytes: float) -> None:
        super().__init__(blobs, records, quota_bytes, layout.report, "numbers")

    def add(self, model_id: str, numbers: Numbers) -> str:
        return self.add_json(model_id, numbers.to_json())

    def content(self, model_id: str, numbers_id: str) -> bytes:
        return unpack(self._blobs.get(self._existing_key(model_id, numbers_id)), "table of numbers")
