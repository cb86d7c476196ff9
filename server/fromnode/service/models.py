"""Uploading, pairing, listing, renaming and deleting models."""

import contextlib
import hashlib
import io
import time
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import IO

from fromnode.service.measurements import Measurements
from fromnode.service.stage_jobs import StageJobs
from fromnode.storage.derived import paired
from fromnode.storage.ingest import clean_name, ingest, is_whole, printable_name
from fromnode.storage.shares import Shares
from fromnode.storage.store import Store
from fromnode.storage.uploaded import Uploaded, is_a_record
from fromnode.storage.weightless import as_one, blaming, checked_entries, joint_name
from fromnode_graphs import limits
from fromnode_graphs.errors import BadInputError, FromnodeError, TooLargeError
from fromnode_graphs.schema import Model


class Models:
    def __init__(
        self, store: Store, shares: Shares, stages: StageJobs, measurements: Measurements, expire_days: float
    ) -> None:
        self._expire_days = expire_days
        self._store = store
        self._shares = shares
        self._stages = stages
        self._measurements = measurements

    def upload(self, file: IO[bytes], file_name: str, *, lower: bool = True) -> tuple[Model, bool]:
        """The file's first model, and whether it is new."""

        def admit(members: list[Uploaded]) -> None:
            self._stages.check_room_to_lower(member.id for member in members if lower and member.has_program)

        model_ids, created = ingest(self._store, file, file_name, admit)
        for model_id in model_ids:
            self._renew(model_id)
        for model_id in filter(self._store.records.has_program, model_ids if lower else ()):
            self._stages.lower(model_id)
        return self._store.model(model_ids[0]), created

    def upload_together(self, files: Sequence[tuple[IO[bytes], str]]) -> tuple[Model, bool]:
        """Takes files with their names, such as a recording and its .pte, as one upload."""
        if len(files) == 1:
            return self.upload(*files[0])
        if len(files) > limits.MODELS_PER_ARCHIVE:
            raise TooLargeError(f"That is more than {limits.MODELS_PER_ARCHIVE} files; upload fewer at a time.")
        archives = []
        for file, name in files:
            with blaming(name, len(files)):
                archives.append(self._store.capped.run(checked_entries, file))
            if sum(map(len, archives)) > limits.INFLATED_GRAPH_BYTES:
                raise TooLargeError("The graphs in these files are too large together; upload fewer at a time.")
        return self.upload(io.BytesIO(as_one(archives)), joint_name(PureWindowsPath(name).name for _, name in files))

    def add_origin(self, model_id: str, file: IO[bytes], name: str) -> Model:
        """A stored .pte with its recording or ETRecord, as a new model. Any other file is a model of its own."""
        record = self._store.records.get(model_id)
        if not self._store.capped.run(is_a_record, file):
            return self.upload(file, name)[0]
        if not (shipped := self._store.records.shipped(model_id)):
            raise BadInputError("Too little of this .pte is stored to prove a pair; drop both files together.")
        return self.upload_together([(file, name), (io.BytesIO(shipped), record.name)])[0]

    def pair(self, first_id: str, second_id: str) -> Model:
        """Two uploads as one model: a float program beside its quantized one, or two exports side by side."""
        store = self._store
        models = [store.records.get(model_id) for model_id in (first_id, second_id)]
        graphs = [store.stages.packed(model.id, model.stages[0].id) for model in models]
        content, swapped = store.capped.run(paired, graphs[0], graphs[1])
        first, second = reversed(models) if swapped else models
        pair_id = hashlib.sha256(f"pair {first.id} {second.id}".encode()).hexdigest()[:24]
        if not is_whole(store, pair_id):
            name = clean_name(f"{first.name} and {second.name}")
            store.add_packed([(content.record(pair_id, name, files=[first.id, second.id]), content)])
        self._renew(pair_id)
        return store.model(pair_id)

    def _renew(self, model_id: str) -> None:
        if self._expire_days:
            self._store.records.renew(model_id)

    def has_expired(self, record: Model) -> bool:
        days = self._expire_days
        return bool(days) and self._store.records.is_older(record, time.time() - days * 86_400)

    def records(self) -> list[Model]:
        """Every model as it was uploaded, newest first."""
        records = []
        for model_id in self._store.records.ids():
            # One damaged or just deleted record must not hide the others.
            with contextlib.suppress(FromnodeError):
                records.append(self._store.records.get(model_id))
        return sorted(records, key=lambda record: -record.created)

    def recent(self, limit: int | None) -> list[Model]:
        return [self._store.with_states(record) for record in self.records()[:limit]]

    def rename(self, model_id: str, name: str) -> Model:
        if not printable_name(name):
            raise BadInputError("A model's name cannot be blank; type at least one visible character.")
        self._store.records.put(self._store.records.get(model_id).model_copy(update={"name": clean_name(name)}))
        return self._store.model(model_id)

    def delete(self, model_id: str) -> None:
        self._shares.revoke(model_id)
        self._store.delete(model_id)
        self._measurements.drop_unwanted()
