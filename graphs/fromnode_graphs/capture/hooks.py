"""Sees passes come and go, by wrapping their entry points for the length of a `with` block."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import torch
from executorch.exir import EdgeProgramManager
from executorch.exir import pass_manager as edge_pass_manager
from executorch.exir.backend import backend_api
from executorch.exir.backend.utils import WhyNoPartition
from executorch.exir.pass_base import ExportedProgramPassBase
from executorch.exir.program import _program
from torch.export import ExportedProgram
from torch.fx.passes.infra import pass_manager as fx_pass_manager
from torch.fx.passes.infra.pass_base import PassBase

from fromnode_graphs.capture.snapshot import REFUSAL, Live


class Watcher(Protocol):
    def before(self, live: Live) -> None: ...

    def after(self, live: Live, pass_name: str) -> None: ...


def graphs_in(value: Any) -> list[Live]:
    """The graphs that a pass takes or gives, whatever they are wrapped in."""
    if isinstance(value, ExportedProgram):
        return [Live.of(value)]
    if isinstance(getattr(value, "graph", None), torch.fx.Graph):
        return [Live(value, None)]
    if hasattr(value, "methods") and callable(getattr(value, "exported_program", None)):
        methods = sorted(value.methods, key=lambda name: (name != "forward", name))
        return [live for name in methods for live in graphs_in(value.exported_program(name))]
    if isinstance(value, dict):
        return [live for item in value.values() for live in graphs_in(item)]
    for wrapper in ("exported_program", "graph_module", "method_to_edge_program"):
        if hasattr(value, wrapper):
            return graphs_in(getattr(value, wrapper))
    return []


@contextlib.contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = vars(owner)[name]
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _rebind(old: Any, new: Any) -> None:
    """`from module import function` made copies of the name, and each has to change."""
    name = old.__name__
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if isinstance(names, dict) and names.get(name) is old:
            names[name] = new


class _Hooks:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._thread: int | None = threading.get_ident()
        self._inside = False

    def close(self) -> None:
        self._thread = None

    def wrap(self, function: Callable[..., Any], name: Callable[[Any], str], subject: int) -> Callable[..., Any]:
        """`subject` is the position of the argument that holds the graph."""

        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            if self._inside or threading.get_ident() != self._thread:
                return function(*args, **kwargs)
            given = [*args, *kwargs.values()][subject : subject + 1]
            self._inside = True
            try:
                taken = [live for value in given for live in graphs_in(value)]
                for live in taken:
                    self._watcher.before(live)
                result = function(*args, **kwargs)
                # A pass that returns nothing has worked in place.
                for live in graphs_in(result) or taken:
                    self._watcher.after(live, name(args[0] if args else None))
                return result
            finally:
                self._inside = False

        return watched

    def method(self, kind: type, name: str, label: str = "") -> contextlib.AbstractContextManager[None]:
        naming = (lambda _: label) if label else (lambda owner: type(owner).__name__)
        return replaced(kind, name, self.wrap(vars(kind)[name], naming, 0 if label else 1))

    @contextlib.contextmanager
    def function(self, function: Callable[..., Any], subject: int = 0) -> Iterator[None]:
        watched = self.wrap(function, lambda _: function.__name__, subject)
        _rebind(function, watched)
        try:
            yield
        finally:
            _rebind(watched, function)

    def plain_passes(self, module: Any) -> contextlib.AbstractContextManager[None]:
        """A pass can be a bare function, which only its pass manager calls."""
        original = module.pass_result_wrapper

        def wrapper(function: Any) -> Any:
            if callable(function) and not isinstance(function, PassBase):
                label = getattr(function, "__name__", type(function).__name__)
                function = self.wrap(function, lambda _: label, 0)
            return original(function)

        return replaced(module, "pass_result_wrapper", wrapper)


def _note_refusals() -> contextlib.AbstractContextManager[None]:
    original = WhyNoPartition.__call__

    def note(self: Any, node: torch.fx.Node, reason: str) -> None:
        node.meta[REFUSAL] = str(reason)
        original(self, node, reason)

    return replaced(WhyNoPartition, "__call__", note)


@contextlib.contextmanager
def watching(watcher: Watcher, *, user_steps: bool = False) -> Iterator[None]:
    """Tells `watcher` of each outermost pass on this thread. `user_steps` adds export and quantization."""
    hooks = _Hooks(watcher)
    # These change the graph without being passes.
    functions = [_program.remove_unused_parameters_pass, _program.lift_constant_tensor_pass, backend_api.to_backend]
    patches = [
        hooks.method(PassBase, "__call__"),
        hooks.method(ExportedProgramPassBase, "__call__"),
        hooks.method(ExportedProgram, "run_decompositions", "run_decompositions"),
        hooks.plain_passes(edge_pass_manager),
        hooks.plain_passes(fx_pass_manager),
        _note_refusals(),
    ]
    if user_steps:
        from torchao.quantization.pt2e import quantize_pt2e as pt2e

        functions += [torch.export.export, torch.export.unflatten]
        functions += [pt2e.prepare_pt2e, pt2e.prepare_qat_pt2e, pt2e.convert_pt2e]
        patches.append(hooks.method(ExportedProgram, "module", "ExportedProgram.module"))
        patches.append(hooks.method(EdgeProgramManager, "to_executorch", "to_executorch"))
    with contextlib.ExitStack() as stack:
        # Pass managers made inside the block keep their wrappers, which must then do nothing.
        stack.callback(hooks.close)
        for patch in [*patches, *map(hooks.function, functions)]:
            stack.enter_context(patch)
        yield
