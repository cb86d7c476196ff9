"""Makes `to_edge` faster without changing its graph, on the library versions that this was tested with.

After decomposition, `to_edge` traces the whole graph seven more times and verifies it four times, running every op
on fake tensors each time. The layers of a model repeat, so nearly all of those runs have been done before.
"""

import contextlib
import functools
import gc
import importlib.metadata
import os
import typing
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import torch
from executorch.exir import pass_base, passes
from executorch.exir.dialects.edge._ops import EdgeOpOverload
from executorch.exir.program import _program
from executorch.exir.verification import verifier
from torch._export import utils as export_utils
from torch._subclasses import FakeTensor

from fromnode_graphs.capture.patches import rebound, replaced

TESTED = {("2.13.0", "1.4.1")}

_PLAIN = (int, float, bool, str, type(None), torch.dtype, torch.device, torch.layout, torch.memory_format)


def are_tested() -> bool:
    versions = tuple(importlib.metadata.version(name).partition("+")[0] for name in ("torch", "executorch"))
    return versions in TESTED and not os.environ.get("FROMNODE_STOCK_LOWERING")


class _UnusualError(Exception):
    """The result of this call may depend on more than shapes."""


class _KnownResults:
    """Fake results by op, arguments, and the shapes, strides and dtypes of the inputs."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        # Each entry holds its tensor, so that no id is used twice.
        self._forms: dict[int, tuple[torch.Tensor, Hashable]] = {}

    def _key(self, value: Any) -> Hashable:
        kind = type(value)
        if kind in _PLAIN:
            return id(kind), value
        if isinstance(value, list | tuple):
            return tuple(map(self._key, value))
        if known := self._forms.get(id(value)):
            return known[1]
        if kind is FakeTensor and value.constant is None and not value._has_symbolic_sizes_strides:
            offset = value.storage_offset()
            form = (value.shape, value.stride(), offset, value.dtype, value.requires_grad, value.is_conj())
        elif kind is torch.Tensor and value.dim() == 0:
            form = (value.dtype,)  # type: ignore[assignment]
        else:
            raise _UnusualError
        self._forms[id(value)] = value, form
        return form

    def wrap(self, run: Callable[..., Any]) -> Callable[..., Any]:
        def call_function(interpreter: Any, target: Any, args: Any, kwargs: Any) -> Any:
            if not isinstance(target, torch._ops.OpOverload | EdgeOpOverload) or target._schema.is_mutable:
                return run(interpreter, target, args, kwargs)
            try:
                key = (
                    id(target),
                    self._key(args),
                    tuple(kwargs),
                    self._key([*kwargs.values()]),
                    torch.is_grad_enabled(),
                )
            except _UnusualError:
                return run(interpreter, target, args, kwargs)
            if key in self._results:
                return self._results[key]
            result = run(interpreter, target, args, kwargs)
            # A result that was computed from scalars alone holds their values, which are not in the key.
            if all(
                getattr(it, "constant", None) is None
                for it in (result if isinstance(result, list | tuple) else [result])
            ):
                self._results[key] = result
            return result

        return call_function


def _once_per_graph(check: Callable[[Any], None]) -> Callable[[Any], None]:
    # The passes between two checks only lift constants and remove dead code, in place.
    checked: set[torch.fx.Graph] = set()

    def check_once(module: Any) -> None:
        if module.graph not in checked:
            check(module)
            checked.add(module.graph)

    return check_once


@contextlib.contextmanager
def _skipped_unless(kind: type, applies: Callable[[Any], bool]) -> Iterator[None]:
    """A pass that has nothing to replace only copies the graph, as the next one does again."""
    call = kind.call  # type: ignore[attr-defined]
    kind.call = lambda self, module: (  # type: ignore[attr-defined]
        call(self, module)
        if any(applies(node.target) for node in module.graph.nodes)
        else pass_base.PassResult(module, False)
    )
    try:
        yield
    finally:
        del kind.call  # type: ignore[attr-defined]


def _is_simple(program: Any) -> bool:
    """Symbolic sizes make a result depend on the shape environment, and a subgraph needs its generated code."""
    # With no tensor among its inputs, a graph is traced on real tensors.
    is_fake = any(isinstance(node.meta.get("val"), FakeTensor) for node in program.graph.find_nodes(op="placeholder"))
    return is_fake and not program.range_constraints and not program.graph.find_nodes(op="get_attr")


def _faster_passes(generate: Callable[..., Any], stack: contextlib.ExitStack) -> Callable[..., Any]:
    def generate_edge_program(config: Any, program: Any, *args: Any, **kwargs: Any) -> Any:
        if _is_simple(program):
            check = "_check_tensor_args_matching_op_allowed_dtype"
            for patch in (
                replaced(
                    torch.fx.Interpreter, "call_function", _KnownResults().wrap(torch.fx.Interpreter.call_function)
                ),
                replaced(verifier, check, _once_per_graph(getattr(verifier, check))),
                # Nothing calls these modules, and nothing reads a node's text but error messages.
                replaced(torch.fx.GraphModule, "recompile", lambda _module: None),
                replaced(torch.fx.Node, "format_node", lambda node, *_, **__: f"%{node.name}"),
                _skipped_unless(passes.NormalizeTransposePass, lambda op: op is torch.ops.aten.t.default),
                _skipped_unless(passes.ReplaceBrokenOpsWithFunctionalOpsPass, lambda op: getattr(op, "is_view", False)),
                _skipped_unless(passes.SymToTensorPass, lambda _op: False),
            ):
                stack.enter_context(patch)
        return generate(config, program, *args, **kwargs)

    return generate_edge_program


@contextlib.contextmanager
def quick_setup() -> Iterator[None]:
    """Halves what each decomposition spends before it looks at the graph, which is most of a small program's time."""
    collect, load = export_utils._collect_all_valid_cia_ops, export_utils._materialize_cpp_cia_ops

    @functools.wraps(collect)
    def collect_after_one_load() -> Any:
        # torch would load every composite op anew for each of 40 namespaces.
        load()
        with replaced(export_utils, "_materialize_cpp_cia_ops", lambda: None):
            return collect()

    with contextlib.ExitStack() as stack:
        if are_tested():
            stack.enter_context(rebound({collect: collect_after_one_load}))
            # Registering a kernel evaluates an annotation, thousands of times, and this spelling of it is cached.
            stack.enter_context(replaced(torch._ops, "Callable", typing.Callable))
        yield


@contextlib.contextmanager
def shortcuts() -> Iterator[None]:
    """For one `to_edge` whose result is only read: its modules cannot be called afterwards."""
    with contextlib.ExitStack() as stack:
        if are_tested():
            # Full collections walk every node of every copy of the graph, and so grow with its square.
            stack.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(20_000, 10, 10**6)
            stack.enter_context(
                replaced(_program, "_generate_edge_program", _faster_passes(_program._generate_edge_program, stack))
            )
        yield
