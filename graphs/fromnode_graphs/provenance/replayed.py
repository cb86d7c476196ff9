"""Mends nodes that carry another node's metadata, above all the views that are made again after an in-place write."""

from itertools import pairwise

from fromnode_graphs.provenance.places import own_line
from fromnode_graphs.schema.graph import Conflict, Graph, Link


def mend_replayed_views(earlier: Graph, later: Graph) -> None:
    """For where nobody watched. Such a view has the chain of the op that uses it, but its own stack trace."""
    before, nodes = ({node.id: node for node in graph.nodes} for graph in (earlier, later))
    chained = [link.node for link in later.links if link.evidence == "from_node"]
    fused = {name for name, following in pairwise(chained) if name == following}
    links, conflicts = [], []
    for link in later.links:
        node, named = nodes[link.node], before[link.origin]
        line, named_line = own_line(later, node), own_line(earlier, named)
        if link.evidence != "from_node" or node.id in fused or not line or not named_line or line == named_line:
            links.append(link)
            continue
        conflicts.append(Conflict(node=node.id, named=named.id))
        viewed = [name for name in named.inputs if own_line(earlier, before[name]) == line]
        if len(viewed) == 1:
            links.append(Link(node=node.id, origin=viewed[0], evidence="stack"))
    later.links, later.conflicts = links, conflicts or None


def move_to_their_origins_modules(earlier: Graph, later: Graph) -> None:
    """A node with a conflict has the module of the node whose metadata it carries."""
    if not later.conflicts:
        return
    conflicted = {conflict.node for conflict in later.conflicts}
    before, nodes = ({node.id: node for node in graph.nodes} for graph in (earlier, later))
    scopes = {(module.path, module.parent): at for at, module in enumerate(later.modules)}
    for link in reversed(later.links):
        if link.node in conflicted and nodes[link.node].op == before[link.origin].op == "call_function":
            stack, at = [], before[link.origin].scope
            while at is not None:
                stack.append(earlier.modules[at])
                at = stack[-1].parent
            for module in reversed(stack):
                if (module.path, at) not in scopes:
                    scopes[module.path, at] = len(later.modules)
                    later.modules.append(module.model_copy(update={"parent": at}))
                at = scopes[module.path, at]
            nodes[link.node].scope, nodes[link.node].module = at, before[link.origin].module
