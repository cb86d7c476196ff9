"""One program on its way through a pipeline."""

import itertools
import re
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from fromnode_graphs.builder import GraphBuilder, add_stack
from fromnode_graphs.capture.chains import Chains, Place, Places
from fromnode_graphs.capture.live import Live, nodes_by_id
from fromnode_graphs.capture.snapshot import Outline, Snapshot, arguments_of
from fromnode_graphs.capture.watch.finish import finish
from fromnode_graphs.capture.watch.origins import Seen, constant_of, link_step, observe_origins
from fromnode_graphs.capture.watch.partitions import link_partitions
from fromnode_graphs.capture.watch.sites import hand_on_sites
from fromnode_graphs.delegation import count_delegation
from fromnode_graphs.provenance.history import History, follow
from fromnode_graphs.provenance.places import describe, frames_of
from fromnode_graphs.provenance.writes import WRITE_BACK, last_writes
from fromnode_graphs.schema.graph import Delegation, FixedSize, Graph, Node

Nodes = Mapping[str, torch.fx.Node]

BETWEEN_PASSES = "code between passes"

_watchers = itertools.count()


@dataclass
class Ground:
    """What the trails of one watcher share."""

    keep_steps: bool
    aliases: Mapping[str, str]
    stages: Places = field(default_factory=Places)
    user_passes: set[str] = field(default_factory=set)
    numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    stamp: str = field(default_factory=lambda: f"fromnode_was_{next(_watchers)}")
    """The key of `node.meta` under which a node says what it was before the pass. Stamps outlive their watcher."""

    def chains(self) -> Chains:
        return Chains(GraphBuilder(""), self.stages.find)

    def snapshot(self, stage: str, live: Live) -> Graph:
        return Snapshot(stage, self.chains(), self.aliases).take(live)


class _Held:
    """What a trail at rest needs to go on. It hangs on the user's graph, and so is freed with that and its weights."""

    def __init__(self, graph: torch.fx.Graph, *things: Any) -> None:
        self.things = things
        vars(graph).setdefault("_fromnode_held", []).append(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


class Trail:
    def __init__(self, ground: Ground, first: Graph, live: Live, nodes: Nodes, earlier: Sequence[Graph] = ()) -> None:
        """`earlier` holds the stages before `first`, if it parts from another trail there."""
        self._ground = ground
        self.stages = list(earlier)
        self.method: str | None = None
        self._seen: dict[str, Seen] = {}
        self._resting: weakref.ref[_Held] | None = None
        self._at_rest: Graph | None = None
        """The program as it was when the trail came to rest, if that is no stage yet."""
        self._begin_stage(first, live, nodes)

    @property
    def head(self) -> str:
        """The id of the stage or step that the program has reached."""
        return self._history.head.stage

    def _begin_stage(self, stage: Graph, live: Live, nodes: Nodes) -> None:
        self.stages.append(stage)
        self._history = History(stage, keep_steps=self._ground.keep_steps)
        self._steps = Places()
        self._chains = Chains(GraphBuilder(""), self._find)
        self._notices: list[str] = []
        self._fixed: list[FixedSize] = []
        self._delegation: Delegation | None = stage.delegation
        self.has_moved = False
        """Whether a pass has run since the last stage."""
        self._remember(live, nodes)

    def _find(self, graph_id: int, name: str) -> Place | None:
        # A graph that a pass changed in place is both a stage and a step.
        return self._ground.stages.find(graph_id, name) or self._steps.find(graph_id, name)

    def stamp_of(self, node: torch.fx.Node) -> str | None:
        stage, node_id = node.meta.get(self._ground.stamp, (None, None))
        return node_id if stage == self.head else None

    def nodes(self) -> Nodes:
        return nodes_by_id(self._live.module) if self._wake() else {}

    def rest(self, stage: str) -> None:
        """Lets go of the live graphs, which lead to the model's weights. `stage` is an id that it may use."""
        if self._resting:
            return
        self._at_rest = self.as_stage(stage) if self.has_moved else None
        earlier: set[torch.fx.Graph] = set()
        for graphs in (self._ground.stages.unpin(it.stage) for it in self.stages):
            # The user may go on from any stage, and the chains then still name those before it.
            for graph in graphs:
                _Held(graph, earlier)
            earlier = earlier | graphs
        self._resting = weakref.ref(
            _Held(self._live.module.graph, self._live, self._seen, earlier, self._steps.unpin())
        )
        self._seen = {}
        del self._live

    def _wake(self) -> bool:
        """Whether the graph that was seen last is still there."""
        if self._resting and (held := self._resting()):
            self._live, self._seen, *_ = held.things
            self._resting = None
        return not self._resting

    def leads_to(self, live: Live) -> bool:
        return any(self.stamp_of(node) for node in live.module.graph.nodes if node.op != "output")

    def fork(self, live: Live) -> "Trail | None":
        """A new trail, if the graph is still one of the stages that this one has left behind."""
        nodes = nodes_by_id(live.module)
        for at, stage in enumerate(self.stages):
            # Copies of a program share its partitions, whose stamps have therefore moved on.
            own = (node.meta.get(self._ground.stamp) == (stage.stage, node.name) for node in live.module.graph.nodes)
            if len(nodes) == len(stage.nodes) and all(own) and nodes.keys() == {node.id for node in stage.nodes}:
                return Trail(self._ground, stage, live, nodes, self.stages[:at])
        return None

    def is_named_by(self, live: Live) -> bool:
        """Whether a chain of the graph reaches the head."""
        chains = Chains(GraphBuilder(""), self._find)
        return any(source.stage == self.head for source in Outline("", chains).take(live).sources)

    def size_fixed(self, symbol: str, value: int, running: torch.fx.Node | None) -> None:
        parent = self._history.parent
        origins = self._history.origins_of((running and self.stamp_of(running)) or "")
        if any(re.search(rf"\b{symbol}\b", size) for it in parent.values for size in it.shape or ()):
            culprits = " and ".join(describe(parent, node) for node in parent.nodes if node.id in origins)
            self._notices.append(
                f"The dynamic size {symbol} was fixed at {value} while lowering {culprits or 'this program'}, "
                "so the lowered program takes no other size."
            )
            self._fixed.append(FixedSize(name=symbol, value=value, origins=list(origins), frames=[]))

    def observe(self, live: Live, pass_name: str) -> None:
        nodes = nodes_by_id(live.module)
        self._wake()
        if self._is_untouched(nodes):
            self._live = live._replace(shipped=None)
            return
        if self._is_as_before(nodes):
            nodes = dict(zip(self._seen, nodes.values(), strict=True))
        else:
            self._add_step(live, nodes, pass_name)
        self._remember(live, nodes)

    def _is_untouched(self, nodes: Nodes) -> bool:
        stamp, head = self._ground.stamp, self.head
        return len(nodes) == len(self._seen) and all(
            node is seen.node
            and (node.name, node.target, _has_stack(node)) == (seen.name, seen.target, seen.has_stack)
            and node.args is seen.args
            and node.kwargs is seen.kwargs
            and node.meta.get(stamp) == (head, node_id)
            for node, (node_id, seen) in zip(nodes.values(), self._seen.items(), strict=True)
        )

    def _is_as_before(self, nodes: Nodes) -> bool:
        """Passes report `modified` whether they did anything or not, and many hand back a mere copy."""
        if len(nodes) != len(self._seen):
            return False
        for node, (node_id, seen) in zip(nodes.values(), self._seen.items(), strict=True):
            if (node.name, node.target, _has_stack(node)) != (seen.name, seen.target, seen.has_stack):
                return False
            if node is seen.node and node.args is seen.args and node.kwargs is seen.kwargs:
                continue
            if [used.name for used in node.all_input_nodes] != [used.name for used in seen.inputs]:
                return False
            # Arguments play no part in linking, so only a step that is shown needs them.
            if self._ground.keep_steps and arguments_of(node) != self._arguments[node_id]:
                return False
        return True

    def _add_step(self, live: Live, nodes: Nodes, pass_name: str) -> None:
        ground, earlier = self._ground, self._history.head
        step = f"step-{next(ground.numbers)}"
        if ground.keep_steps:
            taker: Outline = Snapshot(step, self._chains, ground.aliases)
        else:
            # A chain that was there before the pass cannot name the graph that the pass was given.
            unchanged = {id(seen.chain) for seen in self._seen.values()}
            taker = Outline(step, Chains(GraphBuilder(step), self._find, unchanged), ground.aliases)
        hand_on_sites([seen.node for seen in self._seen.values()], list(nodes.values()))
        later = taker.take(live, self._earlier_inputs(live))
        stamps = {node_id: stamp for node_id, node in nodes.items() if (stamp := self.stamp_of(node))}
        later.parent = earlier.stage
        link_step(earlier, later, nodes, observe_origins(self._seen, nodes, stamps))
        link_partitions(later, nodes)
        follow(earlier, later, pass_name)
        # ExecuTorch's figures are those from before to_executorch, which adds and removes ops.
        if "non_const_buffer_sizes" not in getattr(live.module, "meta", ()):
            self._delegation = count_delegation(later) if pass_name == "to_backend" or self._delegation else None
        self._history.add(pass_name, later)
        self.has_moved = True
        if not ground.keep_steps:
            # Nothing will name the older graphs, so they may be freed.
            self._steps = Places()

    def _earlier_inputs(self, live: Live) -> dict[torch.fx.Node, Node]:
        known = {node.id: node for node in self._history.head.nodes if node.op == "placeholder" and "/" not in node.id}
        placeholders = live.module.graph.find_nodes(op="placeholder")
        return {node: known[stamp] for node in placeholders if (stamp := self.stamp_of(node)) and stamp in known}

    def _remember(self, live: Live, nodes: Nodes) -> None:
        head, stamp = self.head, self._ground.stamp
        self._live, self._resting = live._replace(shipped=None), None
        self._seen = {
            node_id: Seen(
                node,
                node.all_input_nodes,
                node.name,
                node.target,
                node.args,
                node.kwargs,
                _has_stack(node),
                node.meta.get("from_node"),
                constant_of(node),
            )
            for node_id, node in nodes.items()
        }
        self._arguments: dict[str, Any] = (
            {node_id: arguments_of(node) for node_id, node in nodes.items()} if self._ground.keep_steps else {}
        )
        stamped: set[int] = set()
        for node_id, node in nodes.items():
            # `new.meta = old.meta` leaves two nodes with one dictionary, which cannot hold two stamps.
            if id(node.meta) in stamped:
                node.meta = dict(node.meta)
            stamped.add(id(node.meta))
            node.meta[stamp] = (head, node_id)
        (self._ground.stages if self._history.head is self._history.parent else self._steps).add(head, nodes)

    def as_stage(self, stage: str) -> Graph:
        """The program as it is now, linked to the last stage."""
        if not self._wake():
            assert self._at_rest
            return self._at_rest
        ground, live, history = self._ground, self._live, self._history
        nodes = nodes_by_id(live.module)
        if nodes.keys() != self._seen.keys() or not self._is_as_before(nodes):
            self._add_step(live, nodes, BETWEEN_PASSES)
            self._remember(live, nodes)
        # Steps share the tables of their stage. Without them, no chain entry may name one.
        chains = Chains(self._chains.tables, self._find) if ground.keep_steps else ground.chains()
        graph = Snapshot(stage, chains, ground.aliases).take(live, self._earlier_inputs(live))
        history.link(graph)
        _place_write_backs(graph, self.stages)
        graph.notices += self._notices
        graph.fixed_sizes = list(self._fixed) or None
        graph.delegation, graph.user_passes = self._delegation, sorted(ground.user_passes)
        return finish(graph, live, history.parent)

    def add_stage(self, stage: str) -> None:
        graph = self.as_stage(stage)
        if self._wake():
            self._begin_stage(graph, self._live, nodes_by_id(self._live.module))
        else:
            self.stages.append(graph)
            self.has_moved = False


def _place_write_backs(graph: Graph, earlier: Sequence[Graph]) -> None:
    """to_executorch writes each changed buffer back with an op of its own. That is where the model changed it."""
    signatures = {node.id: node.signature for node in graph.nodes}
    bare = [node for node in graph.nodes if node.target == WRITE_BACK and node.inputs and node.stack is None]
    writes = {name: (stage, op) for stage in earlier if bare for name, op in last_writes(stage).items()}
    for node in bare:
        if (found := writes.get(signatures[node.inputs[0]] or "")) and (frames := frames_of(*found)):
            node.stack, node.stack_lost_by = add_stack(graph, frames), None


def _has_stack(node: torch.fx.Node) -> bool:
    return node.op == "call_function" and "stack_trace" in node.meta
