"""One job, from the store through a worker and back. Both queues run every job this way."""

import logging
import time
from collections.abc import Callable

from fromnode.errors import StorageError
from fromnode.jobs.runner import KilledError, Runner, StoppedError, UnfinishedError
from fromnode.storage.store import Store
from fromnode.tasks.packed import verify
from fromnode_graphs.errors import FromnodeError, LoweringError

_log = logging.getLogger(__name__)

_ASK_SECONDS = 0.5

Ask = Callable[[dict[str, str], bytes], bytes]
"""Gives the worker an order and a program, and returns its document, gzipped."""
Work = Callable[[Ask], str | None]
"""Stores what the worker makes. Returns the id of the report, if that is what it made."""


def run_job(
    store: Store,
    runner: Runner,
    model_id: str,
    job: str,
    work: Work,
    closing: Callable[[], bool],
    on_step: Callable[[str], None] = lambda _: None,
) -> FromnodeError | None:
    """Leaves the job ready or failed, or gives it back if it is stopped. Returns its failure."""
    started, asked = time.time(), 0.0

    def report(step: str) -> None:
        store.jobs.run(model_id, job, step, started)
        on_step(step)

    def should_stop() -> bool:
        nonlocal asked
        if time.monotonic() - asked < _ASK_SECONDS:
            return False
        asked = time.monotonic()
        try:
            return closing() or store.jobs.is_cancelled(model_id, job) or not store.records.has(model_id)
        except (StorageError, OSError) as error:
            _log.warning("The store could not say whether the job %s of %s is cancelled: %s", job, model_id, error)
            return False

    def ask(order: dict[str, str], program: bytes) -> bytes:
        try:
            return runner.run(order, program, report, should_stop)
        except KilledError:
            return runner.run(order, program, report, should_stop)

    failure = None
    try:
        report("Starting torch")
        store.jobs.finish(model_id, job, work(ask))
    except StoppedError:
        store.jobs.give_back(model_id, job)
    except FromnodeError as error:
        failure = error
    except Exception:  # noqa: BLE001 - logged, and the job must not be left running.
        _log.exception("The job %s of %s failed", job, model_id)
        runner.close()
        failure = FromnodeError("The server failed during this job, and its log says why; retry it.")
    if failure:
        is_verdict = isinstance(failure, LoweringError) and not isinstance(failure, UnfinishedError)
        store.jobs.fail(model_id, job, str(failure), is_verdict=is_verdict)
    if not store.records.has(model_id):
        store.delete(model_id)
    return failure


def make_stage(store: Store, runner: Runner, model_id: str, stage: str, closing: Callable[[], bool]) -> None:
    """Does nothing if the stage was cancelled, made or taken by another worker while it waited."""

    def work(ask: Ask) -> None:
        program = verify(store.records.packed_program(model_id), "program")
        store.stages.keep(model_id, stage, ask({"stage": stage}, program))

    if is_pending(store, model_id, stage):
        run_job(store, runner, model_id, stage, work, closing)


def is_pending(store: Store, model_id: str, job: str) -> bool:
    state = store.jobs.get(model_id, job)
    return state is not None and state.status == "pending"
