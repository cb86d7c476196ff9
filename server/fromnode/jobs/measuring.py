"""Measures accuracy in a worker. The weights stay in the caller's files; only the statistics are stored."""

import gzip
import io
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from fromnode.client import without_weights
from fromnode.service import Service
from fromnode.jobs.runner import Runner
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema import Numbers

# Real weights can fill the machine's memory.
_one_at_a_time = threading.Lock()


def _ids_in(path: Path) -> set[str]:
    with path.open("rb") as file:
        return {member.id for member in find_members(file) if member.program}


def measure(
    service: Service, model_id: str, paths: Sequence[Path], inputs: str, on_step: Callable[[str], None] = lambda _: None
) -> Numbers:
    """`paths` are the whole files behind the model, in any order."""
    model = service.store.model(model_id)
    held = {member: path for path in paths for member in _ids_in(path)}
    job = {"inputs": inputs if inputs in ("example", "random") else str(Path(inputs).resolve())}
    for role, wanted in zip(("first", "second"), model.files or [model.id], strict=False):
        if wanted not in held:
            count = "both whole .pt2 files" if model.files else "the whole .pt2 file"
            raise BadInputError(f"These files do not hold this model's graphs; give {count} that it was opened from.")
        job |= {role: str(held[wanted].resolve()), f"{role}_id": wanted}
    if not model.files:
        service.store.ready_stage(model_id, "edge")
    runner = Runner(service.settings)
    try:
        with _one_at_a_time:
            numbers = Numbers.model_validate_json(gzip.decompress(runner.run(job, b"", on_step, lambda: False)))
    finally:
        runner.close()
    if not model.files:
        stored = {(link.node, link.origin) for link in service.store.graph(model_id, "edge").links}
        if not all((row.node, row.against) in stored for row in numbers.rows):
            raise BadInputError(
                "The stored edge graph is from other library versions; delete the model and upload it again."
            )
    return numbers


def compare_paths(
    service: Service, paths: Sequence[Path], inputs: str, on_step: Callable[[str], None] = lambda _: None
) -> tuple[str, Numbers]:
    """Takes one or two files into the service and measures them. Returns the model's id too."""
    ids = [service.upload(io.BytesIO(without_weights(path)), path.name, lower=len(paths) == 1)[0].id for path in paths]
    model_id = service.pair(*ids).id if len(ids) == 2 else ids[0]
    service.wait(model_id, lambda stage: on_step(stage.step or "Waiting"))
    numbers = measure(service, model_id, paths, inputs, on_step)
    service.store.add_numbers(model_id, numbers)
    return model_id, numbers
