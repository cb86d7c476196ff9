"""The profiles that are attached to a model."""

from fromnode.storage import layout
from fromnode.storage.attached import Attached
from fromnode.storage.blobs import Blobs
from fromnode.storage.packing import unpack
from fromnode.storage.records import Records


class StoredProfiles(Attached):
    def __init__(self, blobs: Blobs, records: Records, quota_bytes: float) -> None:
        super().__init__(blobs, records, quota_bytes, layout.profile, "profile")

    def content(self, model_id: str, profile_id: str) -> bytes:
        return unpack(self._blobs.get(self._existing_key(model_id, profile_id)), "profile")
