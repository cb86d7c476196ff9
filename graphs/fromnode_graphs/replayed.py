"""Mends the links of views that were made again after an in-place write, where nobody watched it happen.

Such a view carries the chain of the op that uses it, but its own stack trace, so the two disagree.
"""

from itertools import pairwise

from fromnode_graphs.lines import own_line
from fromnode_graphs.schema import Conflict, Graph, Link


def mend_replayed_views(earlier: Graph, later: Graph) -> None:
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
