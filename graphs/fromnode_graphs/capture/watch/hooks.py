"""Sees passes come and go. The hooks are in place while anyone listens, to one thread or to all."""

import contextlib
import functools
import itertools
import pkgutil
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from torch.fx.passes.infra.pass_base import PassBase

from fromnode_graphs.capture.debug_handles import keep_handles
from fromnode_graphs.capture.importing import once_imported
from fromnode_graphs.capture.live import Live, graphs_in
from fromnode_graphs.capture.patches import Patch, replaced, shared, wrapped
from fromnode_graphs.capture.watch import emitter, sites, tracing, whole_modules
from fromnode_graphs.capture.watch.features import Feature, forget_losses, needed_for
from fromnode_graphs.capture.watch.refusals import partition_with_reasons

Subject = TypeVar("Subject")

_LIBRARY = re.compile(r"(torch|torchao|executorch)\.")
# With the name of the step, where that is not the name of the pass's class.
_PASS_METHODS = {
    "torch.fx.passes.infra.pass_base.PassBase.__call__": None,
    "executorch.exir.pass_base.ExportedProgramPassBase.__call__": None,
    "torch.export.ExportedProgram.run_decompositions": "run_decompositions",
    "torch.export.ExportedProgram.module": "ExportedProgram.module",
    "executorch.exir.EdgeProgramManager.to_executorch": "to_executorch",
}
_PASS_MANAGERS = ("executorch.exir.pass_manager", "torch.fx.passes.infra.pass_manager")
# These change the graph without being passes.
_STEP_FUNCTIONS = (
    "torch.export:export",
    "torch.export:unflatten",
    "torch.export._trace:_export",
    "torchao.quantization.pt2e.quantize_pt2e:prepare_pt2e",
    "torchao.quantization.pt2e.quantize_pt2e:prepare_qat_pt2e",
    "torchao.quantization.pt2e.quantize_pt2e:convert_pt2e",
    "torchao.quantization.pt2e.export_utils:_move_exported_model_to_eval",
    "torchao.quantization.pt2e.export_utils:_move_exported_model_to_train",
    "executorch.exir.program._program:remove_unused_parameters_pass",
    "executorch.exir.program._program:lift_constant_tensor_pass",
    "executorch.exir.backend.backend_api:to_backend",
)
AWAITED = ("executorch.exir", "torchao.quantization.pt2e.quantize_pt2e")
"""These get their hooks once the user's code has imported them."""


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
_on_every_thread: list[Listener] = []
_telling = threading.RLock()


def _listeners() -> list[Listener]:
    return _on_every_thread + _thread.listeners


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """The passes inside the block are part of something larger, and are not told of one by one."""
    outer, _thread.inside_a_pass = _thread.inside_a_pass, True
    try:
        yield
    finally:
        _thread.inside_a_pass = outer


def is_heard_by(listener: Listener) -> bool:
    return listener in _listeners() and not _thread.inside_a_pass


def _is_outermost() -> bool:
    return bool(_listeners()) and not _thread.inside_a_pass


def _tell(tell: Callable[[Listener, Subject], None], subjects: Sequence[Subject]) -> None:
    for listener, subject in itertools.product(_listeners(), subjects):
        with _telling, listener.sparing_the_user():
            tell(listener, subject)


def _graphs(value: Any) -> list[Live]:
    with needed_for(Feature.STEPS):
        return graphs_in(value)
    return []


def _as_pass(function: Callable[..., Any], name: str | None) -> Callable[..., Any]:
    """Without a name, it is the method of a pass object, which takes the graph after `self`."""
    subject = 0 if name else 1

    @functools.wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        if not _is_outermost():
            return function(*args, **kwargs)
        with unwatched():
            taken = [live for value in [*args, *kwargs.values()][subject : subject + 1] for live in _graphs(value)]
            pass_name = name or type(args[0]).__name__
            _tell(lambda listener, live: listener.before(live), taken)
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                for listener in _listeners():
                    listener.failed(error, pass_name, took_a_graph=bool(taken))
                raise
            by_user = not _LIBRARY.match(getattr(function if name else type(args[0]), "__module__", None) or "")
            # A pass that returns nothing has worked in place.
            _tell(lambda listener, live: listener.after(live, pass_name, by_user=by_user), _graphs(result) or taken)
            return result

    return watched


def _pass_method(path: str, name: str | None) -> Patch:
    kind, _, method = path.rpartition(".")
    return replaced(pkgutil.resolve_name(kind), method, _as_pass(pkgutil.resolve_name(path), name))


def _step_function(path: str) -> Patch:
    return wrapped(pkgutil.resolve_name(path), lambda function: _as_pass(function, function.__name__.lstrip("_")))


def _plain_passes(manager: str) -> Patch:
    """A pass can be a bare function, which only its pass manager calls."""
    module = pkgutil.resolve_name(manager)
    original = module.pass_result_wrapper

    def wrapper(function: Any, *args: Any, **kwargs: Any) -> Any:
        if _listeners() and callable(function) and not isinstance(function, PassBase):
            function = _as_pass(function, getattr(function, "__name__", type(function).__name__))
        return original(function, *args, **kwargs)

    return replaced(module, "pass_result_wrapper", wrapper)


def _partitioners() -> Patch:
    from executorch.exir.backend.partitioner import Partitioner

    original = Partitioner.__call__

    def call(partitioner: Any, *args: Any, **kwargs: Any) -> Any:
        partition = functools.partial(original, partitioner, *args, **kwargs)
        return partition_with_reasons(partitioner, partition) if _listeners() else partition()

    return replaced(Partitioner, "__call__", call)


def _edge_managers() -> Patch:
    """A manager is what gives a program the name of its method."""
    from executorch.exir import EdgeProgramManager

    original = EdgeProgramManager.__init__

    @functools.wraps(original)
    def init(manager: Any, *args: Any, **kwargs: Any) -> None:
        original(manager, *args, **kwargs)
        if not _thread.inside_a_pass:
            with unwatched():
                _tell(lambda listener, live: listener.met_edge(live), _graphs(manager))

    return replaced(EdgeProgramManager, "__init__", init)


def _emission() -> Patch:
    from executorch.exir.program import _program

    original = _program.emit_program

    def emit_program(methods: Any, *args: Any, **kwargs: Any) -> Any:
        if _listeners():
            with needed_for(Feature.HANDLES):
                keep_handles(methods)
        return original(methods, *args, **kwargs)

    return replaced(_program, "emit_program", emit_program)


def _stamps() -> list[str]:
    return [listener.stamp for listener in _listeners()]


def _hooks() -> list[tuple[str, Feature, Callable[[], Patch]]]:
    """Each with the path of what it changes, or of that one's library."""

    def tell_fixed(size: tracing.Fixing) -> None:
        _tell(lambda listener, it: listener.size_fixed(it), [size])

    return [
        *((path, Feature.STEPS, functools.partial(_pass_method, path, name)) for path, name in _PASS_METHODS.items()),
        *((path, Feature.STEPS, functools.partial(_plain_passes, path)) for path in _PASS_MANAGERS),
        ("executorch", Feature.STEPS, _edge_managers),
        ("executorch", Feature.REFUSALS, _partitioners),
        ("executorch", Feature.HANDLES, _emission),
        ("executorch", Feature.INSTRUCTIONS, lambda: emitter.noting_instructions(lambda: bool(_listeners()))),
        ("executorch", Feature.PROGRAM, lambda: whole_modules.noting_buffers(_is_outermost, _as_pass)),
        ("torch", Feature.SITES, lambda: sites.noting_sites(lambda: bool(_listeners()))),
        ("torch", Feature.VIEWS, lambda: tracing.replayed_views(_stamps)),
        ("torch", Feature.PATTERNS, lambda: tracing.replaced_patterns(_stamps)),
        ("torch", Feature.REGIONS, lambda: tracing.inlined_regions(_stamps)),
        ("torch", Feature.FIXED_SIZES, lambda: tracing.fixed_sizes(tell_fixed)),
        *((path, Feature.STEPS, functools.partial(_step_function, path)) for path in _STEP_FUNCTIONS),
    ]


@contextlib.contextmanager
def _hooks_into(library: str) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for path, feature, hook in _hooks():
            if path.partition(".")[0] == library:
                with needed_for(feature):
                    stack.enter_context(hook())
        yield


@contextlib.contextmanager
def _all_hooks() -> Iterator[None]:
    forget_losses()
    later = {module: functools.partial(_hooks_into, module.partition(".")[0]) for module in AWAITED}
    with _hooks_into("torch"), once_imported(later):
        yield


@contextlib.contextmanager
def listening(listener: Listener, *, on_every_thread: bool = False) -> Iterator[None]:
    """Tells `listener` of each outermost pass on this thread."""
    listeners = _on_every_thread if on_every_thread else _thread.listeners
    with shared(_all_hooks, _all_hooks):
        listeners.append(listener)
        try:
            yield
        finally:
            listeners.remove(listener)
