"""Lowers a recorded program again, in a copy of the script's process."""

import contextlib
import copy
import gc
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import torch

from fromnode_graphs.capture.shortcuts import shortcuts
from fromnode_graphs.capture.trials.limited import CAN_FORK
from fromnode_graphs.capture.trials.shipment import Shipment
from fromnode_graphs.capture.tuning.calls import Lowering, Quantizing
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.findings.methods import Method, methods_of
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.upload import find_members


class Build(NamedTuple):
    pte: Path
    ptd: Path | None
    methods: list[Method]
    names: tuple[str, ...] = ()
    """Of the remedies in it."""
    in_float: tuple[str, ...] = ()

    @classmethod
    def at(cls, pte: Path, ptd: Path | None) -> "Build":
        with pte.open("rb") as file:
            return cls(pte, ptd, methods_of(Stages(find_members(file)[0].read().graphs)))

    @property
    def file_bytes(self) -> int:
        return sum(it.stat().st_size for it in (self.pte, self.ptd) if it)

    @property
    def arena_bytes(self) -> int:
        return sum(it.figures().arena_bytes or 0 for it in self.methods)

    @property
    def partitions(self) -> int:
        return sum(it.figures().partitions or 0 for it in self.methods)

    def is_same(self, other: "Build") -> bool:
        """Core ML writes other bytes each time."""
        ours, theirs = (it.methods[0].last.program for it in (self, other))
        assert ours and theirs
        is_core_ml = "CoreMLBackend" in ours.backends and ours.operators == theirs.operators
        return ours.digest == theirs.digest or (is_core_ml and self.partitions == other.partitions)

    def shipment(self, method: str) -> Shipment:
        program = next(it.last.program for it in self.methods if it.name == method)
        assert program
        loaded: Any = sorted(torch.ops.loaded_libraries)
        return Shipment(
            str(self.pte), str(self.ptd) if self.ptd else None, method, program.kernels, program.backends, loaded
        )


def _quantized_again(one: Quantizing) -> Any:
    from torchao.quantization.pt2e import quantize_pt2e

    assert one.convert and one.export
    observed = quantize_pt2e.prepare_pt2e(copy.deepcopy(one.module), copy.copy(one.quantizer))
    with torch.no_grad():
        for args, kwargs in one.batches:
            observed(*args, **kwargs)
    converted = quantize_pt2e.convert_pt2e(observed, *one.convert.args, **one.convert.kwargs)
    return torch.export.export(converted, *one.export.args, **one.export.kwargs)


def _applied(text: str) -> Any:
    module = sys.modules.setdefault("fromnode_trial", ModuleType("fromnode_trial"))
    exec(compile(text, "remedies", "exec"), vars(module))
    return module.apply()


def with_modules_in_float(lowering: Lowering, quantizings: Sequence[Quantizing], text: str) -> Lowering:
    """In the script's own process: a copy has one thread, and would calibrate to other scales than the script will."""
    try:
        with _applied(text):
            fresh = {id(it.program): _quantized_again(it) for it in quantizings}
    except Exception as error:
        raise FromnodeError(f"quantizing again failed ({type(error).__name__}: {str(error)[:200]})") from error
    return replace(lowering, programs={name: fresh.get(id(it), it) for name, it in lowering.programs.items()})


def lower_again(lowering: Lowering, text: str, folder: Path, *, quickly: bool) -> None:
    """`text` is a file to take home, for lowering number 0."""
    from executorch import exir

    if CAN_FORK:
        # The threads of this process's pool were left behind in its parent.
        torch.set_num_threads(1)
        gc.disable()
    first, *later = lowering.calls
    with _applied(text), shortcuts() if quickly else contextlib.nullcontext():
        manager = getattr(exir, first.name)(dict(lowering.programs), *first.args, **first.kwargs)
        for call in later:
            manager = getattr(manager, call.name)(*call.args, **call.kwargs)
    with (folder / "trial.pte").open("wb") as file:
        manager.write_to_file(file)
    manager.write_tensor_data_to_file(str(folder))


def built_in(folder: Path) -> Build:
    data = sorted(folder.glob("*.ptd"))
    if data[1:]:
        raise FromnodeError("its weights are in several .ptd files, and the Python runtime takes one")
    return Build.at(folder / "trial.pte", next(iter(data), None))
