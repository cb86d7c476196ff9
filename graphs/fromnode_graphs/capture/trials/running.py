"""What is done in a trial's own process: loading a method, and running it."""

import contextlib
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import torch
from executorch.extension.pybindings import portable_lib

from fromnode_graphs.capture.trials.inputs import Feed
from fromnode_graphs.capture.trials.shipment import Shipment
from fromnode_graphs.read.flat import Flat

# It needs the runtime to be loaded first.
importlib.import_module("executorch.kernels.quantized")


class Lacking(NamedTuple):
    kernels: list[str]
    backends: list[str]


def _load_libraries(shipment: Shipment) -> None:
    for path in shipment.libraries:
        with contextlib.suppress(OSError):
            torch.ops.load_library(path)
    if any(it.startswith("llama::") for it in set(shipment.kernels).difference(portable_lib._get_operator_names())):
        with contextlib.suppress(ImportError, OSError, AssertionError):
            importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")


def lacking(shipment: Shipment) -> Lacking:
    _load_libraries(shipment)
    kernels, backends = {*portable_lib._get_operator_names()}, portable_lib._get_registered_backend_names()
    return Lacking(
        [it for it in shipment.kernels if it not in kernels],
        [it for it in shipment.backends if it not in backends or not portable_lib._is_available(it)],
    )


def load(shipment: Shipment, *, traced: bool = False) -> Any:
    _load_libraries(shipment)
    return portable_lib._load_for_executorch(shipment.pte, shipment.ptd, enable_etdump=traced)


def _most_memory() -> int:
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def run_once(shipment: Shipment, feed: Feed) -> int:
    """Gives how far the process has grown for it."""
    _load_libraries(shipment)
    inputs = feed.values()
    before = psutil.Process().memory_info().rss
    # An app reads the results where they lie.
    load(shipment).run_method(shipment.method, inputs, clone_outputs=False)
    return max(0, _most_memory() - before)


def run_first(shipment: Shipment, feed: Feed, count: int) -> None:
    """Runs only so many instructions, by shortening their list in a copy of the program."""
    _load_libraries(shipment)
    content = bytearray(Path(shipment.pte).read_bytes())
    plans: Sequence[Any] = [*Flat(content).root().children(1)]  # type: ignore[arg-type]
    chain = next(next(it for it in plans if it.text(0) == shipment.method).children(5))
    content[chain.target(2) : chain.target(2) + 4] = count.to_bytes(4, "little")
    # The runtime reads from these bytes for as long as it lives, and does not hold them.
    pte, ptd = bytes(content), shipment.ptd and Path(shipment.ptd).read_bytes()
    module = portable_lib._load_for_executorch_from_buffer(pte, ptd)
    module.run_method(shipment.method, feed.values(), clone_outputs=False)
