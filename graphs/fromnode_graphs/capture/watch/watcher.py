"""Follows every program that a block of code exports, transforms or lowers."""

import contextlib
from collections.abc import Iterator, Mapping

import torch

from fromnode_graphs.capture.live import Live, nodes_by_id
from fromnode_graphs.capture.watch.finish import finish
from fromnode_graphs.capture.watch.hooks import listening
from fromnode_graphs.capture.watch.trail import BETWEEN_PASSES, Ground, Nodes, Trail
from fromnode_graphs.schema import Graph


class Watcher:
    def __init__(
        self, *, keep_steps: bool, runs_user_code: bool = True, aliases: Mapping[str, str] | None = None
    ) -> None:
        """Links are the same with `keep_steps` and without. Steps add the graph after each pass, and cost time."""
        self.trails: list[Trail] = []
        self._ground = Ground(keep_steps, aliases or {})
        if runs_user_code:
            self._ground.user_passes.add(BETWEEN_PASSES)
        self._current: Trail | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        # Tracing gives a new node these keys of the node that it was made from, and drops the others.
        copied = torch.fx.proxy._COPY_META_FIELDS
        copied.append(self._ground.stamp)
        try:
            with listening(self):
                yield
        finally:
            copied.remove(self._ground.stamp)

    @property
    def stamp(self) -> str:
        return self._ground.stamp

    def size_fixed(self, symbol: str, value: int, node: torch.fx.Node | None) -> None:
        if self._current:
            self._current.size_fixed(symbol, value, node)

    def new_stage_id(self) -> str:
        return f"stage-{next(self._ground.numbers)}"

    def begin(self, first: Graph, live: Live, nodes: Nodes) -> Trail:
        self._current = Trail(self._ground, first, live, nodes)
        self.trails.append(self._current)
        return self._current

    def _begin_with(self, live: Live) -> Trail:
        first = finish(self._ground.snapshot(self.new_stage_id(), live), live, None)
        return self.begin(first, live, nodes_by_id(live.module))

    def before(self, live: Live) -> None:
        self.observe(live)

    def after(self, live: Live, pass_name: str, *, by_user: bool) -> None:
        if by_user:
            self._ground.user_passes.add(pass_name)
        # What export gives need not come from any graph seen before.
        likely = self._current if pass_name != "export" else None
        if trail := self._trail_of(live) or likely:
            self._advance(trail, live, pass_name).has_moved = True
        else:
            self._begin_with(live)

    def observe(self, live: Live) -> Trail:
        """Adds a graph that was met outside any pass to the trail that it continues, or begins a new one."""
        if trail := self._trail_of(live):
            return self._advance(trail, live, BETWEEN_PASSES)
        return self._begin_with(live)

    def _advance(self, trail: Trail, live: Live, pass_name: str) -> Trail:
        self._current = trail
        trail.observe(live, pass_name)
        return trail

    def _trail_of(self, live: Live) -> Trail | None:
        for continues in (Trail.leads_to, Trail.is_named_by):
            for trail in reversed(self.trails):
                if continues(trail, live):
                    return trail
        return None
