"""The state machine of every job, on either queue. A queue only carries jobs to workers.

    request           run            finish
    -------> pending -----> running --------> ready
             |  ^  ^           |  |
             |  |  +-----------+  | fail, cancel
             |  |   give_back,    v
             |  |   lapsed hold
             |  +--- request --- failed
             +------ cancel -----^

A job is named by the stage that it makes, or else is a measurement. A measurement's files are with the one server that
took it, so that server holds it while it is pending too, and it fails where a stage would be pending again.
"""

import contextlib
import time

from fromnode.errors import StorageError
from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.changes import Changes
from fromnode.storage.job_notes import JobNotes, Note
from fromnode_graphs.kinds import kind_of
from fromnode_graphs.schema.model import JobState, Measurement

HOLD_SECONDS = 5
# Longer, since to lapse is final here, and a server that reads a large graph can be late.
_MEASUREMENT_HOLD_SECONDS = 12
_MEASUREMENT = "accuracy-"

_ABANDONED = "The server that had this measurement's files stopped before it was done; measure again."


def new_measurement() -> str:
    """A job's name that sorts after those before it."""
    return f"{_MEASUREMENT}{time.time_ns():020}"


def is_measurement(job: str) -> bool:
    return job.startswith(_MEASUREMENT)


def is_unfinished(state: JobState | None) -> bool:
    return state is not None and state.status in ("pending", "running")


def _unheld(job: str) -> Note:
    return Note(status="failed", error=_ABANDONED) if is_measurement(job) else Note(status="pending")


class JobStates:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._notes = JobNotes(blobs)
        self.changes = Changes()

    def get(self, model_id: str, job: str, names: set[str] | None = None) -> Measurement | None:
        """None if nobody has asked for it. `names` are those in the model's folder, if the caller has listed it."""
        names = self._blobs.keys(layout.key(model_id)) if names is None else names
        if layout.RECORD not in names:
            return None
        if layout.graph(job) in names:
            return Measurement(status="ready")
        note = self._notes.get(model_id, job, names)
        if layout.cancelled(job) in names and not (note and note.numbers):
            stage = "This stage was cancelled; retry it to make it."
            measurement = "This measurement was cancelled; measure again to get its report."
            return Measurement(status="failed", error=measurement if is_measurement(job) else stage, cancelled=True)
        if note and is_unfinished(note) and not note.is_held():
            note = _unheld(job)
        return note and Measurement(**vars(note))

    def measurements(self, model_id: str, names: set[str] | None = None) -> list[str]:
        """The model's measuring jobs, oldest first."""
        names = self._blobs.keys(layout.key(model_id)) if names is None else names
        return [job for job in layout.found(names, layout.state("*")) if is_measurement(job)]

    def asked_for(self, model_id: str) -> list[str]:
        return layout.jobs(self._blobs.keys(layout.key(model_id)))

    def request(self, model_id: str, job: str) -> None:
        self.set_cancelled(model_id, job, False)
        if is_measurement(job):
            self._notes.hold(model_id, job, Note(status="pending"), _MEASUREMENT_HOLD_SECONDS)
        else:
            self._notes.put(model_id, job, Note(status="pending"))
        self._list(model_id, job)
        self.changes.announce(model_id)

    def run(self, model_id: str, job: str, step: str, started: float) -> None:
        """This process holds the job from now until it calls `finish`, `fail` or `give_back`."""
        seconds = _MEASUREMENT_HOLD_SECONDS if is_measurement(job) else HOLD_SECONDS
        self._notes.hold(model_id, job, Note(status="running", step=step, started=started), seconds)
        self.changes.announce(model_id)

    def finish(self, model_id: str, job: str, numbers: str | None) -> None:
        # A stage needs no note: it is ready exactly while its graph is stored.
        self._end(model_id, job, Note(status="ready", numbers=numbers) if numbers else None)

    def fail(self, model_id: str, job: str, error: str, *, is_verdict: bool = False) -> None:
        self._end(model_id, job, Note(status="failed", error=error, is_verdict=is_verdict))

    def has_verdict(self, model_id: str, job: str) -> bool:
        """Whether it failed because of the model. A job that was cancelled, killed or over a limit has none."""
        note = self._notes.get(model_id, job, {layout.state(job)})
        return bool(note and note.is_verdict) and not self.is_cancelled(model_id, job)

    def give_back(self, model_id: str, job: str) -> None:
        self._end(model_id, job, _unheld(job))

    def cancel(self, model_id: str, job: str) -> None:
        if is_unfinished(self.get(model_id, job)):
            self.set_cancelled(model_id, job, True)
            self.relist(model_id, job)
            self.changes.announce(model_id)

    def put(self, model_id: str, job: str, state: JobState) -> None:
        """Sets a state outright, with a hold that nobody renews."""
        self._notes.put(model_id, job, Note(**vars(state), held_until=time.time() + HOLD_SECONDS))
        if is_unfinished(state):
            self._list(model_id, job)

    def forget_measurements(self, model_id: str) -> None:
        """Drops those that have ended."""
        for job in self.measurements(model_id):
            # A cancelled job that has not heard of it yet still needs its mark.
            note = self._notes.get(model_id, job, {layout.state(job)})
            if not (note and is_unfinished(note) and note.is_held()):
                self._blobs.delete(layout.key(model_id, layout.state(job)))
                self.set_cancelled(model_id, job, False)

    def is_cancelled(self, model_id: str, job: str) -> bool:
        return self._blobs.exists(layout.key(model_id, layout.cancelled(job)))

    def set_cancelled(self, model_id: str, job: str, cancelled: bool) -> None:
        # A mark of its own, which a worker's progress cannot overwrite.
        key = layout.key(model_id, layout.cancelled(job))
        if cancelled:
            self._blobs.put(key, b"")
        else:
            self._blobs.delete(key)

    def listed(self) -> list[tuple[str, str]]:
        """The model and name of each job that may be unfinished, without a walk through every model."""
        entries = (name.partition(".") for name in self._blobs.names(layout.UNFINISHED))
        return [
            (model_id, job)
            for model_id, _, job in entries
            if layout.MODEL_ID.fullmatch(model_id) and (kind_of(job) or is_measurement(job))
        ]

    def relist(self, model_id: str, job: str) -> None:
        """Leaves the job listed exactly if it is unfinished."""
        self.unlist(model_id, job)
        # Asked only now, so that a retry which arrives meanwhile keeps its entry.
        if is_unfinished(self.get(model_id, job)):
            self._list(model_id, job)

    def unlist(self, model_id: str, job: str) -> None:
        self._blobs.delete(f"{layout.UNFINISHED}/{model_id}.{job}")

    def _list(self, model_id: str, job: str) -> None:
        with contextlib.suppress(StorageError):
            self._blobs.put(f"{layout.UNFINISHED}/{model_id}.{job}", b"")

    def _end(self, model_id: str, job: str, last: Note | None) -> None:
        self._notes.release(model_id, job, last)
        self.changes.announce(model_id)
        with contextlib.suppress(StorageError):
            self.relist(model_id, job)
