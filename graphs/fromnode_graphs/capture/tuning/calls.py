"""Notes how a script quantizes and lowers, so that both can be done again."""

import contextlib
import copy
import functools
import inspect
import itertools
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch

from fromnode_graphs.capture.accuracy.run import copied
from fromnode_graphs.capture.importing import once_imported
from fromnode_graphs.capture.live import Live
from fromnode_graphs.capture.patches import replaced, wrapped
from fromnode_graphs.capture.project import Project
from fromnode_graphs.capture.trials.recording import TryingRecording
from fromnode_graphs.capture.watch.hooks import is_heard_by, unwatched
from fromnode_graphs.capture.watch.trail import Nodes, Trail
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.sources.code import Code


class Call(NamedTuple):
    name: str
    args: tuple[Any, ...]
    """Without the first, which is what it works on."""
    kwargs: dict[str, Any]


@dataclass
class Quantizing:
    """From prepare_pt2e to the export of the converted module."""

    module: Any
    """A copy from before it was prepared."""
    quantizer: Any
    batches: list[tuple[Any, Any]] = field(default_factory=list)
    convert: Call | None = None
    export: Call | None = None
    program: Any = None


@dataclass(frozen=True)
class Lowering:
    number: int
    """Among the script's lowerings."""
    programs: dict[str, Any]
    stages: dict[str, int]
    """For each method, how many of its stages came before its program's."""
    floats: dict[str, Any]
    """The program of each method's first stage."""
    calls: tuple[Call, ...]


class TuningRecording(TryingRecording):
    def __init__(self, code: Code, project: Project, on_program: Callable[[], None]) -> None:
        super().__init__(code, project, on_program)
        self.lowerings: dict[str | None, Lowering] = {}
        """By the digest of the file."""
        self.ended = 0.0
        self.lowering_seconds = 0.0
        self.quantizings: list[Quantizing] = []
        self._managers: weakref.WeakKeyDictionary[Any, Lowering] = weakref.WeakKeyDictionary()
        self._modules: weakref.WeakKeyDictionary[Any, Quantizing] = weakref.WeakKeyDictionary()
        self._firsts: dict[str, Any] = {}
        self._numbers, self._depth = itertools.count(), 0
        self._emitting: Lowering | None = None

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        later = {
            "executorch.exir": self._noting_lowerings,
            "torchao.quantization.pt2e.quantize_pt2e": self._noting_pt2e,
        }
        try:
            with super().recording(), once_imported(later):
                yield
        finally:
            self.ended = time.monotonic()

    def begin(self, first: Graph, live: Live, nodes: Nodes) -> Trail:
        self._firsts[first.stage] = live.program and live.program()
        return super().begin(first, live, nodes)

    def passed(self, trail: Trail, live: Live, pass_name: str) -> None:
        super().passed(trail, live, pass_name)
        if live.shipped is not None and self._emitting and self._last_pte:
            self.lowerings[self._last_pte.digest] = self._emitting

    def _outermost(self, function: Any, before: Callable[[Any, Call], Callable[[Any], None]]) -> Any:
        """`before` gets the call, and gives what gets its result."""

        def noted(*args: Any, **kwargs: Any) -> Any:
            if self._depth or self.fault or not (args or kwargs):
                return function(*args, **kwargs)
            first, call = args[0] if args else next(iter(kwargs.values())), Call(function.__name__, args[1:], kwargs)
            after: Callable[[Any], None] = lambda _: None  # noqa: E731
            with self.sparing_the_user():
                after = before(first, call if args else call._replace(kwargs=dict([*kwargs.items()][1:])))
            self._depth += 1
            started = time.monotonic()
            try:
                result = function(*args, **kwargs)
            finally:
                self._depth -= 1
                self.lowering_seconds += time.monotonic() - started
            with self.sparing_the_user():
                after(result)
            return result

        return functools.wraps(function)(noted)

    def _lowering(self, programs: Any, call: Call) -> Callable[[Any], None]:
        if not is_heard_by(self):
            return lambda _: None
        named = programs if isinstance(programs, dict) else {"forward": programs}
        with unwatched():
            trails = {name: self.observe(Live.of(it)) for name, it in named.items()}
            stages = {name: it.stages.index(self.cut(it, "Transformed")) for name, it in trails.items()}
        floats = {name: self._firsts.get(it.stages[0].stage) or named[name] for name, it in trails.items()}
        lowering = Lowering(next(self._numbers), dict(named), stages, floats, (call,))
        return lambda manager: self._managers.__setitem__(manager, lowering)

    def _going_on(self, name: str, manager: Any, call: Call) -> Callable[[Any], None]:
        known = self._managers.get(manager)
        lowering = self._emitting = known and replace(known, calls=(*known.calls, call._replace(name=name)))
        return lambda result: self._managers.update({result: lowering} if lowering else {})

    @contextlib.contextmanager
    def _noting_lowerings(self) -> Iterator[None]:
        from executorch import exir

        with contextlib.ExitStack() as stack:
            for entry in filter(inspect.isfunction, (exir.to_edge, exir.to_edge_transform_and_lower)):
                # The script may hold the entry already, but that only calls the function inside it.
                inner = next((it.cell_contents for it in entry.__closure__ or () if callable(it.cell_contents)), entry)
                stack.enter_context(wrapped(inner, lambda function: self._outermost(function, self._lowering)))
            for name in ("transform", "to_backend", "to_executorch"):
                noted = self._outermost(getattr(exir.EdgeProgramManager, name), functools.partial(self._going_on, name))
                stack.enter_context(replaced(exir.EdgeProgramManager, name, noted))
            yield

    def _preparing(self, module: Any, call: Call) -> Callable[[Any], None]:
        with unwatched():
            one = Quantizing(copy.deepcopy(module), copy.copy(next(iter([*call.args, *call.kwargs.values()]))))

        def prepared(observed: Any) -> None:
            self.quantizings.append(one)
            self._modules[observed] = one
            observed.register_forward_pre_hook(_Calibration(one.batches), with_kwargs=True)

        return prepared

    def _converting(self, module: Any, call: Call) -> Callable[[Any], None]:
        if not (one := self._modules.get(module)):
            return lambda _: None
        one.convert = call
        for key in [key for key, it in module._forward_pre_hooks.items() if isinstance(it, _Calibration)]:
            del module._forward_pre_hooks[key], module._forward_pre_hooks_with_kwargs[key]
        return lambda converted: self._modules.__setitem__(converted, one)

    def _exporting(self, module: Any, call: Call) -> Callable[[Any], None]:
        one = self._modules.get(module) if isinstance(module, torch.nn.Module) else None
        return lambda program: vars(one).update(export=call, program=program) if one and one.convert else None

    @contextlib.contextmanager
    def _noting_pt2e(self) -> Iterator[None]:
        from torchao.quantization.pt2e import quantize_pt2e

        steps = {quantize_pt2e.prepare_pt2e: self._preparing, quantize_pt2e.convert_pt2e: self._converting}
        with contextlib.ExitStack() as stack:
            for function, before in (steps | {torch.export.export: self._exporting}).items():
                stack.enter_context(wrapped(function, functools.partial(self._outermost, before=before)))
            yield


@dataclass(eq=False)
class _Calibration:
    batches: list[tuple[Any, Any]]

    def __call__(self, _module: Any, args: Any, kwargs: Any) -> None:
        self.batches.append(copied((args, kwargs)))

    def __deepcopy__(self, _memo: object) -> "_Calibration":
        return self
