"""Keeps a node's stamp true where tracing would give it another node's metadata. Nothing of torch's own is changed.

While a graph is traced again, each new node copies its stamp from `fx.traceback.current_meta`.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch.fx import subgraph_rewriter, traceback

from fromnode_graphs.capture.patches import Patch, replaced
from fromnode_graphs.capture.watch.features import Feature, needed_for

Stamps = Callable[[], list[str]]
"""The stamps' keys of the watchers on this thread."""


@contextlib.contextmanager
def _stamped_as(node: torch.fx.Node, keys: list[str]) -> Iterator[None]:
    stamps = {key: node.meta[key] for key in keys if key in node.meta}
    with replaced(traceback, "current_meta", traceback.current_meta | stamps) if stamps else contextlib.nullcontext():
        yield


def replayed_views(keys: Stamps) -> Patch:
    """After an in-place write, a view is made again when it is next used, under the metadata of that user."""
    original = traceback.set_current_replay_node

    @contextlib.contextmanager
    def set_current_replay_node(node: torch.fx.Node | None, *args: Any, **kwargs: Any) -> Iterator[None]:
        with original(node, *args, **kwargs), contextlib.ExitStack() as stack:
            if node:
                with needed_for(Feature.VIEWS):
                    stack.enter_context(_stamped_as(node, keys()))
            yield

    return replaced(traceback, "set_current_replay_node", set_current_replay_node)


def replaced_patterns(keys: Stamps) -> Patch:
    """What takes the place of a pattern has no metadata at all, which a pass around it then passes on."""
    original = subgraph_rewriter._replace_pattern

    def replace_pattern(*args: Any, **kwargs: Any) -> Any:
        matches = original(*args, **kwargs)
        with needed_for(Feature.PATTERNS):
            for match in matches:
                new = set(match.replacements)
                results = [node for node in match.replacements if not new.issuperset(node.users)]
                was = match.nodes_map[match.anchor].meta
                if len(results) == 1:
                    results[0].meta = {key: was[key] for key in keys() if key in was} | results[0].meta
        return matches

    return replaced(subgraph_rewriter, "_replace_pattern", replace_pattern)


class _Stamping(torch.fx.Interpreter):
    def __init__(self, body: torch.fx.GraphModule, keys: list[str]) -> None:
        super().__init__(body)
        self.extra_traceback = False
        self._keys = keys

    def _set_current_node(self, node: torch.fx.Node) -> Any:
        return _stamped_as(node, self._keys)


def _op_by_op(body: Any, keys: list[str]) -> Any:
    with needed_for(Feature.REGIONS):
        if keys and traceback.has_preserved_node_meta() and isinstance(body, torch.fx.GraphModule):
            return functools.partial(_Stamping(body, keys).run, enable_io_processing=False)
    return body


@contextlib.contextmanager
def inlined_regions(keys: Stamps) -> Iterator[None]:
    """The body of a `no_grad` or autocast region is called as a whole, so all its ops get the region's metadata."""
    from torch._higher_order_ops import hints_wrap, wrap

    def entering(original: Callable[..., Any]) -> Callable[..., Any]:
        return lambda op, *args, **kwargs: original(op, *(_op_by_op(arg, keys()) for arg in args), **kwargs)

    with contextlib.ExitStack() as stack:
        for kind in (wrap.WrapWithSetGradEnabled, wrap.WrapWithAutocast, hints_wrap.HintsWrapper):
            stack.enter_context(replaced(kind, "__call__", entering(kind.__call__)))
        yield


def _running_node() -> torch.fx.Node | None:
    """Read from the call stack, since ExecuTorch's verifier runs graphs too, and leaves no other sign of its place."""
    frame = inspect.currentframe()
    while frame and frame.f_code is not torch.fx.Interpreter.run_node.__code__:
        frame = frame.f_back
    return frame.f_locals["n"] if frame else None


class Fixing(NamedTuple):
    symbol: str
    value: int
    node: torch.fx.Node | None
    """The node that was being run."""
    sources: list[str]
    """The user's name for the size, if it has one, and where in the inputs it stands."""


def fixed_sizes(tell: Callable[[Fixing], None]) -> Patch:
    """Tells of each symbolic size that tracing finds can have only one value."""
    from torch.fx.experimental import symbolic_shapes

    shapes = symbolic_shapes.ShapeEnv
    original = shapes._set_replacement

    def set_replacement(env: Any, symbol: Any, *args: Any, **kwargs: Any) -> Any:
        was_free, fixing = False, None
        with needed_for(Feature.FIXED_SIZES):
            was_free = symbol not in env.replacements
        result = original(env, symbol, *args, **kwargs)
        with needed_for(Feature.FIXED_SIZES):
            if was_free and getattr(env.replacements.get(symbol), "is_Integer", False):
                sources = [source.name for source in env.var_to_sources.get(symbol, ())]
                sources[:0] = filter(None, map(env.source_name_to_debug_name.get, sources.copy()))
                fixing = Fixing(str(symbol), int(env.replacements[symbol]), _running_node(), sources)
        if fixing:
            tell(fixing)
        return result

    return replaced(shapes, "_set_replacement", set_replacement)
