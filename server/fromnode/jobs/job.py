"""One stage of one model, from the store through a worker and back."""

import time
from collections.abc import Callable

from fromnode.storage.store import Store, unpack
from fromnode.jobs.runner import KilledError, Runner, StoppedError
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.kinds import stage_kinds

_ASK_SECONDS = 0.5


def is_unfinished(store: Store, model_id: str, stage: str) -> bool:
    state = store.state(model_id, stage) if store.has(model_id) else None
    return state is not None and state.status in ("pending", "running")


def run_job(store: Store, runner: Runner, model_id: str, stage: str, closing: Callable[[], bool]) -> None:
    """Leaves the stage ready or failed, unless it is stopped: then it stays unfinished, to be resumed."""
    if not is_unfinished(store, model_id, stage):
        return
    kind = stage_kinds()[stage]
    started = time.time()

    def on_step(step: str) -> None:
        store.set_state(model_id, kind.state("running", step=step, started=started))

    asked = 0.0

    def should_stop() -> bool:
        nonlocal asked
        if time.monotonic() - asked < _ASK_SECONDS:
            return False
        asked = time.monotonic()
        return closing() or store.is_cancelled(model_id, stage) or not store.has(model_id)

    try:
        on_step("Starting torch")
        program = unpack(store.packed_program(model_id), "program")
        try:
            packed = runner.run({"stage": stage}, program, on_step, should_stop)
        except KilledError:
            packed = runner.run({"stage": stage}, program, on_step, should_stop)
        store.finish(model_id, stage, packed)
    except StoppedError:
        store.set_state(model_id, kind.state("pending"))
    except FromnodeError as error:
        store.set_state(model_id, kind.state("failed", error=str(error)))
    if not is_unfinished(store, model_id, stage):
        store.unmark(model_id, stage)
    if not store.has(model_id):
        store.delete(model_id)
