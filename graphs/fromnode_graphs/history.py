"""Pass history: what each pass did to each node, and a run of passes as one stage with its differences."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from fromnode_graphs.links import find_links
from fromnode_graphs.schema import Graph, Link, Node, Step
from fromnode_graphs.targets import DELEGATE, GETITEM


def follow(earlier: Graph, later: Graph, pass_name: str) -> None:
    """Carries each node's record through one pass, and adds what this pass did to it."""
    before = {node.id: node for node in earlier.nodes}
    origins = defaultdict(list)
    for link in later.links:
        origins[link.node].append(before[link.origin])
    heirs = Counter(link.origin for link in later.links)
    for node in later.nodes:
        parents = origins[node.id]
        same = [it for it in parents if (it.op, it.target) == (node.op, node.target) or node.role]
        if len(parents) == 1 and (same or heirs[parents[0].id] == 1):
            node.created_by, node.rewritten_by = parents[0].created_by, parents[0].rewritten_by
            if not same:
                node.rewritten_by = [*(node.rewritten_by or ()), pass_name]
        else:
            node.created_by = pass_name
        if node.stack is None and node.op.startswith("call_") and node.target not in (DELEGATE, GETITEM):
            lost_here = any(parent.stack is not None for parent in parents) or not parents
            node.stack_lost_by = pass_name if lost_here else parents[0].stack_lost_by
    later.removed_by = {node.id: pass_name for node in earlier.nodes if node.id not in heirs}


def _alike(a: Node, b: Node) -> bool:
    # Debug handles arrive all at once, and only the finished stage needs them.
    return vars(a) | {"debug_handle": b.debug_handle} == vars(b)


def _difference(before: list[Node], title: str, graph: Graph) -> Step:
    """Runs of nodes that the pass left alone are written as their place in the step before."""
    places = {node.id: index for index, node in enumerate(before)}
    links = defaultdict(list)
    for link in graph.links:
        links[link.node].append(link)
    step = Step(id=graph.stage, title=title, parts=[], links=[])
    for node in graph.nodes:
        at = places.get(node.id)
        own = links[node.id]
        if at is None or not _alike(before[at], node) or [link.origin for link in own] != [node.id]:
            step.parts.append(node)
            step.links += own
        elif step.parts and isinstance(run := step.parts[-1], list) and run[0] + run[1] == at:
            run[1] += 1
        else:
            step.parts.append([at, 1])
    return step


class History:
    """What a run of passes has made of one stage so far."""

    def __init__(self, parent: Graph, *, keep_steps: bool) -> None:
        self.parent = parent
        self.head = parent
        """The graph after the last pass that changed it."""
        self._origins: Mapping[str, tuple[str, ...]] = {node.id: (node.id,) for node in parent.nodes}
        self._alive = set(self._origins)
        self._removed_by: dict[str, str] = {}
        self._steps: list[Step] | None = [] if keep_steps else None

    def add(self, pass_name: str, graph: Graph) -> None:
        """`graph` is linked to the head, and becomes it."""
        origins: dict[str, tuple[str, ...]] = {}
        for link in graph.links:
            found = self._origins.get(link.origin, ())
            origins[link.node] = (*dict.fromkeys(origins[link.node] + found),) if link.node in origins else found
        reached = {origin for found in origins.values() for origin in found}
        self._removed_by |= dict.fromkeys(self._alive - reached, pass_name)
        if self._steps is not None:
            self._steps.append(_difference(self.head.nodes if self._steps else [], pass_name, graph))
        self.head, self._origins, self._alive = graph, origins, reached

    def link(self, stage: Graph) -> None:
        """Links a graph that has the head's nodes to the parent, and tells it what the passes did."""
        evidence = {(link.node, link.origin): link.evidence for link in find_links(self.parent, stage)}
        origins = {node.id: dict.fromkeys(self._origins.get(node.id, ())) for node in stage.nodes}
        for node_id, origin in evidence:
            origins[node_id][origin] = None
        stage.parent, stage.steps = self.parent.stage, list(self._steps) if self._steps else None
        stage.links = [
            Link(node=node_id, origin=origin, evidence=evidence.get((node_id, origin), "observed"))
            for node_id, found in origins.items()
            for origin in found
        ]
        surviving = {link.origin for link in stage.links}
        stage.removed_by = {
            node.id: self._removed_by[node.id]
            for node in self.parent.nodes
            if node.id in self._removed_by and node.id not in surviving
        }
        last = {node.id: node for node in self.head.nodes}
        for node in stage.nodes:
            seen = last[node.id]
            node.stack_lost_by = seen.stack_lost_by
            # Without steps to look at, a pass is named only where it is all that is known of a node.
            if self._steps is not None or not origins[node.id]:
                node.created_by, node.rewritten_by = seen.created_by, seen.rewritten_by


def fold(stage: str, parent: Graph, steps: list[tuple[str, Graph]]) -> Graph:
    """The last of `steps` as a stage made from `parent`, which is the graph before the first."""
    history = History(parent, keep_steps=True)
    for pass_name, graph in steps:
        history.add(pass_name, graph)
    nodes = [node.model_copy() for node in history.head.nodes]
    folded = history.head.model_copy(update={"stage": stage, "nodes": nodes, "notices": []})
    history.link(folded)
    return folded
