"""Ancestry of a model's nodes: provenance across stages, and dataflow inside one.

A server keeps this index between requests, so it holds positions in arrays and nothing else of the graphs.
"""

import bisect
import functools
from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, cast

from fromnode_graphs.allowance import spend
from fromnode_graphs.errors import NotFoundError, quoted
from fromnode_graphs.schema.answers import Lineage, TracedLink
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.schema.graph import Evidence, Graph

_DOCUMENT_BYTES = 800


class _Edges:
    """For each node, by its position in the program, a list of numbers."""

    def __init__(self, count: int, pairs: Iterable[tuple[int, int]]) -> None:
        rows: list[list[int]] = [[] for _ in range(count)]
        for start, end in pairs:
            rows[start].append(end)
        self._starts = array("i", accumulate(map(len, rows), initial=0))
        self._ends = array("i", (end for row in rows for end in row))

    def __getitem__(self, at: int) -> Sequence[int]:
        return self._ends[self._starts[at] : self._starts[at + 1]]

    def __len__(self) -> int:
        return len(self._starts) - 1


class _Flow(list[tuple[int, ...]]):
    """Dataflow in one direction, as a graph that networkx can search: for each run of nodes, the runs that follow it.

    A run is a stretch of the program that can be entered only at its head. There are far fewer runs than nodes, and
    networkx's own graphs would take many times the memory.
    """

    def __init__(self, ids: list[str], onward: _Edges, back: _Edges, *, upstream: bool) -> None:
        self._ids, self._onward, self._upstream = ids, onward, upstream
        count, shift = len(onward), int(upstream)

        def joins(at: int) -> bool:
            """Whether it is in one run with the node before it."""
            return list(back[at - shift]) == [at - 1 + shift]

        self._starts = array("i", [0, *(at for at in range(1, count) if not joins(at)), count])
        self._members = [tuple(ids[start:end]) for start, end in pairwise(self._starts)]
        super().__init__(self._runs_after(range(start, end)) for start, end in pairwise(self._starts))

    def __contains__(self, run: object) -> bool:
        return isinstance(run, int) and 0 <= run < len(self)

    def _run_of(self, at: int) -> int:
        return bisect.bisect(self._starts, at) - 1

    def _runs_after(self, nodes: range) -> tuple[int, ...]:
        return tuple({self._run_of(end) for at in nodes for end in self._onward[at] if end not in nodes})

    def reached_from(self, start: int) -> list[str]:
        """In program order."""
        # networkx is slow to import, and the first paint does not need it.
        import networkx as nx

        starts, own = self._starts, self._run_of(start)
        rest = range(starts[own], start + 1) if self._upstream else range(start, starts[own + 1])
        runs = sorted(chain.from_iterable(nx.bfs_layers(cast(Any, self), self._runs_after(rest))))
        parts = list(map(self._members.__getitem__, runs))
        parts.insert(bisect.bisect(runs, own), tuple(self._ids[at] for at in rest if at != start))
        return list(chain.from_iterable(parts))


class _Stage:
    def __init__(self, graph: Graph, parent: "_Stage | None") -> None:
        self.parent = graph.parent
        self.ids = [node.id for node in graph.nodes]
        self.order = order = {name: at for at, name in enumerate(self.ids)}
        flow = [(order[name], at) for at, it in enumerate(graph.nodes) for name in (*it.inputs, *(it.bound or ()))]
        self.users = _Edges(len(self.ids), flow)
        self.inputs = _Edges(len(self.ids), ((user, used) for used, user in flow))
        links = {(order[it.node], parent.order[it.origin]): it.evidence for it in graph.links} if parent else {}
        self.evidence = list(links.values())
        self._link_nodes = array("i", (node for node, _ in links))
        self._link_origins = array("i", (origin for _, origin in links))
        self._by_node = _Edges(len(self.ids), ((node, link) for link, node in enumerate(self._link_nodes)))
        self._by_origin = _Edges(
            len(parent.ids) if parent else 0, ((origin, link) for link, origin in enumerate(self._link_origins))
        )
        self._flow_memory = 170 * len(self.ids) + 40 * len(flow)
        self._own_memory = 2000 + sum(map(len, self.ids)) + 160 * len(self.ids) + 8 * len(flow) + 24 * len(links)

    @functools.cached_property
    def flows(self) -> tuple[_Flow, _Flow]:
        """Toward the inputs and toward the users. Made at the first lineage, since links do not need them."""
        ids, inputs, users = self.ids, self.inputs, self.users
        return _Flow(ids, inputs, users, upstream=True), _Flow(ids, users, inputs, upstream=False)

    @property
    def memory(self) -> int:
        return self._own_memory + (self._flow_memory if "flows" in vars(self) else 0)

    def origins(self, node: int) -> list[tuple[int, Evidence]]:
        return [(self._link_origins[link], self.evidence[link]) for link in self._by_node[node]]

    def made_from(self, origin: int) -> list[tuple[int, Evidence]]:
        return [(self._link_nodes[link], self.evidence[link]) for link in self._by_origin[origin]]


class Ancestry:
    def __init__(self, graphs: Iterable[Graph]) -> None:
        """Each graph comes after its parent."""
        self._stages: dict[str, _Stage] = {}
        for graph in graphs:
            self._stages[graph.stage] = _Stage(graph, self._stages.get(graph.parent or ""))

    @property
    def memory(self) -> int:
        """About how many bytes it takes."""
        return sum(stage.memory for stage in self._stages.values())

    def lineage(self, stage: str, node: str) -> Lineage:
        own = self._stages[stage]
        if node not in own.order:
            raise NotFoundError(f"The {stage} stage has no node {quoted(node)}; list the stage to see its node ids.")
        at = own.order[node]
        above, below = {stage: {at}}, {stage: {at}}
        line = self._line(stage)
        for later, earlier in pairwise(line):
            above[earlier] = {origin for it in above[later] for origin, _ in self._stages[later].origins(it)}
        for name, other in self._stages.items():
            if other.parent in below:
                below[name] = {made for it in below[other.parent] for made, _ in other.made_from(it)}
        del above[stage], below[stage]
        upstream, downstream = (flow.reached_from(at) for flow in own.flows)
        return Lineage(
            ancestors=self._refs(above), descendants=self._refs(below), upstream=upstream, downstream=downstream
        )

    def _refs(self, found: dict[str, set[int]]) -> list[NodeRef]:
        spend(_DOCUMENT_BYTES * sum(map(len, found.values())))
        return [
            NodeRef(stage=name, node=stage.ids[at])
            for name, stage in self._stages.items()
            for at in sorted(found.get(name, ()))
        ]

    def _line(self, stage: str | None) -> list[str]:
        line = []
        while stage in self._stages:
            line.append(stage)
            stage = self._stages[stage].parent
        return line

    def _route(self, start: str, end: str) -> list[str]:
        """The stages from `start` up to the nearest stage that both descend from, and down to `end`."""
        up, down = self._line(start), self._line(end)
        shared = next((stage for stage in up if stage in down), None)
        return [] if shared is None else up[: up.index(shared) + 1] + down[: down.index(shared)][::-1]

    def links(self, origin_stage: str, node_stage: str) -> list[TracedLink]:
        """Links between any two stages. Those of adjacent stages are composed, and `via` shows how."""
        route = self._route(node_stage, origin_stage)
        if len(route) < 2:
            return []
        stages = self._stages
        hops = [
            stages[start].origins if stages[start].parent == end else stages[end].made_from
            for start, end in pairwise(route)
        ]
        links = []
        for at, node in enumerate(stages[node_stage].ids):
            paths: dict[int, list[tuple[int, Evidence]]] = {at: []}
            for hop in hops:
                paths = {step[0]: [*path, step] for end, path in paths.items() for step in hop(end)}
            for path in paths.values():
                names = [stages[stage].ids[step] for stage, (step, _) in zip(route[1:], path, strict=True)]
                spend(_DOCUMENT_BYTES * len(path) + 2 * sum(map(len, (node, *names))))
                link = TracedLink(node=node, origin=names[-1], evidence=path[0][1])
                if len(path) > 1:
                    link.via = [NodeRef(stage=it, node=name) for it, name in zip(route[1:-1], names[:-1], strict=True)]
                    link.path_evidence = [evidence for _, evidence in path]
                links.append(link)
        return links
