"""Measuring accuracy, as a job. It runs beside the process that has the weights; only the statistics are stored."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from fromnode.jobs.job import Ask, is_pending, run_job
from fromnode.jobs.measuring import checked_report, measuring_order
from fromnode.jobs.pool import WorkerPool
from fromnode.jobs.queue import Room
from fromnode.jobs.runner import Runner
from fromnode.storage.job_states import new_measurement
from fromnode.storage.layout import no_such_model
from fromnode.storage.store import Store
from fromnode_graphs.errors import FromnodeError, NotReadyError
from fromnode_graphs.schema.model import Model
from fromnode_graphs.schema.numbers import Numbers


class Measurements:
    def __init__(self, store: Store, pool: WorkerPool, room: Room) -> None:
        self._store = store
        self._pool = pool
        self._room = room
        self._turns: dict[tuple[str, str], Future[FromnodeError | None]] = {}
        # Upkeep may get to a job first, and a delete must not be answered while that is still clearing up.
        self._dropping = threading.Lock()

    def request(
        self,
        model_id: str,
        paths: Sequence[Path],
        inputs: str,
        *,
        on_step: Callable[[str], None] = lambda _: None,
        release_files: Callable[[], None] = lambda: None,
    ) -> Future[tuple[str, Numbers]]:
        """The report and its id, to come. Unless this raises, `release_files` is called however the job ends."""
        store, job = self._store, new_measurement()
        order = measuring_order(store, model_id, paths, inputs)
        with self._room.taking:
            self._room.check()
            store.jobs.forget_measurements(model_id)
            store.jobs.request(model_id, job)
        outcome: Future[tuple[str, Numbers]] = Future()
        reports: list[tuple[str, Numbers]] = []

        def work(ask: Ask) -> str:
            try:
                numbers = checked_report(store, model_id, ask(order, b""))
            finally:
                release_files()
            reports.append((store.numbers.add(model_id, numbers.to_json()), numbers))
            return reports[0][0]

        def run(runner: Runner) -> FromnodeError | None:
            return run_job(store, runner, model_id, job, work, self._pool.closing.is_set, on_step)

        def end(turn: Future[FromnodeError | None]) -> None:
            del self._turns[model_id, job]
            release_files()
            try:
                if turn.cancelled():
                    store.jobs.give_back(model_id, job)
                elif failure := turn.result():
                    raise failure
                if not reports:
                    raise self._why_stopped(model_id, job)
                outcome.set_result(reports[0])
            except Exception as error:  # noqa: BLE001 - raised again for whoever waits.
                outcome.set_exception(error)

        self._turns[model_id, job] = turn = self._pool.add(model_id, job, run)
        turn.add_done_callback(end)
        return outcome

    def cancel(self, model_id: str) -> Model:
        """Whichever server has them."""
        self._store.records.get(model_id)
        for job in self._store.jobs.measurements(model_id):
            self._store.jobs.cancel(model_id, job)
        self.drop_unwanted()
        return self._store.model(model_id)

    def drop_unwanted(self) -> None:
        """Lets go of each job that was cancelled or deleted before its turn. A running one stops by itself."""
        with self._dropping:
            for (model_id, job), turn in self._turns.copy().items():
                if not is_pending(self._store, model_id, job):
                    turn.cancel()

    def _why_stopped(self, model_id: str, job: str) -> FromnodeError:
        if not self._store.records.has(model_id):
            # Giving the job back has left a note in the deleted model's folder.
            self._store.delete(model_id)
            return no_such_model()
        state = self._store.jobs.get(model_id, job)
        return NotReadyError(state.error if state else "This measurement was stopped; measure again.")
