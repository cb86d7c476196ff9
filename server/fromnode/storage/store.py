"""The parts of the store, and a model as the whole that they make."""

import contextlib
from collections.abc import Sequence

from fromnode.capped import Capped
from fromnode.errors import DamagedError, StorageError
from fromnode.storage import layout
from fromnode.storage.attached import Attached, StoredProfiles
from fromnode.storage.blobs import Blobs
from fromnode.storage.job_states import JobStates
from fromnode.storage.quota import check_quota
from fromnode.storage.records import Records
from fromnode.storage.stages import Stages
from fromnode.tasks.packed import PackedModel
from fromnode_graphs.errors import NotFoundError
from fromnode_graphs.kinds import kinds_among
from fromnode_graphs.schema.model import Model


class Store:
    def __init__(self, blobs: Blobs, quota_bytes: float = 0, capped: Capped | None = None) -> None:
        self.capped = capped or Capped()
        self.blobs = blobs
        self.records = Records(blobs)
        self.jobs = JobStates(blobs)
        self.stages = Stages(blobs, self.records, self.jobs, self.capped)
        self._upgrade = self.stages.upgrade
        self.numbers = Attached(blobs, self.records, quota_bytes, layout.numbers, "table of numbers")
        self.profiles = StoredProfiles(blobs, self.records, quota_bytes, self._upgrade)
        self._quota_bytes = quota_bytes

    def add_packed(self, models: Sequence[tuple[Model, PackedModel]]) -> None:
        """Stores all of them or none. One that is already there is repaired, whatever the quota, and keeps its name."""
        new = [model.id for model, _ in models if not self.records.has(model.id)]
        if new:
            check_quota(self.blobs, self._quota_bytes)
        try:
            for model, content in models:
                self._put_content(model.id, content)
            # The records go last: they make the models exist.
            for model, _ in models:
                with contextlib.suppress(NotFoundError, DamagedError):
                    model = model.model_copy(update={"name": self.records.get(model.id).name})
                self.records.put(model)
        except StorageError:
            for model_id in new:
                with contextlib.suppress(StorageError):
                    self.delete(model_id)
            raise

    def _put_content(self, model_id: str, content: PackedModel) -> None:
        if content.program is not None:
            self.records.put_program(model_id, content.program)
        if content.sources is not None:
            self.records.put_sources(model_id, content.sources)
        if content.shipped is not None:
            self.records.put_shipped(model_id, content.shipped)
        for numbers in content.numbers:
            self.numbers.put(model_id, numbers)
        for profile in content.profiles.values():
            self.profiles.put(model_id, profile)
        for graph in content.graphs:
            self.stages.put(model_id, graph)

    def record(self, model_id: str) -> Model:
        """With the stages that its files hold, and no others."""
        record = self.records.get(model_id)
        self._upgrade.add_names(record)
        return record

    def model(self, model_id: str) -> Model:
        model = self.with_states(self.record(model_id))
        # One that was deleted meanwhile would seem to have no jobs, and a page would stop waiting without a word.
        if not self.records.has(model_id):
            raise layout.no_such_model()
        return model

    def with_states(self, model: Model) -> Model:
        """Adds to a record its reports, and the present state of its jobs."""
        self._upgrade.add_holds(model)
        # One listing, since each question to a bucket is a round trip.
        names = self.blobs.keys(layout.key(model.id))
        asked = {*layout.jobs(names)} - {stage.id for stage in model.stages}
        for kind in kinds_among(asked) if layout.PROGRAM in names else ():
            if state := self.stages.state(model.id, kind.id, names):
                model.stages.append(state)
            elif kind.id == kind.recipe:
                model.available.append(kind.offer())
        if measurements := self.jobs.measurements(model.id, names):
            model.measurement = self.jobs.get(model.id, measurements[-1], names)
        if model.measurement and model.measurement.numbers:
            # It may have ended since the listing.
            names.add(layout.numbers(model.measurement.numbers))
        model.shared = layout.SHARE in names or None
        model.numbers = layout.found(names, layout.numbers("*"))
        model.profiles = layout.found(names, layout.profile("*")) or None
        model.own_profiles = [it for it in model.profiles or () if self.profiles.is_own(model.id, it)] or None
        return model

    def delete_numbers(self, model_id: str, numbers_id: str) -> None:
        """Deletes a report, with the measurement that points to it."""
        measurement = self.model(model_id).measurement
        if measurement and measurement.numbers == numbers_id:
            self.jobs.forget_measurements(model_id)
        self.numbers.delete(model_id, numbers_id)

    def delete(self, model_id: str) -> None:
        self.blobs.delete(layout.key(model_id, layout.RECORD))
        self.blobs.delete_folder(layout.key(model_id))
