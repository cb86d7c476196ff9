"""The last that was said of each job, and whether whoever said it is still there.

A process that holds a job writes its note again every moment, with a time at which the hold lapses. So however that
process ends, and whatever becomes of the queue, every server on the store learns of it within seconds.
"""

import contextlib
import threading
import time

from pydantic import ValidationError, model_validator

from fromnode.errors import StorageError
from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.upgrade import is_a_verdict
from fromnode_graphs.schema.model import Measurement

_RENEW_SECONDS = 1.5


class Note(Measurement):
    held_until: float = 0
    is_verdict: bool | None = None
    """Of a failure: whether the model caused it, and not the machine or a limit."""

    @model_validator(mode="after")
    def _judge_by_sentence(self) -> "Note":
        if self.error and self.is_verdict is None:
            self.is_verdict = is_a_verdict(self.error)
        return self

    def is_held(self) -> bool:
        return time.time() < self.held_until


class JobNotes:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._held: dict[str, tuple[Note, float]] = {}
        # Notes that a full disk refused, so that a failed job is not taken for one that waits.
        self._unsaved: dict[str, Note] = {}
        # A renewal must never land after the note that ends the job.
        self._writing = threading.RLock()
        self._renewing = False

    def get(self, model_id: str, job: str, names: set[str]) -> Note | None:
        """`names` are those in the model's folder."""
        key = layout.key(model_id, layout.state(job))
        if held := self._held.get(key):
            return _extended(*held)
        if key in self._unsaved:
            with self._writing:
                if unsaved := self._unsaved.get(key):
                    self._write(key, unsaved)
                    return unsaved
        content = self._blobs.get(key) if layout.state(job) in names else None
        try:
            return None if content is None else Note.model_validate_json(content)
        except ValidationError:
            return Note(status="failed", error="The stored state of this job is damaged; retry it.", is_verdict=False)

    def put(self, model_id: str, job: str, note: Note) -> None:
        with self._writing:
            self._write(layout.key(model_id, layout.state(job)), note)

    def hold(self, model_id: str, job: str, note: Note, seconds: float) -> None:
        """Keeps the note standing until `release`, or until `seconds` after this process has ended."""
        key = layout.key(model_id, layout.state(job))
        with self._writing:
            self._held[key] = note, seconds
            self._write(key, _extended(note, seconds))
            if not self._renewing:
                self._renewing = True
                threading.Thread(target=self._renew, name="job-holds", daemon=True).start()

    def release(self, model_id: str, job: str, last: Note | None) -> None:
        key = layout.key(model_id, layout.state(job))
        with self._writing:
            try:
                if last:
                    self._write(key, last)
            finally:
                self._held.pop(key, None)

    def _write(self, key: str, note: Note) -> None:
        try:
            self._blobs.put(key, note.to_json())
            self._unsaved.pop(key, None)
        except StorageError:
            self._unsaved[key] = note

    def _renew(self) -> None:
        while True:
            time.sleep(_RENEW_SECONDS)
            with self._writing:
                if not (keys := list(self._held)):
                    self._renewing = False
                    return
            for key in keys:
                with self._writing, contextlib.suppress(StorageError):
                    if held := self._held.get(key):
                        self._blobs.put(key, _extended(*held).to_json())


def _extended(note: Note, seconds: float) -> Note:
    return note.model_copy(update={"held_until": time.time() + seconds})
