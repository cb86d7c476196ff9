"""Asking for stages, cancelling them and waiting for them."""

import threading
import time
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from fromnode.jobs.job import is_pending
from fromnode.jobs.queue import Room, StageQueue
from fromnode.storage.changes import LOOK_SECONDS
from fromnode.storage.job_states import is_measurement, is_unfinished
from fromnode.storage.store import Store
from fromnode_graphs.errors import NotFoundError, NotReadyError, quoted
from fromnode_graphs.kinds import chosen_kind, kinds_among, stage_kinds
from fromnode_graphs.schema.model import Model, StageState

# Less than a client waits for an answer.
_PATIENCE_SECONDS = 240


def _automatic_stages() -> list[str]:
    return [kind.id for kind in stage_kinds().values() if kind.automatic]


class StageJobs:
    def __init__(self, store: Store, queue: StageQueue, room: Room) -> None:
        self._store = store
        self._queue = queue
        self._room = room

    def request(self, model_id: str, stage: str, options: Mapping[str, object] | None = None) -> Model:
        """Asks for a stage, or retries a failed one. Only that needs room: any other is left as it is."""
        self._check_can_be_made(model_id, stage)
        stage = chosen_kind(stage, options or {}).id
        with self._room.taking:
            if self._needs_job(model_id, stage):
                self._room.check()
                self._store.jobs.request(model_id, stage)
        self._submit_if_pending(model_id, stage)
        return self._store.model(model_id)

    def cancel(self, model_id: str, stage: str) -> Model:
        self._check_can_be_made(model_id, stage)
        self._store.jobs.cancel(model_id, stage)
        return self._store.model(model_id)

    def wait(
        self, model_id: str, on_progress: Callable[[StageState], None] = lambda _: None, only: Container[str] = ()
    ) -> Model:
        """The model, once none of its stages is being made, or none of `only` if that names some."""
        changed = threading.Event()
        with self._store.jobs.changes.waking(model_id, changed.set):
            while True:
                changed.clear()
                model = self._store.model(model_id)
                busy = [stage for stage in model.stages if is_unfinished(stage) and (not only or stage.id in only)]
                if not busy:
                    return model
                # A service that was never started has no sweep to find a job whose worker has gone.
                self._submit_if_pending(model_id, busy[0].id)
                on_progress(busy[0])
                changed.wait(LOOK_SECONDS)

    def wait_briefly(self, model_id: str, stages: Sequence[str]) -> Model:
        """For a request that needs these stages, and whose client will not wait for ever."""
        deadline = time.monotonic() + _PATIENCE_SECONDS

        def check_patience(stage: StageState) -> None:
            if time.monotonic() > deadline:
                raise NotReadyError(f"The stage {stage.title} is still being made; ask again once that is done.")

        return self.wait(model_id, check_patience, only=stages) if stages else self._store.model(model_id)

    def check_room_to_lower(self, model_ids: Iterable[str]) -> None:
        """Called before an upload is stored, so that a refused one leaves nothing behind."""
        if any(self._needs_job(model_id, stage) for model_id in model_ids for stage in _automatic_stages()):
            self._room.check()

    def lower(self, model_id: str) -> None:
        """Asks for the stages that every upload gets, and those that its files call for."""
        for stage in self._unasked(model_id):
            with self._room.taking:
                if self._needs_job(model_id, stage):
                    self._store.jobs.request(model_id, stage)
            self._submit_if_pending(model_id, stage)

    def resume(self, model_id: str) -> None:
        """Takes up what a server left undone. It can die between storing a model and listing its jobs."""
        if not self._store.records.has_program(model_id):
            return
        for kind in kinds_among(self._store.jobs.asked_for(model_id)):
            with self._room.taking:
                state = self._store.jobs.get(model_id, kind.id)
                if state is None and kind.id in self._unasked(model_id):
                    self._store.jobs.request(model_id, kind.id)
                elif is_unfinished(state):
                    self._store.jobs.relist(model_id, kind.id)

    def sweep(self) -> None:
        """Submits each pending stage again, in case the queue or a worker lost it, and unlists what has ended."""
        for model_id, job in self._store.jobs.listed():
            state = self._store.jobs.get(model_id, job)
            if state is None or not is_unfinished(state):
                self._store.jobs.relist(model_id, job)
            elif state.status == "pending" and not is_measurement(job):
                self._queue.submit(model_id, job)

    def _unasked(self, model_id: str) -> list[str]:
        return [*(self._store.records.get(model_id).further or ()), *_automatic_stages()]

    def _needs_job(self, model_id: str, stage: str) -> bool:
        state = self._store.jobs.get(model_id, stage)
        return state is None or state.status == "failed"

    def _submit_if_pending(self, model_id: str, stage: str) -> None:
        if is_pending(self._store, model_id, stage):
            self._queue.submit(model_id, stage)

    def _check_can_be_made(self, model_id: str, stage: str) -> None:
        self._store.records.get(model_id)
        if not self._store.stages.can_be_made(model_id, stage):
            raise NotFoundError(
                f"No stage {quoted(stage)} can be made from this model; get the model to see which can."
            )
