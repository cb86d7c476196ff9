"""Pass history: what each pass did to each node, and a run of passes as one stage with its differences."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from fromnode_graphs.provenance.links import find_links
from fromnode_graphs.schema.graph import Conflict, Graph, Link, Node, Step
from fromnode_graphs.targets import DELEGATE, GETITEM, is_bookkeeping


def follow(earlier: Graph, later: Graph, pass_name: str) -> None:
    """Carries each node's record through one pass, and adds what this pass did to it."""
    before = {node.id: node for node in earlier.nodes}
    origins = defaultdict(list)
    for link in later.links:
        origins[link.node].append(before[link.origin])
    heirs = Counter(link.origin for link in later.links)
    for node in later.nodes:
        parents = origins[node.id]
        same = [it for it in parents if (it.op, it.target) == (node.op, node.target) or (node.role and it.role)]
        if len(parents) == 1 and (same or heirs[parents[0].id] == 1):
            node.created_by, node.rewritten_by = parents[0].created_by, parents[0].rewritten_by
            if not same:
                node.rewritten_by = [*(node.rewritten_by or ()), pass_name]
        else:
            node.created_by = pass_name
        if (
            node.stack is None
            and node.op.startswith("call_")
            and node.target not in (DELEGATE, GETITEM)
            and not is_bookkeeping(node.target)
        ):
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
        self._conflicts: dict[str, dict[str, str]] = {}
        """For a node, the nodes of the parent that its metadata wrongly names, each with the pass to blame."""
        self._unpacking: set[str] = set()
        self._alive = set(self._origins)
        self._removed_by: dict[str, str] = {}
        self._steps: list[Step] | None = [] if keep_steps else None

    def add(self, pass_name: str, graph: Graph) -> None:
        """`graph` is linked to the head, and becomes it."""
        origins: dict[str, tuple[str, ...]] = {}
        for link in graph.links:
            found = self._origins.get(link.origin, ())
            origins[link.node] = (*dict.fromkeys(origins[link.node] + found),) if link.node in origins else found
        self._carry_conflicts(pass_name, graph)
        self._unpacking = {
            link.node for link in graph.links if link.evidence == "unpacks" or link.origin in self._unpacking
        }
        reached = {origin for found in origins.values() for origin in found}
        self._removed_by |= dict.fromkeys(self._alive - reached, pass_name)
        if self._steps is not None:
            self._steps.append(_difference(self.head.nodes if self._steps else [], pass_name, graph))
        self.head, self._origins, self._alive = graph, origins, reached

    def _carry_conflicts(self, pass_name: str, graph: Graph) -> None:
        conflicts: dict[str, dict[str, str]] = defaultdict(dict)
        for link in graph.links if self._conflicts else ():
            conflicts[link.node] |= self._conflicts.get(link.origin, {})
        for conflict in graph.conflicts or ():
            named = [*self._origins.get(conflict.named, ()), *self._conflicts.get(conflict.named, ())]
            conflicts[conflict.node] |= dict.fromkeys(named, pass_name)
        self._conflicts = {node_id: named for node_id, named in conflicts.items() if named}

    def origins_of(self, node_id: str) -> tuple[str, ...]:
        """The nodes of the parent that a node of the head comes from."""
        return self._origins.get(node_id, ())

    def _links(self, stage: Graph) -> tuple[list[Link], list[Conflict]]:
        observed = {node_id: list(found) for node_id, found in self._origins.items() if node_id not in self._unpacking}
        conflicts = {
            (node_id, named): Conflict(node=node_id, named=named, pass_name=pass_name)
            for node_id, found in self._conflicts.items()
            for named, pass_name in found.items()
            if named not in self.origins_of(node_id)
        }
        links: dict[str, list[Link]] = {node.id: [] for node in stage.nodes}
        for link in find_links(self.parent, stage, observed):
            if (link.node, link.origin) not in conflicts:
                links[link.node].append(link)
        for node_id, found in links.items():
            # A placeholder can have been followed from pass to pass, though no signature matches it now.
            if not found:
                found += [Link(node=node_id, origin=it, evidence="observed") for it in self.origins_of(node_id)]
        return [link for found in links.values() for link in found], list(conflicts.values())

    def link(self, stage: Graph) -> None:
        """Links a graph that has the head's nodes to the parent, and tells it what the passes did."""
        stage.parent, stage.steps = self.parent.stage, list(self._steps) if self._steps else None
        stage.links, conflicts = self._links(stage)
        stage.conflicts = conflicts or None
        linked = {link.node for link in stage.links}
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
            if self._steps is not None or node.id not in linked:
                node.created_by, node.rewritten_by = seen.created_by, seen.rewritten_by
