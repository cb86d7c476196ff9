"""From one or two files to their accuracy report: `fromnode compare`, in Python and as a command."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

from fromnode.service import Service
from fromnode.storage.weightless import blaming, without_weights
from fromnode_graphs.schema import Numbers


def compare_paths(
    service: Service, paths: Sequence[Path], inputs: str, on_step: Callable[[str], None] = lambda _: None
) -> tuple[str, Numbers]:
    """Takes one or two files into the service and measures them. Returns the model's id too."""
    ids = []
    for path in paths:
        with blaming(path.name, len(paths)):
            model, _ = service.models.upload(io.BytesIO(without_weights(path)), path.name, lower=len(paths) == 1)
        ids.append(model.id)
    model_id = service.models.pair(*ids).id if len(ids) == 2 else ids[0]
    service.stages.wait(model_id, lambda stage: on_step(stage.step or "Waiting"))
    return model_id, service.measurements.request(model_id, paths, inputs, on_step=on_step).result()[1]
