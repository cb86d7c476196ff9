"""Why an op is outside every partition: heard while the partitioner runs, and kept on the node."""

import contextlib
import functools
import inspect
import pkgutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch

from fromnode_graphs.capture.backend import REPORTER, Backend, backend_of
from fromnode_graphs.capture.live import nodes_by_id
from fromnode_graphs.capture.op_names import target_name
from fromnode_graphs.capture.patches import Patch, replaced, shared
from fromnode_graphs.capture.watch.features import Feature, is_lost, needed_for
from fromnode_graphs.delegation import partition_prefixes
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.targets import DELEGATE, GETITEM, is_bookkeeping

# A key of `node.meta`, which later passes copy along: a sentence for each backend that left the op out.
_REFUSALS = "fromnode_refusals"


class _ThisThread(threading.local):
    reasons: dict[torch.fx.Node, str] | None = None
    judged: torch.fx.Node | None = None


_thread = _ThisThread()


def _wrapping(method: str, wrap: Callable[[Any], Any]) -> Patch:
    owner, _, name = method.rpartition(".")
    return shared(method, lambda: replaced(pkgutil.resolve_name(owner), name, wrap(pkgutil.resolve_name(method))))


def _after_self(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """The arguments of a call, however they were passed."""
    return list(inspect.signature(original).bind(*args, **kwargs).arguments.values())[1:]


def _hearing(original: Any, *, first_counts: bool = False) -> Any:
    def refuse(*args: Any, **kwargs: Any) -> Any:
        with needed_for(Feature.REFUSALS):
            node, reason = _after_self(original, args, kwargs)
            if _thread.reasons is not None and not (first_counts and node in _thread.reasons):
                _thread.reasons[node] = str(reason)
        return original(*args, **kwargs)

    return refuse


def _noting_the_node(original: Any) -> Any:
    def judge(*args: Any, **kwargs: Any) -> Any:
        with needed_for(Feature.REFUSALS):
            _, _thread.judged = _after_self(original, args, kwargs)
        try:
            return original(*args, **kwargs)
        finally:
            _thread.judged = None

    return judge


def _hearing_of_the_noted_node(original: Any) -> Any:
    def refuse(*args: Any, **kwargs: Any) -> Any:
        with needed_for(Feature.REFUSALS):
            (reason,) = _after_self(original, args, kwargs)
            # The specific reason comes first, and a general one follows it.
            if _thread.reasons is not None and _thread.judged:
                _thread.reasons.setdefault(_thread.judged, str(reason))
        return original(*args, **kwargs)

    return refuse


@contextlib.contextmanager
def _overhearing(backend: Backend) -> Iterator[None]:
    # A partitioner that fromnode does not know may use either of ExecuTorch's own ways. A reporter keeps the first.
    wraps: dict[str, Callable[[Any], Any]] = {
        backend.refuses_through: _hearing,
        REPORTER: functools.partial(_hearing, first_counts=True),
    }
    if backend.judges_in:
        wraps |= {backend.judges_in: _noting_the_node, backend.refuses_through: _hearing_of_the_noted_node}
    with contextlib.ExitStack() as stack:
        for method, wrap in wraps.items():
            with needed_for(Feature.REFUSALS):
                stack.enter_context(_wrapping(method, wrap))
        yield


def _overload(node: torch.fx.Node, configured: Iterable[str]) -> str:
    """A partitioner can know one overload of an op and not another."""
    op = target_name(node.target).partition(".")[2]
    others = sorted(name for name in configured if name.partition(".")[0] == op.partition(".")[0])
    return f"{op}, only for {' and '.join(others)}" if others else "this op"


def partition_with_reasons(partitioner: Any, partition: Callable[[], Any]) -> Any:
    backend = backend_of(partitioner)
    reasons: dict[torch.fx.Node, str] = {}
    outer, _thread.reasons = _thread.reasons, reasons
    try:
        with _overhearing(backend):
            result = partition()
    finally:
        _thread.reasons = outer
    with needed_for(Feature.REFUSALS):
        _keep_on_nodes(reasons, partitioner, backend, result)
    return result


def _keep_on_nodes(reasons: Mapping[torch.fx.Node, str], partitioner: Any, backend: Backend, result: Any) -> None:
    configured = getattr(partitioner, "target_partitioner_configs", None)
    for node in nodes_by_id(result.tagged_exported_program.graph_module).values():
        if node.op != "call_function" or node.meta.get("delegation_tag") in result.partition_tags:
            continue
        if node in reasons:
            sentence = f"{backend.name} refused it: {reasons[node].rstrip('.')}."
        elif configured is not None and target_name(node.target).partition(".")[2] not in configured:
            sentence = f"{backend.name} has no partitioner config for {_overload(node, configured)}."
        elif is_lost(Feature.REFUSALS):
            sentence = f"{backend.name} left it out; fromnode could not hear why."
        else:
            sentence = f"{backend.name} left it out and gave no reason."
        node.meta[_REFUSALS] = node.meta.get(_REFUSALS, {}) | {backend.name: sentence}


def explain_refusals(graph: Graph, live: Mapping[str, torch.fx.Node]) -> None:
    """Gives each op outside a partition its reason, if the graph has met a partitioner."""
    nodes = {node.id: node for node in graph.nodes}
    partitions = tuple(partition_prefixes(graph))
    was_watched = any(_REFUSALS in node.meta for node in live.values())
    if not partitions and not was_watched:
        return
    for node in graph.nodes:
        producer = nodes[node.inputs[0]] if node.target == GETITEM and node.inputs else node
        if node.op != "call_function" or producer.target == DELEGATE or node.id.startswith(partitions):
            continue
        if is_bookkeeping(node.target):
            continue
        if producer is not node:
            node.not_delegated = f"It unpacks {producer.name}, which is not delegated."
        elif refusals := live[node.id].meta.get(_REFUSALS):
            node.not_delegated = " ".join(refusals.values())
        elif was_watched or node.created_by:
            node.not_delegated = (
                f"It was made after partitioning{f', by {node.created_by}' if node.created_by else ''}."
            )
        else:
            node.not_delegated = "No partitioner was seen to look at this op; lower it inside fromnode.record() to see."
