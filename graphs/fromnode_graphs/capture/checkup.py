"""Tries each part that depends on torch and ExecuTorch. Importing this does not import them."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from fromnode_graphs.capture.backend import Backend, backends
from fromnode_graphs.capture.script import quietly
from fromnode_graphs.errors import FromnodeError


class Check(NamedTuple):
    name: str
    problem: str | None


def _lowering() -> None:
    importlib.import_module("fromnode_graphs.capture.jobs")


def _recording() -> None:
    from fromnode_graphs.capture.recording import Recording
    from fromnode_graphs.capture.watch.hooks import AWAITED

    for module in AWAITED:
        importlib.import_module(module)
    recording = Recording()
    with recording.recording():
        if lacking := recording.shortfalls():
            raise FromnodeError(f"it works only in part. {lacking[0]}")


def _backend(backend: Backend) -> None:
    if missing := [what for module, what in backend.needs.items() if not importlib.util.find_spec(module)]:
        raise FromnodeError(f"install {' and '.join(dict.fromkeys(missing))}")
    pkgutil.resolve_name(backend.partitioner)


def _runtime(*, traced: bool) -> None:
    import torch
    from executorch.exir import to_edge

    from fromnode_graphs.capture.accuracy import runtime

    inputs = [torch.ones(1)]
    manager = to_edge(torch.export.export(torch.nn.ReLU(), tuple(inputs))).to_executorch()
    runtime.outputs_of(manager, "forward", inputs)
    if traced and runtime.dump_of(manager, "forward", inputs) is None:
        raise FromnodeError("this runtime has no tracer; the wheels have one from ExecuTorch 1.5.1 on")


def checks() -> Iterator[Check]:
    trials: dict[str, Callable[[], None]] = {
        "Lowering a .pt2": _lowering,
        "Recording a script": _recording,
        **{f"The {backend.name} backend": partial(_backend, backend) for backend in backends()},
        "Measuring outputs": partial(_runtime, traced=False),
        "Taking a profile": partial(_runtime, traced=True),
    }
    for name, trial in trials.items():
        try:
            with quietly():
                trial()
        except Exception as error:  # noqa: BLE001 - finding out how it fails is the job.
            cause = str(error).strip().partition("\n")[0][:200]
            yield Check(name, cause if isinstance(error, FromnodeError) else f"{type(error).__name__}: {cause}")
        else:
            yield Check(name, None)
