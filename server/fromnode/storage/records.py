"""What makes a model exist: its record, and the program from which its stages are made."""

import time

from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.tasks.packed import parse, unpack
from fromnode_graphs.schema.model import Model, Sources


class Records:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def ids(self) -> list[str]:
        return [name for name in self._blobs.names(layout.MODELS) if layout.MODEL_ID.fullmatch(name) and self.has(name)]

    def has(self, model_id: str) -> bool:
        return self._blobs.exists(layout.key(model_id, layout.RECORD))

    def get(self, model_id: str) -> Model:
        """The model as it was uploaded: its stages are those that the file itself holds."""
        content = self._blobs.get(layout.key(model_id, layout.RECORD))
        if content is None:
            raise layout.no_such_model()
        return parse(Model, content, "record of this model")

    def put(self, model: Model) -> None:
        self._blobs.put(layout.key(model.id, layout.RECORD), model.to_json())

    def has_program(self, model_id: str) -> bool:
        return self._blobs.exists(layout.key(model_id, layout.PROGRAM))

    def packed_program(self, model_id: str) -> bytes | None:
        return self._blobs.get(layout.key(model_id, layout.PROGRAM))

    def put_program(self, model_id: str, packed: bytes) -> None:
        self._blobs.put(layout.key(model_id, layout.PROGRAM), packed)

    def put_sources(self, model_id: str, packed: bytes) -> None:
        self._blobs.put(layout.key(model_id, layout.SOURCES), packed)

    def sources(self, model_id: str) -> bytes:
        """As JSON. A model that came without them has no files."""
        if not self.get(model_id).has_sources:
            return Sources(files={}).to_json()
        return unpack(self._blobs.get(layout.key(model_id, layout.SOURCES)), "source text")

    def put_shipped(self, model_id: str, packed: bytes) -> None:
        self._blobs.put(layout.key(model_id, layout.SHIPPED), packed)

    def shipped(self, model_id: str) -> bytes | None:
        """Of a .pte that came alone: an archive that stands for it in another upload."""
        packed = self._blobs.get(layout.key(model_id, layout.SHIPPED))
        return packed and unpack(packed, "description of the .pte")

    def renew(self, model_id: str) -> None:
        # Beside the record, since writing the record again could undo a rename or a delete.
        self._blobs.put(layout.key(model_id, layout.RENEWED), b"%d" % (time.time() + 1))

    def is_older(self, record: Model, moment: float) -> bool:
        """Whether it was last uploaded before that Unix time."""
        if record.created >= moment:
            return False
        renewed = self._blobs.get(layout.key(record.id, layout.RENEWED)) or b""
        return not renewed.isdigit() or int(renewed) < moment
