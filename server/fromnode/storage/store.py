"""The parts of the store, and a model as the whole that they make."""

from fromnode.old_names import OldStoreMethods
from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.holds import MissingHolds
from fromnode.storage.job_states import JobStates
from fromnode.storage.quota import check_quota
from fromnode.storage.records import Records
from fromnode.storage.reports import Reports
from fromnode.storage.stages import Stages
from fromnode_graphs.kinds import stage_kinds
from fromnode_graphs.schema import Bundle, Model, Offer


class Store(OldStoreMethods):
    def __init__(self, blobs: Blobs, quota_bytes: float = 0) -> None:
        self.blobs = blobs
        self.records = Records(blobs)
        self.jobs = JobStates(blobs)
        self.stages = Stages(blobs, self.records, self.jobs)
        self.reports = Reports(blobs, self.records, quota_bytes)
        self._missing_holds = MissingHolds(blobs, self.stages)
        self._quota_bytes = quota_bytes

    def add(self, model: Model, bundle: Bundle, program: bytes | None) -> None:
        """`model.stages` are those that the file itself holds. The record goes last: it makes the model exist."""
        check_quota(self.blobs, self._quota_bytes)
        if program is not None:
            self.records.put_program(model.id, program)
        for numbers in bundle.numbers:
            self.reports.add(model.id, numbers)
        for graph in bundle.graphs:
            self.stages.put(model.id, graph)
        self.records.put(model)

    def model(self, model_id: str) -> Model:
        return self.with_states(self.records.get(model_id))

    def with_states(self, model: Model) -> Model:
        """Adds to a record its reports, and the present state of its jobs."""
        self._missing_holds.fill_in(model)
        # One listing, since each question to a bucket is a round trip.
        names = self.blobs.keys(layout.key(model.id))
        for kind in stage_kinds().values() if layout.PROGRAM in names else ():
            if state := self.stages.state(model.id, kind.id, names):
                model.stages.append(state)
            else:
                model.available.append(Offer(id=kind.id, title=kind.title, holds=kind.holds))
        if measurements := self.jobs.measurements(model.id, names):
            model.measurement = self.jobs.get(model.id, measurements[-1], names)
        if model.measurement and model.measurement.numbers:
            # It may have ended since the listing.
            names.add(layout.report(model.measurement.numbers))
        model.shared = layout.SHARE in names or None
        model.numbers = layout.found(names, layout.report("*"))
        return model

    def delete_numbers(self, model_id: str, numbers_id: str) -> None:
        """Deletes a report, with the measurement that points to it."""
        measurement = self.model(model_id).measurement
        if measurement and measurement.numbers == numbers_id:
            self.jobs.forget_measurements(model_id)
        self.reports.delete(model_id, numbers_id)

    def delete(self, model_id: str) -> None:
        self.blobs.delete(layout.key(model_id, layout.RECORD))
        self.blobs.delete_folder(layout.key(model_id))
