"""Makes lowering faster without changing its documents, on the library versions where that was tested.

Stock lowering runs every node on fake tensors a dozen times or more. The layers of a model repeat, so nearly all of
those runs have been done before. Shortcuts are for a worker's rebuilt program, never for a user's process.
"""

import contextlib
import functools
import importlib.metadata
import os
import typing
from collections.abc import Iterator
from typing import Any

import torch
from torch._export import utils as export_utils

from fromnode_graphs.capture.patches import rebound, replaced

TESTED = {("2.13.0", "1.4.1"), ("2.14.1", "1.5.1"), ("2.15.0", "1.6.0")}


def are_tested() -> bool:
    versions = tuple(importlib.metadata.version(name).partition("+")[0] for name in ("torch", "executorch"))
    return versions in TESTED and not os.environ.get("FROMNODE_STOCK_LOWERING")


@contextlib.contextmanager
def quick_setup() -> Iterator[None]:
    """Halves what each decomposition spends before it looks at the graph, which is most of a small program's time."""
    if not are_tested():
        yield
        return
    collect, load = export_utils._collect_all_valid_cia_ops, export_utils._materialize_cpp_cia_ops

    @functools.wraps(collect)
    def collect_after_one_load() -> Any:
        # torch would load every composite op anew for each of 40 namespaces.
        load()
        with replaced(export_utils, "_materialize_cpp_cia_ops", lambda: None):
            return collect()

    # Registering a kernel evaluates an annotation, thousands of times, and this spelling of it is cached.
    with rebound({collect: collect_after_one_load}), replaced(torch._ops, "Callable", typing.Callable):
        yield


@contextlib.contextmanager
def shortcuts(*, every_step: bool = False) -> Iterator[None]:
    """For one lowering. With `every_step`, the graph after each pass is stock's too, and not only the last."""
    if not are_tested():
        yield
        return
    # These lean on private names that other versions may lack.
    from fromnode_graphs.capture.shortcuts import bookkeeping, decomposing, results, retracing

    known = results.KnownResults()
    with (
        bookkeeping.signature_read_once(),
        bookkeeping.shared_chains(),
        bookkeeping.code_on_demand(),
        bookkeeping.checks_once_per_graph(),
        decomposing.copied_decompositions(),
        results.answered_from(known),
        retracing.quick_retraces(known),
        contextlib.nullcontext() if every_step else retracing.idle_passes_skipped(),
    ):
        yield
