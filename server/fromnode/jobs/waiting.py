"""What a pending job waits for, as a sentence."""

from collections.abc import Sequence

from fromnode.jobs.pool import WorkerPool
from fromnode.jobs.queue import QueueStalledError, StageQueue
from fromnode.storage.store import Store
from fromnode_graphs.schema import Model


def _behind(ahead: int) -> str:
    if not ahead:
        return "It is next in the queue, and waits for a free worker."
    return f"It waits behind {ahead} other {'job' if ahead == 1 else 'jobs'} in the queue."


def explain_waits(models: Sequence[Model], store: Store, queue: StageQueue, pool: WorkerPool) -> None:
    """Sets `waiting` on each pending job. The queue is asked once, and only if there is one."""
    stages = [(model.id, stage) for model in models for stage in model.stages if stage.status == "pending"]
    measurements = [(it.id, it.measurement) for it in models if it.measurement and it.measurement.status == "pending"]
    # A cancelled job stays in a line until its turn, but keeps nobody waiting.
    wanted = set(store.jobs.listed()) if stages or measurements else set()

    def places(line: list[tuple[str, str]]) -> dict[tuple[str, str], int]:
        return {job: place for place, job in enumerate(dict.fromkeys(job for job in line if job in wanted))}

    try:
        line = places(queue.line()) if stages else {}
        for model_id, stage in stages:
            # One that the queue has lost joins its end at the next sweep.
            stage.waiting = _behind(line.get((model_id, stage.id), len(line)))
    except QueueStalledError as stalled:
        for _, stage in stages:
            stage.waiting = str(stalled)
    line = places(pool.line())
    for model_id, measurement in measurements:
        known = [line[model_id, job] for job in store.jobs.measurements(model_id)[-1:] if (model_id, job) in line]
        elsewhere = "It waits for a free worker on the server that has its files."
        measurement.waiting = _behind(known[0]) if known else elsewhere
