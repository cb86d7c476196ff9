"""Pass history: what each pass did to each node, and a run of passes as one stage with its differences."""

from collections import Counter, defaultdict

from fromnode_graphs.links import find_links
from fromnode_graphs.schema import Graph, Link, Node, Step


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
        if node.stack is None and node.op.startswith("call_"):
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


def fold(stage: str, parent: Graph, steps: list[tuple[str, Graph]]) -> Graph:
    """The last of `steps` as a stage made from `parent`, which is the graph before the first."""
    roots = {node.id: {node.id: None} for node in parent.nodes}
    alive = set(roots)
    removed_by: dict[str, str] = {}
    differences = []
    before: list[Node] = []
    for title, graph in steps:
        earlier, roots = roots, defaultdict(dict)
        for link in graph.links:
            roots[link.node] |= earlier.get(link.origin, {})
        reached = {root for found in roots.values() for root in found}
        removed_by |= dict.fromkeys(alive - reached, title)
        alive = reached
        differences.append(_difference(before, title, graph))
        before = graph.nodes
    direct = {(link.node, link.origin): link.evidence for link in find_links(parent, steps[-1][1])}
    links = [
        Link(node=node, origin=root, evidence=direct.get((node, root), "observed"))
        for node in roots
        for root in roots[node]
    ]
    changes = {"stage": stage, "parent": parent.stage, "links": links, "removed_by": removed_by, "steps": differences}
    return steps[-1][1].model_copy(update=changes | {"nodes": [node.model_copy() for node in before], "notices": []})
