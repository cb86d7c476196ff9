"""Makes ExecuTorch's own entry points use the remedies."""

import contextlib
import functools
import itertools
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

from executorch import exir

from fromnode_graphs.capture.trials.remedies.rewriting import rewrite_ops

_PARAMETERS = {
    "to_edge": ("programs", "constant_methods", "compile_config", "generate_etrecord"),
    "to_edge_transform_and_lower": (
        "programs",
        "transform_passes",
        "partitioner",
        "constant_methods",
        "compile_config",
    ),
}


class Remedies(NamedTuple):
    """In the order in which lowering meets them."""

    on_ops: tuple[Callable[..., Any], ...] = ()
    on_program: tuple[Callable[..., Any], ...] = ()
    on_arguments: tuple[Callable[..., Any], ...] = ()
    on_edge: tuple[Callable[..., Any], ...] = ()
    on_partitioner: tuple[Callable[..., Any], ...] = ()


def _rewritten(program: Any, remedies: Remedies) -> Any:
    if remedies.on_ops or remedies.on_program:
        # This gives a copy, in which no op writes in place.
        program = program.run_decompositions({})
    for rule in remedies.on_ops:
        rewrite_ops(program, rule)
    for change in remedies.on_program:
        change(program)
    return program


def _each(things: Any, change: Callable[[Any], Any]) -> Any:
    return {name: change(it) for name, it in things.items()} if isinstance(things, dict) else change(things)


def ops_in(programs: Any) -> int:
    """Tells one model from another, however it is quantized."""
    graphs = [it.graph for it in (programs.values() if isinstance(programs, dict) else [programs])]
    return sum(it.op == "call_function" and "quantize" not in str(it.target) for graph in graphs for it in graph.nodes)


class _Lowerings:
    def __init__(self, remedies: Remedies, number: int, ops: int | None) -> None:
        self._remedies, self._left, self._ops = remedies, number + 1, ops
        self._functions = {name: getattr(exir, name) for name in _PARAMETERS}
        self._to_backend = exir.EdgeProgramManager.to_backend

    def lower(self, name: str, *args: Any, **kwargs: Any) -> Any:
        self._left -= 1
        if self._left:
            return self._functions[name](*args, **kwargs)
        arguments = dict(zip(_PARAMETERS[name], args, strict=False)) | kwargs
        if self._ops not in (None, found := ops_in(arguments["programs"])):
            text = f"{__name__} was tuned for a program of {self._ops} ops, and is applied to one of {found}"
            warnings.warn(f"{text}. If the model has changed, take out its lines and tune again.", stacklevel=2)
        programs = _each(arguments.pop("programs"), lambda it: _rewritten(it, self._remedies))
        for change in self._remedies.on_arguments:
            name = change(arguments)
        return self._functions[name](programs, **arguments)

    def to_backend(self, manager: Any, partitioner: Any) -> Any:
        if not self._left:
            for change, method in itertools.product(self._remedies.on_edge, sorted(manager.methods)):
                change(manager.exported_program(method))
            for wrap in self._remedies.on_partitioner:
                partitioner = _each(partitioner, wrap)
        return self._to_backend(manager, partitioner)


def replace_everywhere(patches: contextlib.ExitStack, name: str, old: Any, new: Any) -> None:
    """`from module import name` has made copies of the name."""
    for module in [it for it in list(sys.modules.values()) if getattr(it, "__dict__", {}).get(name) is old]:
        patches.enter_context(mock.patch.object(module, name, new))


def use(remedies: Remedies, number: int, ops: int | None) -> contextlib.ExitStack:
    """For the script's lowering of this number, counted from 0, which had so many ops. Closing the result undoes it."""
    lowerings, patches = _Lowerings(remedies, number, ops), contextlib.ExitStack()
    for name in _PARAMETERS:
        replace_everywhere(patches, name, getattr(exir, name), functools.partial(lowerings.lower, name))
    method = lambda manager, partitioner: lowerings.to_backend(manager, partitioner)  # noqa: E731
    patches.enter_context(mock.patch.object(exir.EdgeProgramManager, "to_backend", method))
    return patches
