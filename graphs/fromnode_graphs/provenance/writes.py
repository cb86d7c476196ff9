"""In-place ops. torch.export gives later readers the op's result, but only those that read the very same tensor."""

import re
from collections import defaultdict

from fromnode_graphs.allowance import spend
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import GETITEM, op_stem

WRITE_BACK = "aten.copy_.default"
_IN_PLACE = re.compile(r"aten\.\w+[^_]_\.")
_MAY_GIVE_VIEWS = re.compile(
    r"aten\.(alias|as_strided|chunk|contiguous|detach|diagonal|expand(_as)?|flatten|move(axis|dim)|mT|narrow|numpy_T"
    r"|permute|reshape(_as)?|select|slice|split(_with_sizes)?|(un)?squeeze|swap(axes|dims)|t|tensor_split|transpose"
    r"|unbind|unflatten|unfold|view(_as)?)\."
)


def is_in_place(node: Node) -> bool:
    return bool(node.inputs and _IN_PLACE.match(node.target)) and op_stem(node.target) != "detach"


def bases_of(graph: Graph) -> dict[str, str]:
    """For each node that may share the memory of an earlier one, the first node that had that memory."""
    bases: dict[str, str] = {}
    for node in graph.nodes:
        if node.op == "placeholder" and node.bound:
            shared = node.bound[0]
        elif (
            is_in_place(node)
            or (node.inputs and _MAY_GIVE_VIEWS.match(node.target))
            or (node.target == GETITEM and node.inputs and node.inputs[0] in bases)
        ):
            shared = node.inputs[0]
        else:
            continue
        bases[node.id] = bases.get(shared, shared)
    return bases


def last_writes(graph: Graph) -> dict[str, Node]:
    """By the signature of a buffer or input, the last op that changes it."""
    bases, signatures = bases_of(graph), {node.id: node.signature for node in graph.nodes if "/" not in node.id}
    return {name: node for node in graph.nodes if is_in_place(node) and (name := signatures.get(bases[node.id]))}


def reads_after_writes(graph: Graph) -> dict[str, list[str]]:
    """Each write comes after the one before it, so the last is enough to reach them all."""
    if not any(map(is_in_place, graph.nodes)):
        return {}
    spend(200 * len(graph.nodes))
    bases = bases_of(graph)
    found: defaultdict[str, list[str]] = defaultdict(list)
    last: dict[str, str] = {}
    sees: dict[str, str | None] = {}
    for node in graph.nodes:
        for name in node.inputs:
            if (write := last.get(bases.get(name, name))) and write not in (sees.get(name), *found.get(node.id, ())):
                found[node.id].append(write)
        if is_in_place(node):
            last[bases[node.id]] = node.id
        if node.id in bases:
            sees[node.id] = last.get(bases[node.id])
    return dict(found)
