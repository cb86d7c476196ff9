"""Ancestry of a model's nodes: provenance across stages, and dataflow inside one."""

from collections.abc import Iterable
from itertools import pairwise

import networkx as nx

from fromnode_graphs.errors import NotFoundError, quoted
from fromnode_graphs.schema import Graph, Lineage, NodeRef, TracedLink

Key = tuple[str, str]


class Ancestry:
    def __init__(self, graphs: Iterable[Graph]) -> None:
        self._parents: dict[str, str | None] = {}
        self._order: dict[str, dict[str, int]] = {}
        self._graphs: dict[str, Graph] = {}
        self._dataflows: dict[str, tuple[nx.DiGraph[int], nx.DiGraph[int]]] = {}
        self._provenance: nx.DiGraph[Key] = nx.DiGraph()
        for graph in graphs:
            self._add(graph)

    def _add(self, graph: Graph) -> None:
        self._parents[graph.stage] = graph.parent
        self._order[graph.stage] = {node.id: index for index, node in enumerate(graph.nodes)}
        self._graphs[graph.stage] = graph
        self._provenance.add_nodes_from((graph.stage, node.id) for node in graph.nodes)
        if graph.parent in self._order:
            for link in graph.links:
                self._provenance.add_edge((graph.parent, link.origin), (graph.stage, link.node), evidence=link.evidence)

    def _dataflow(self, stage: str) -> tuple["nx.DiGraph[int]", "nx.DiGraph[int]"]:
        """Forward and backward, by position in the program. Built on first use, since links do not need it."""
        if stage not in self._dataflows:
            order = self._order[stage]
            forward: nx.DiGraph[int] = nx.empty_graph(len(order), nx.DiGraph)
            for at, node in enumerate(self._graphs[stage].nodes):
                forward.add_edges_from((order[name], at) for name in (*node.inputs, *(node.bound or ())))
            self._dataflows[stage] = forward, forward.reverse()
        return self._dataflows[stage]

    def lineage(self, stage: str, node: str) -> Lineage:
        order = self._order[stage]
        if node not in order:
            raise NotFoundError(f"The {stage} stage has no node {quoted(node)}; list the stage to see its node ids.")
        nodes = self._graphs[stage].nodes
        # This search goes level by level, which is faster than nx.descendants.
        downstream, upstream = (
            [
                nodes[at].id
                for at in sorted(nx.single_source_shortest_path_length(flow, order[node]))
                if at != order[node]
            ]
            for flow in self._dataflow(stage)
        )
        return Lineage(
            ancestors=self._refs(nx.ancestors(self._provenance, (stage, node))),
            descendants=self._refs(nx.descendants(self._provenance, (stage, node))),
            upstream=upstream,
            downstream=downstream,
        )

    def _refs(self, keys: Iterable[Key]) -> list[NodeRef]:
        stages = list(self._order)
        ordered = sorted(keys, key=lambda key: (stages.index(key[0]), self._order[key[0]][key[1]]))
        return [NodeRef(stage=stage, node=node) for stage, node in ordered]

    def _line(self, stage: str | None) -> list[str]:
        line = []
        while stage in self._parents:
            line.append(stage)
            stage = self._parents[stage]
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
        forward, backward = self._provenance.succ, self._provenance.pred
        links = []
        for node in self._order[node_stage]:
            paths = {(node_stage, node): [(node_stage, node)]}
            for stage in route[1:]:
                paths = {
                    key: [*path, key]
                    for end, path in paths.items()
                    for key in (*backward[end], *forward[end])
                    if key[0] == stage
                }
            for (_, origin), path in paths.items():
                evidence = [
                    (backward[a][b] if b in backward[a] else forward[a][b])["evidence"] for a, b in pairwise(path)
                ]
                link = TracedLink(node=node, origin=origin, evidence=evidence[0])
                if len(path) > 2:
                    link.via = [NodeRef(stage=stage, node=between) for stage, between in path[1:-1]]
                    link.path_evidence = evidence
                links.append(link)
        return links
