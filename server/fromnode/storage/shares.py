"""The team's token, and the keys that let a link read one model."""

import re
import secrets

from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.store import Store

KEY = re.compile(r"[0-9a-f]{40}")


def made_up_once(blobs: Blobs, key: str) -> str:
    """A random text that every process on this store gets alike."""
    if not blobs.exists(key):
        blobs.put(key, secrets.token_urlsafe(24).encode(), replace=False)
    return (blobs.get(key) or b"").decode().strip() or secrets.token_urlsafe(24)


def stored_token(blobs: Blobs) -> str:
    """A token for a server that was given none."""
    return made_up_once(blobs, layout.TOKEN)


class Shares:
    """A model's id is a hash that anyone with the file can compute, so a link holds a random key in its place."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.blobs = store.blobs

    def _present_key(self, model_id: str) -> str | None:
        content = self.blobs.get(layout.key(model_id, layout.SHARE))
        return content.decode(errors="replace") if content else None

    def share(self, model_id: str) -> str:
        self._store.records.get(model_id)
        if not self._present_key(model_id):
            key = secrets.token_hex(20)
            self.blobs.put(f"{layout.SHARES}/{key}", model_id.encode())
            self.blobs.put(layout.key(model_id, layout.SHARE), key.encode(), replace=False)
        return self._present_key(model_id) or ""

    def revoke(self, model_id: str) -> None:
        if not self._store.records.has(model_id):
            raise layout.no_such_model()
        key = self._present_key(model_id)
        self.blobs.delete(layout.key(model_id, layout.SHARE))
        if key and KEY.fullmatch(key):
            self.blobs.delete(f"{layout.SHARES}/{key}")

    def model_of(self, key: str) -> str | None:
        model_id = (self.blobs.get(f"{layout.SHARES}/{key}") or b"").decode(errors="replace")
        # The model's own copy decides, so that a key dies with its model even if the file is uploaded again.
        return model_id if layout.MODEL_ID.fullmatch(model_id) and self._present_key(model_id) == key else None
