"""Most passes trace the whole graph again to change a few nodes. Here that is little more than a copy."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from executorch.exir import pass_base, passes
from torch._export.pass_base import _ExportPassBaseDeprecatedDoNotUse
from torch._export.pass_infra.proxy_value import ProxyValue
from torch._subclasses import FakeTensor
from torch.fx import traceback

from fromnode_graphs.capture.patches import Patch, replaced
from fromnode_graphs.capture.shortcuts.results import KnownResults, only_faking

_LITERALS = {int, float, bool, str, type(None), torch.dtype, torch.device, torch.layout, torch.memory_format}


def _repeats_added_directly(kind: Any, proxy_value: Any, known: KnownResults) -> Patch:
    original = kind._fx

    def data(value: Any) -> Any:
        if type(value) in _LITERALS:
            return value
        if isinstance(value, proxy_value):
            return value.data
        return [*map(data, value)] if isinstance(value, list | tuple) else value

    def add_node(self: Any, op: str, target: Any, args: Any, kwargs: Any, meta: Any) -> Any:
        mode = only_faking(target)
        result = mode and known.find(mode, target, data(args), {name: data(it) for name, it in kwargs.items()})
        if type(result) is not FakeTensor:
            return original(self, op, target, args, kwargs, meta)
        tracer = self.tracer

        def argument(value: Any) -> Any:
            if type(value) in _LITERALS:
                return value
            if isinstance(value, proxy_value):
                return value.node
            if isinstance(value, list):
                return [*map(argument, value)]
            return tuple(map(argument, value)) if isinstance(value, tuple) else tracer.create_arg(value)

        args, kwargs = argument(args), {name: argument(value) for name, value in kwargs.items()}
        is_aten = isinstance(target, torch._ops.OpOverload)
        name = tracer.graph._target_to_str(target.overloadpacket.__name__) if is_aten else None
        # Arguments that are set afterwards are spared a search for raw sizes, which only warns.
        node = tracer.graph.create_node(op, target, name=name)
        node._update_args_kwargs(args, kwargs)
        running = traceback.current_meta
        node.meta = {key: running[key] for key in ("stack_trace", *torch.fx.proxy._COPY_META_FIELDS) if key in running}
        node.meta.update(meta.data, val=result, tensor_meta=None)
        return proxy_value(result, torch.fx.Proxy(node, tracer))

    return replaced(kind, "_fx", add_node)


@contextlib.contextmanager
def quick_retraces(known: KnownResults) -> Iterator[None]:
    with (
        _repeats_added_directly(pass_base._ExportPassBase, pass_base.ProxyValue, known),
        _repeats_added_directly(_ExportPassBaseDeprecatedDoNotUse, ProxyValue, known),
        # Each node's text is made in case its op fails, and a failure is repeated without shortcuts.
        replaced(torch.fx.Node, "format_node", lambda node, *_, **__: f"%{node.name}"),
    ):
        yield


def _takes_a_size_as_a_tensor(node: torch.fx.Node) -> bool:
    schema = getattr(node.target, "_schema", None)
    if not schema or all(isinstance(used.meta.get("val"), torch.Tensor) for used in node.all_input_nodes):
        return False
    given = dict(zip((argument.name for argument in schema.arguments), node.args, strict=False)) | node.kwargs
    tensors = (given.get(argument.name) for argument in schema.arguments if argument.type.kind() == "TensorType")
    return any(isinstance(it, torch.fx.Node) and not isinstance(it.meta.get("val"), torch.Tensor) for it in tensors)


@contextlib.contextmanager
def _skipped_unless(kind: Any, applies: Callable[[torch.fx.Node], bool]) -> Iterator[None]:
    def call(self: Any, module: Any) -> Any:
        has_bodies = any(isinstance(child, torch.fx.GraphModule) for child in module.children())
        if has_bodies or any(map(applies, module.graph.nodes)):
            return super(kind, self).call(module)
        return pass_base.PassResult(module, False)

    kind.call = call
    try:
        yield
    finally:
        del kind.call


@contextlib.contextmanager
def idle_passes_skipped() -> Iterator[None]:
    """With nothing to replace, each of these only copies the graph, as a pass next to it does anyway."""
    with (
        _skipped_unless(passes.NormalizeTransposePass, lambda node: node.target is torch.ops.aten.t.default),
        _skipped_unless(passes.ReplaceBrokenOpsWithFunctionalOpsPass, lambda it: getattr(it.target, "is_view", False)),
        _skipped_unless(passes.SymToTensorPass, _takes_a_size_as_a_tensor),
    ):
        yield
