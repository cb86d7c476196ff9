"""Runs an emitted program on the ExecuTorch runtime of this process."""

import importlib
import tempfile
from pathlib import Path
from typing import Any

from executorch.extension.pybindings import portable_lib

from fromnode_graphs.capture.accuracy.run import copied
from fromnode_graphs.errors import FromnodeError

TIMED_RUNS = 5


def _loaded(manager: Any, *, traced: bool) -> Any:
    importlib.import_module("executorch.kernels.quantized")
    external = [bytes(data) for data in manager._tensor_data.values()]
    if len(external) > 1:
        raise FromnodeError("its weights are in several .ptd files, and the Python runtime takes one")
    # The runtime reads from these bytes for as long as it lives, and does not hold them.
    pte, ptd = manager.buffer, next(iter(external), None)
    return portable_lib._load_for_executorch_from_buffer(pte, ptd, enable_etdump=traced), pte, ptd


def outputs_of(manager: Any, method: str, inputs: list[Any]) -> list[Any]:
    """Of the first run after loading, so a cache or a counter is in its first state."""
    module, *_held = _loaded(manager, traced=False)
    return list(copied(module.run_method(method, copied(inputs))))


def dump_of(manager: Any, method: str, inputs: list[Any]) -> bytes | None:
    """An ETDump of several runs. None if this runtime was built without a tracer."""
    module, *_held = _loaded(manager, traced=True)
    for _ in range(TIMED_RUNS):
        module.run_method(method, copied(inputs))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.etdp")
        if module.has_etdump():
            module.write_etdump_result_to_file(str(path))
        return path.read_bytes() if path.exists() else None
