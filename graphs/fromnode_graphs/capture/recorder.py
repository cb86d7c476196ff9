"""Takes a snapshot after every pass that changed the graph, and links each to the one before."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

import torch

from fromnode_graphs.builder import GraphBuilder
from fromnode_graphs.capture.delegates import link_delegates
from fromnode_graphs.capture.fates import BETWEEN_PASSES
from fromnode_graphs.capture.observe import Seen, observed_origins
from fromnode_graphs.capture.snapshot import Live, Places, Snapshot, structure, subgraphs
from fromnode_graphs.history import follow
from fromnode_graphs.links import find_links
from fromnode_graphs.schema import Graph

_STAMP = "fromnode_was"


@dataclass
class Line:
    """One program on its way through a pipeline."""

    base: Graph
    steps: list[tuple[str, Graph]] = field(default_factory=list)
    """The pass and its result, for each that changed the graph."""
    seen: dict[str, Seen] = field(default_factory=dict)
    structure: object = None
    tables: GraphBuilder = field(default_factory=lambda: GraphBuilder(""))

    @property
    def head(self) -> Graph:
        return self.steps[-1][1] if self.steps else self.base


class Recorder:
    def __init__(self, places: Places | None = None, aliases: Mapping[str, str] | None = None) -> None:
        self.lines: list[Line] = []
        self._places = places or Places()
        self._aliases = aliases
        self._numbers = itertools.count(1)
        # Stamps outlive a recording, so each recording knows its own.
        self._token = f"{id(self)}.{next(_recordings)}"
        self._current: Line | None = None

    def begin(self, base: Graph, live: Live, nodes: Mapping[str, torch.fx.Node]) -> Line:
        line = self._current = Line(base)
        self.lines.append(line)
        self._remember(line, live, nodes)
        return line

    def before(self, live: Live) -> None:
        self.observe(live, BETWEEN_PASSES)

    def after(self, live: Live, pass_name: str) -> None:
        self.observe(live, pass_name, self._current if pass_name != "export" else None)

    def observe(self, live: Live, pass_name: str, likely: Line | None = None) -> Line:
        """Adds a graph to the line that it continues, or begins a new line with it."""
        line = self._line_of(live) or likely
        if line is None:
            snapshot = Snapshot(f"step-{next(self._numbers)}", self._places, self._aliases)
            return self.begin(snapshot.take(live), live, snapshot.live)
        self._current = line
        if structure(live.module) == line.structure:
            nodes = {
                prefix + node.name: node for prefix, module in subgraphs(live.module) for node in module.graph.nodes
            }
            # A pass may hand back a copy. Its nodes differ in nothing, down to their order and names.
            self._remember(line, live, nodes)
            # Debug handles come from a pass that changes nothing else.
            for node in line.head.nodes if line.steps else ():
                if node.op not in ("placeholder", "output"):
                    node.debug_handle = nodes[node.id].meta.get("debug_handle")
        else:
            self._add_step(line, live, pass_name)
        return line

    def _stamp_of(self, node: torch.fx.Node, line: Line) -> str | None:
        token, stage, node_id = node.meta.get(_STAMP, (None, None, None))
        return node_id if (token, stage) == (self._token, line.head.stage) else None

    def _line_of(self, live: Live) -> Line | None:
        nodes = [node for node in live.module.graph.nodes if node.op != "output"]
        for line in reversed(self.lines):
            if any(self._stamp_of(node, line) for node in nodes):
                return line
        heads = {line.head.stage: line for line in self.lines}
        entries = [entry for node in nodes for entry in node.meta.get("from_node") or ()]
        visited = set()
        for entry in entries:
            if place := self._places.find(entry.graph_id, entry.name):
                if place[0] in heads:
                    return heads[place[0]]
            elif id(entry) not in visited:
                visited.add(id(entry))
                entries += entry.from_node
        return None

    def _add_step(self, line: Line, live: Live, pass_name: str) -> None:
        earlier = line.head
        snapshot = Snapshot(f"step-{next(self._numbers)}", self._places, self._aliases, line.tables)
        later = snapshot.take(live)
        stamps = {node_id: stamp for node_id, node in snapshot.live.items() if (stamp := self._stamp_of(node, line))}
        if live.signature is None:
            _inherit_signatures(earlier, later, stamps)
        later.parent = earlier.stage
        later.links = find_links(earlier, later, observed_origins(line.seen, snapshot.live, stamps))
        link_delegates(later)
        follow(earlier, later, pass_name)
        line.steps.append((pass_name, later))
        self._remember(line, live, snapshot.live)

    def _remember(self, line: Line, live: Live, nodes: Mapping[str, torch.fx.Node]) -> None:
        stage = line.head.stage
        line.structure = structure(live.module)
        line.seen = {node_id: Seen(node, node.all_input_nodes) for node_id, node in nodes.items()}
        for node_id, node in nodes.items():
            node.meta[_STAMP] = (self._token, stage, node_id)
            self._places.add(node, stage, node_id)


_recordings = itertools.count()


def _inherit_signatures(earlier: Graph, later: Graph, stamps: Mapping[str, str]) -> None:
    """Most passes see a bare graph module, in which weights and inputs look alike."""
    known = {node.id: node for node in earlier.nodes if node.op == "placeholder" and "/" not in node.id}
    placeholders = [node for node in later.nodes if node.op == "placeholder" and "/" not in node.id]
    if any(stamps.get(node.id) in known for node in placeholders):
        for node in placeholders:
            before = known.get(stamps.get(node.id, ""))
            node.role, node.signature, node.module = (
                (before.role, before.signature, before.module) if before else (None, None, "")
            )
