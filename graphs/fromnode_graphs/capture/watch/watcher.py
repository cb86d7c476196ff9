"""Follows every program that a block of code exports, transforms or lowers."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping

import torch

from fromnode_graphs.capture.live import Live, nodes_by_id
from fromnode_graphs.capture.watch.crash import causes
from fromnode_graphs.capture.watch.features import Feature, needed_for
from fromnode_graphs.capture.watch.finish import finish
from fromnode_graphs.capture.watch.hooks import listening
from fromnode_graphs.capture.watch.stacks import layer_at_work, present_frames
from fromnode_graphs.capture.watch.tracing import Fixing
from fromnode_graphs.capture.watch.trail import BETWEEN_PASSES, Ground, Nodes, Trail
from fromnode_graphs.schema.graph import FixedSize, Graph


class Watcher:
    _HEARS_EVERY_THREAD = False

    def __init__(
        self, *, keep_steps: bool, runs_user_code: bool = True, aliases: Mapping[str, str] | None = None
    ) -> None:
        """Links are the same with `keep_steps` and without. Steps add the graph after each pass, and cost time."""
        self.trails: list[Trail] = []
        self._ground = Ground(keep_steps, aliases or {})
        if runs_user_code:
            self._ground.user_passes.add(BETWEEN_PASSES)
        self._runs_user_code = runs_user_code
        self._current_on: dict[threading.Thread, Trail] = {}
        self._failing: tuple[Exception, str, Trail | None] | None = None
        self.fault: str | None = None
        """Why watching stopped, if it has."""
        self.fixed_in_export: list[tuple[list[str], FixedSize]] = []
        """The sizes that the present export has fixed, each with the ways in which torch's errors name it."""

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with listening(self, on_every_thread=self._HEARS_EVERY_THREAD):
            copied: list[str] = []
            with needed_for(Feature.STAMPS):
                # Tracing gives a new node these keys of the node that it was made from, and drops the others.
                copied = torch.fx.proxy._COPY_META_FIELDS
            copied.append(self._ground.stamp)
            try:
                yield
            finally:
                copied.remove(self._ground.stamp)

    @property
    def _current(self) -> Trail | None:
        return self._current_on.get(threading.current_thread())

    @property
    def stamp(self) -> str:
        return self._ground.stamp

    @contextlib.contextmanager
    def sparing_the_user(self) -> Iterator[None]:
        """A fault of the watcher's ends the watching, never the user's code."""
        try:
            yield
        except Exception as error:
            if not self._runs_user_code or os.environ.get("FROMNODE_RAISE"):
                raise
            self.fault = self.fault or (
                f"The recording stops early, since fromnode failed ({type(error).__name__}: {str(error)[:200]}); "
                "set FROMNODE_RAISE=1 to see where."
            )

    def size_fixed(self, size: Fixing) -> None:
        if size.node is None and size.sources and self._runs_user_code:
            fixed = FixedSize(name=size.sources[0], value=size.value, origins=[], frames=present_frames())
            fixed.inside = layer_at_work()
            self.fixed_in_export.append((size.sources, fixed))
        elif self._current:
            self._current.size_fixed(size.symbol, size.value, size.node)

    def failed(self, error: Exception, pass_name: str, *, took_a_graph: bool) -> None:
        self._failing = error, pass_name, self._current if took_a_graph else None

    def interrupted(self, error: BaseException) -> tuple[str | None, Trail | None]:
        """The pass that an exception came out of, if any, and the program that was being worked on."""
        if self._failing and any(cause is self._failing[0] for cause in causes(error)):
            return self._failing[1:]
        return None, self._current

    def new_stage_id(self) -> str:
        return f"stage-{next(self._ground.numbers)}"

    def begin(self, first: Graph, live: Live, nodes: Nodes) -> Trail:
        return self._add(Trail(self._ground, first, live, nodes))

    def _add(self, trail: Trail) -> Trail:
        """A script may ship many models, and be done with each before the next."""
        self._current_on[threading.current_thread()] = trail
        in_use = [it for thread, it in self._current_on.items() if thread.is_alive()]
        for earlier in self.trails if self._runs_user_code else ():
            if earlier not in in_use:
                earlier.rest(self.new_stage_id())
        self.trails.append(trail)
        return trail

    def _begin_with(self, live: Live) -> Trail:
        first = finish(self._ground.snapshot(self.new_stage_id(), live), live, None)
        return self.begin(first, live, nodes_by_id(live.module))

    def before(self, live: Live) -> None:
        if not self.fault:
            self.observe(live)

    def after(self, live: Live, pass_name: str, *, by_user: bool) -> None:
        if self.fault:
            return
        if by_user:
            self._ground.user_passes.add(pass_name)
        # What export gives need not come from any graph seen before.
        likely = self._current if pass_name != "export" else None
        if trail := self._first(Trail.leads_to, live) or self._first(Trail.is_named_by, live) or likely:
            self._advance(trail, live, pass_name).has_moved = True
        else:
            trail = self._begin_with(live)
            # The statements that only led to the one at fault are not kept.
            sizes = [size.model_copy(update={"frames": size.frames[-1:]}) for _, size in self.fixed_in_export]
            trail.stages[0].fixed_sizes = sizes or None
        self.fixed_in_export, self._failing = [], None
        self.passed(trail, live, pass_name)

    def met_edge(self, live: Live) -> None:
        if not self.fault:
            self.reached_edge(self.observe(live))

    def passed(self, trail: Trail, live: Live, pass_name: str) -> None:
        """For a subclass: a program has come out of a pass."""

    def reached_edge(self, trail: Trail) -> None:
        """For a subclass: a program has been put into an EdgeProgramManager."""

    def observe(self, live: Live) -> Trail:
        """Adds a graph that was met outside any pass to the trail that it continues, or begins a new one."""
        trail = self._first(Trail.leads_to, live) or self._fork(live) or self._first(Trail.is_named_by, live)
        return self._advance(trail or self._begin_with(live), live, BETWEEN_PASSES)

    def _advance(self, trail: Trail, live: Live, pass_name: str) -> Trail:
        self._current_on[threading.current_thread()], trail.method = trail, live.method or trail.method
        trail.observe(live, pass_name)
        return trail

    def _first(self, continues: Callable[[Trail, Live], bool], live: Live) -> Trail | None:
        return next((trail for trail in reversed(self.trails) if continues(trail, live)), None)

    def _fork(self, live: Live) -> Trail | None:
        fork = next(filter(None, (trail.fork(live) for trail in reversed(self.trails))), None)
        return fork and self._add(fork)
