"""Decomposes each op once for each form, and copies the nodes that it became to its other calls.

torch runs the graph twice: to learn what it writes to, and then under a tracer. Here a repeated call gets, in the first
run, the result of the first call, and in the second, copies of its nodes. Neither knows which tensors share memory, so
calls near an in-place write are run as usual.
"""

import contextlib
import operator
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch._functorch._aot_autograd import graph_capture_wrappers
from torch._subclasses.fake_impls import fast_detach
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.fx.experimental import proxy_tensor
from torch.fx.experimental.symbolic_shapes import PropagateUnbackedSymInts
from torch.utils._python_dispatch import _disable_current_modes

from fromnode_graphs.capture.patches import Patch, replaced
from fromnode_graphs.capture.shortcuts.forms import Forms, UnsoundError, UnusualError
from fromnode_graphs.capture.shortcuts.results import KnownResults
from fromnode_graphs.capture.shortcuts.writes import near_writes

Node = torch.fx.Node

_MODES = torch._C._TorchDispatchModeKey
# The tracer takes all other metadata from the node that is being run.
_OWN_META = ("val", "tensor_meta", "original_aten")


def _tensors(values: Any) -> Iterator[FunctionalTensor]:
    for value in values:
        if isinstance(value, FunctionalTensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _was_written(tensor: FunctionalTensor) -> bool:
    functions: Any = torch
    elem = tensor.elem
    return bool(
        functions._functionalize_has_data_mutation(elem) or functions._functionalize_has_metadata_mutation(elem)
    )


def _fake(tensor: FunctionalTensor) -> Any:
    return torch._from_functional_tensor(tensor.elem)


@dataclass
class _Traced:
    """What one call became."""

    inputs: list[FunctionalTensor]
    nodes: list[Node]
    result: Any


class _Copier:
    def __init__(self, tracer: Any) -> None:
        self._tracer = tracer
        self._functional_mode = torch._C._get_dispatch_mode(_MODES.FUNCTIONAL)
        # Arithmetic on symbolic sizes adds nodes that depend on what was traced before.
        self._forms = Forms(symbolic=False)
        self._traced: dict[Hashable, _Traced] = {}

    def _node_of(self, tensor: FunctionalTensor) -> Node:
        tracked = self._tracer.tensor_tracker.get(_fake(tensor))
        if tracked is None or tracked.constant is not None:
            raise UnusualError
        return tracked.proxy.node  # type: ignore[no-any-return]

    def get(self, run: Callable[[], Any], inputs: list[FunctionalTensor], target: Any, args: Any, kwargs: Any) -> Any:
        try:
            sources = [*map(self._node_of, inputs)]
            form = self._forms.of_call(target, args, kwargs), *map(sources.index, sources)
        except UnusualError:
            return run()
        if traced := self._traced.get(form):
            return self._copy(traced, inputs, sources, target)
        last = self._tracer.graph._root.prev
        result = run()
        nodes = []
        while (last := last.next).op != "root":
            nodes.append(last)
        with contextlib.suppress(UnusualError):
            self._check(traced := _Traced(inputs, nodes, result), sources)
            self._traced[form] = traced
        return result

    def _check(self, traced: _Traced, sources: list[Node]) -> None:
        """Raises unless a copy would be all that the call gave."""
        known = {*sources, *traced.nodes}
        for node in traced.nodes:
            is_op = isinstance(node.target, torch._ops.OpOverload) or node.target is operator.getitem
            if not is_op or not known.issuperset(node.all_input_nodes):
                raise UnusualError
        values = [traced.result, *(node.meta.get("val") for node in traced.nodes)]
        if not self._forms.is_usual(values) or any(map(_was_written, traced.inputs)):
            raise UnusualError
        for tensor in _tensors([traced.result]):
            if not any(tensor is given for given in traced.inputs):
                fake = _fake(tensor)
                is_like_fake = (tensor.stride(), tensor.storage_offset()) == (fake.stride(), fake.storage_offset())
                if tensor.requires_grad or not is_like_fake or self._node_of(tensor) not in traced.nodes:
                    raise UnusualError

    def _copy(self, traced: _Traced, inputs: list[FunctionalTensor], sources: list[Node], target: Any) -> Any:
        tracer = self._tracer
        tracer.torch_fn_metadata = target
        tracer.torch_fn_counts[target] = tracer.torch_fn_counts.get(target, 0) + 1
        copies = dict(zip(map(self._node_of, traced.inputs), sources, strict=True))
        for node in traced.nodes:
            args, kwargs = torch.fx.map_arg((node.args, node.kwargs), copies.__getitem__)
            packet = getattr(node.target, "overloadpacket", None)
            name = packet and tracer.graph._target_to_str(packet.__name__)
            copies[node] = tracer.create_node(node.op, node.target, args, kwargs, name)
            copies[node].meta.update((key, node.meta[key]) for key in _OWN_META if key in node.meta)
        given = dict(zip(map(id, traced.inputs), inputs, strict=True))

        def copy_result(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return type(value)([*map(copy_result, value)])
            if id(value) in given or not isinstance(value, FunctionalTensor):
                return given.get(id(value), value)
            with _disable_current_modes():
                fake = fast_detach(_fake(value).fake_mode, _fake(value))
                copy = FunctionalTensor(torch._to_functional_tensor(fake), self._functional_mode)
            proxy = torch.fx.Proxy(copies[self._node_of(value)], tracer)
            tracer.tensor_tracker[fake] = proxy_tensor._ProxyTensor(proxy, None)
            self._forms.same(copy, value)
            return copy

        return copy_result(traced.result)


class _Repeating(PropagateUnbackedSymInts):
    def run(self, *args: Any, **kwargs: Any) -> Any:
        tracing = torch._C._get_dispatch_mode(_MODES.PROXY)
        self._copier = tracing and _Copier(tracing.tracer)
        self._known = KnownResults()
        self._mode = torch._C._get_dispatch_mode(_MODES.FAKE)
        # torch asks which outputs share memory.
        self._as_usual = near_writes(self.graph).union(self.graph.output_node().all_input_nodes)
        self._touched: dict[int, FunctionalTensor] = {}
        result = super().run(*args, **kwargs)
        if any(map(_was_written, self._touched.values())):
            raise UnsoundError("A tensor that a repeated call took or gave was written to.")
        return result

    def run_node(self, node: Node) -> Any:
        self._is_plain = isinstance(node.target, torch._ops.OpOverload) and node not in self._as_usual
        return super().run_node(node)

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        inputs = [*_tensors((*args, *kwargs.values()))]
        if not self._is_plain or any(map(_was_written, inputs)):
            return target(*args, **kwargs)
        has_run = False

        def run() -> Any:
            nonlocal has_run
            has_run = True
            with torch._C._EnableTorchFunction():
                return target(*args, **kwargs)

        # The tracer would take each look at a tensor for a call in the model.
        with torch._C.DisableTorchFunction():
            if self._copier:
                result = self._copier.get(run, inputs, target, args, kwargs)
            else:
                result = self._known.get(self._mode, run, target, args, kwargs)
        if not has_run:
            self._touched.update((id(tensor), tensor) for tensor in _tensors((inputs, result)))
        return result


def copied_decompositions() -> Patch:
    # Chains hold the name of the interpreter's class.
    name = PropagateUnbackedSymInts.__name__
    return replaced(graph_capture_wrappers, name, type(name, (_Repeating,), {}))
