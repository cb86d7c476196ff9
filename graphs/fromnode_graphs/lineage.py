"""Ancestry of a model's nodes: provenance across stages, and dataflow inside one.

A server keeps this index between requests, so it holds positions in arrays and nothing else of the graphs.
"""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, cast

from fromnode_graphs.allowance import spend
from fromnode_graphs.errors import NotFoundError, quoted
from fromnode_graphs.schema import Evidence, Graph, Lineage, NodeRef, TracedLink

Key = tuple[str, str]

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

    def reached_from(self, start: int) -> list[int]:
        # networkx is slow to import, and the first paint does not need it.
        import networkx as nx

        # Its own graphs take twenty times the memory, and this search asks only for a size and neighbours.
        return sorted(end for _, end in nx.generic_bfs_edges(cast(Any, self), start, cast(Any, self.__getitem__)))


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
        self.memory = 2000 + sum(map(len, self.ids)) + 160 * len(self.ids) + 8 * len(flow) + 24 * len(links)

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
        self.memory = sum(stage.memory for stage in self._stages.values())
        """About how many bytes it takes."""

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
        return Lineage(
            ancestors=self._refs(above),
            descendants=self._refs(below),
            upstream=[own.ids[it] for it in own.inputs.reached_from(at)],
            downstream=[own.ids[it] for it in own.users.reached_from(at)],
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
