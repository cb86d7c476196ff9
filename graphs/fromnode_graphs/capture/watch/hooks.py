"""Sees passes come and go. The hooks are in place while any thread listens, and each thread hears only its own."""

import contextlib
import functools
import itertools
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import torch
from executorch.exir import EdgeProgramManager
from executorch.exir import pass_manager as edge_pass_manager
from executorch.exir.backend import backend_api
from executorch.exir.backend.partitioner import Partitioner
from executorch.exir.pass_base import ExportedProgramPassBase
from executorch.exir.program import _program
from torch.export import ExportedProgram, _trace
from torch.fx.passes.infra import pass_manager as fx_pass_manager
from torch.fx.passes.infra.pass_base import PassBase
from torchao.quantization.pt2e import quantize_pt2e as pt2e

from fromnode_graphs.capture.emitted import keep_handles
from fromnode_graphs.capture.live import Live, graphs_in
from fromnode_graphs.capture.patches import Patch, rebound, replaced, shared
from fromnode_graphs.capture.watch import emitter, tracing
from fromnode_graphs.capture.watch.refusals import partition_with_reasons

Subject = TypeVar("Subject")

_LIBRARY = re.compile(r"(torch|torchao|executorch)\.")


class Listener(Protocol):
    @property
    def stamp(self) -> str: ...

    def sparing_the_user(self) -> contextlib.AbstractContextManager[None]: ...

    def before(self, live: Live) -> None: ...

    def after(self, live: Live, pass_name: str, *, by_user: bool) -> None: ...

    def failed(self, error: Exception, pass_name: str, *, took_a_graph: bool) -> None: ...

    def met_edge(self, live: Live) -> None: ...

    def size_fixed(self, size: tracing.Fixing) -> None: ...


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.listeners: list[Listener] = []
        self.inside_a_pass = False


_thread = _ThisThread()


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """The passes inside the block are part of something larger, and are not told of one by one."""
    outer, _thread.inside_a_pass = _thread.inside_a_pass, True
    try:
        yield
    finally:
        _thread.inside_a_pass = outer


def is_heard_by(listener: Listener) -> bool:
    return listener in _thread.listeners and not _thread.inside_a_pass


def _tell(tell: Callable[[Listener, Subject], None], subjects: Sequence[Subject]) -> None:
    for listener, subject in itertools.product(_thread.listeners, subjects):
        with listener.sparing_the_user():
            tell(listener, subject)


def _as_pass(function: Callable[..., Any], name: str | None) -> Callable[..., Any]:
    """Without a name, it is the method of a pass object, which takes the graph after `self`."""
    subject = 0 if name else 1

    @functools.wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        if _thread.inside_a_pass or not _thread.listeners:
            return function(*args, **kwargs)
        with unwatched():
            taken = [live for value in [*args, *kwargs.values()][subject : subject + 1] for live in graphs_in(value)]
            pass_name = name or type(args[0]).__name__
            _tell(lambda listener, live: listener.before(live), taken)
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                for listener in _thread.listeners:
                    listener.failed(error, pass_name, took_a_graph=bool(taken))
                raise
            by_user = not _LIBRARY.match(getattr(function if name else type(args[0]), "__module__", None) or "")
            # A pass that returns nothing has worked in place.
            _tell(lambda listener, live: listener.after(live, pass_name, by_user=by_user), graphs_in(result) or taken)
            return result

    return watched


def _method(kind: type, method: str, name: str | None = None) -> Patch:
    return replaced(kind, method, _as_pass(vars(kind)[method], name))


def _plain_passes(module: Any) -> Patch:
    """A pass can be a bare function, which only its pass manager calls."""
    original = module.pass_result_wrapper

    def wrapper(function: Any) -> Any:
        if _thread.listeners and callable(function) and not isinstance(function, PassBase):
            function = _as_pass(function, getattr(function, "__name__", type(function).__name__))
        return original(function)

    return replaced(module, "pass_result_wrapper", wrapper)


def _partitioners() -> Patch:
    original = Partitioner.__call__

    def call(partitioner: Any, program: Any) -> Any:
        if not _thread.listeners:
            return original(partitioner, program)
        return partition_with_reasons(partitioner, lambda: original(partitioner, program))

    return replaced(Partitioner, "__call__", call)


def _edge_managers() -> Patch:
    """A manager is what gives a program the name of its method."""
    original = EdgeProgramManager.__init__

    @functools.wraps(original)
    def init(manager: Any, *args: Any, **kwargs: Any) -> None:
        original(manager, *args, **kwargs)
        if not _thread.inside_a_pass:
            with unwatched():
                _tell(lambda listener, live: listener.met_edge(live), graphs_in(manager))

    return replaced(EdgeProgramManager, "__init__", init)


def _emission() -> Patch:
    original = _program.emit_program

    def emit_program(methods: Any, *args: Any, **kwargs: Any) -> Any:
        if _thread.listeners:
            keep_handles(methods)
        return original(methods, *args, **kwargs)

    return replaced(_program, "emit_program", emit_program)


def _stamps() -> list[str]:
    return [listener.stamp for listener in _thread.listeners]


@contextlib.contextmanager
def _all_hooks() -> Iterator[None]:
    # These change the graph without being passes.
    functions: list[Any] = [
        *(torch.export.export, _trace._export, torch.export.unflatten),
        *(pt2e.prepare_pt2e, pt2e.prepare_qat_pt2e, pt2e.convert_pt2e),
        *(_program.remove_unused_parameters_pass, _program.lift_constant_tensor_pass, backend_api.to_backend),
    ]
    with (
        _method(PassBase, "__call__"),
        _method(ExportedProgramPassBase, "__call__"),
        _method(ExportedProgram, "run_decompositions", "run_decompositions"),
        _method(ExportedProgram, "module", "ExportedProgram.module"),
        _method(EdgeProgramManager, "to_executorch", "to_executorch"),
        _plain_passes(edge_pass_manager),
        _plain_passes(fx_pass_manager),
        _partitioners(),
        _edge_managers(),
        _emission(),
        emitter.noting_instructions(lambda: bool(_thread.listeners)),
        tracing.replayed_views(_stamps),
        tracing.replaced_patterns(_stamps),
        tracing.inlined_regions(_stamps),
        tracing.fixed_sizes(lambda size: _tell(lambda listener, it: listener.size_fixed(it), [size])),
        rebound({function: _as_pass(function, function.__name__.lstrip("_")) for function in functions}),
    ):
        yield


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Tells `listener` of each outermost pass on this thread."""
    listeners = _thread.listeners
    with shared(_all_hooks, _all_hooks):
        listeners.append(listener)
        try:
            yield
        finally:
            listeners.remove(listener)
