"""Leaves out what is done for each graph though nothing needs it: code, copies of chains, and repeated checks."""

import contextlib
import weakref
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch
from executorch.exir.verification import verifier
from torch.export import exported_program
from torch.fx.traceback import NodeSource

from fromnode_graphs.capture.patches import Patch, replaced

_GENERATED = ("forward", "_code", "_lineno_map", "_prologue_start")
_recompile = torch.fx.GraphModule.recompile


class _Pending:
    """Stands on a module's own class for something that compiling sets, and compiles when it is asked for."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, module: Any, kind: type) -> Any:
        if module is None:
            return self
        _recompile(module)
        return getattr(module, self._name)


def _recompile_later(module: Any) -> None:
    if hasattr(module.graph._codegen, "pytree_info"):
        _, module._in_spec, module._out_spec = module.graph._codegen.pytree_info
    for name in _GENERATED:
        vars(module).pop(name, None)
        setattr(type(module), name, _Pending(name))


@contextlib.contextmanager
def code_on_demand() -> Iterator[None]:
    with (
        replaced(torch.fx.GraphModule, "recompile", _recompile_later),
        # ExecuTorch formats the whole module for a debug log, once for each partition.
        replaced(torch.fx.GraphModule, "__str__", lambda module: type(module).__name__),
    ):
        yield


@contextlib.contextmanager
def shared_chains() -> Iterator[None]:
    """Each entry would get a deep copy of all before it, though none is ever changed."""
    NodeSource.__deepcopy__ = lambda entry, _memo: entry  # type: ignore[attr-defined]
    try:
        yield
    finally:
        del NodeSource.__deepcopy__  # type: ignore[attr-defined]


def checks_once_per_graph() -> Patch:
    """ExecuTorch runs the graph to check its dtypes, again after each pass that only removes or lifts nodes."""
    name = "_check_tensor_args_matching_op_allowed_dtype"
    check = getattr(verifier, name)
    checked: weakref.WeakSet[torch.fx.Graph] = weakref.WeakSet()

    def check_once(module: Any) -> None:
        if module.graph not in checked:
            check(module)
            checked.add(module.graph)

    return replaced(verifier, name, check_once)


def signature_read_once() -> Patch:
    """torch would list all the weights again for each weight."""
    name = "_populate_param_buffer_metadata_to_new_gm"
    populate = getattr(exported_program, name)

    def populate_from_lists(metadata: Any, module: Any, signature: Any) -> None:
        lists = {key: getattr(signature, key) for key in ("inputs_to_parameters", "inputs_to_buffers")}
        populate(metadata, module, SimpleNamespace(**lists))

    return replaced(exported_program, name, populate_from_lists)
