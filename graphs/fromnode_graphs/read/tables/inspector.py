"""What is particular to the table of ExecuTorch's Inspector."""

import re
from collections import defaultdict
from collections.abc import Iterable

from fromnode_graphs.schema.graph import Graph

WRAPPER_EVENT = "OPERATOR_CALL"
"""The Inspector times each op twice: as a kernel, and as the instruction around it."""

_DELEGATE_EVENT = "DELEGATE_CALL"
_DICT_KEY = re.compile(r"""(?:^\{|["'}l e], )["']([\w/]+)["']: """)
_KERNEL = re.compile(r"native_call_(?:\w+::)?(\w+)")


def listed_names(cell: str) -> list[str]:
    """The keys of a dict such as `stack_traces`, less the `_` that the Inspector appends to each name."""
    return [name.removesuffix("_") for name in dict.fromkeys(_DICT_KEY.findall(cell))]


def own_nodes(found: list[tuple[str, ...]], events: Iterable[str], graph: Graph) -> list[tuple[str, ...]]:
    """Under an event the Inspector lists every node with its handle; the kernel's name tells which of them ran."""
    ops = {node.id: (at, node.target.split(".")[-2:][0]) for at, node in enumerate(graph.nodes)}
    owned = list(found)
    alike = defaultdict(list)
    for row, (nodes, event) in enumerate(zip(found, events, strict=True)):
        kernel = _KERNEL.match(event.strip()) if len(nodes) > 1 else None
        if kernel and (own := [node for node in nodes if ops[node][1] == kernel[1]]):
            alike[tuple(sorted(own, key=ops.__getitem__))].append(row)
    for nodes, rows in alike.items():
        # Kernels run in program order, so those of one kind take turns, provided that each has its event.
        for turn, row in enumerate(rows):
            owned[row] = nodes if len(rows) % len(nodes) else (nodes[turn % len(nodes)],)
    return owned


def undivided_rows(found: list[tuple[str, ...]], events: Iterable[str], graph: Graph) -> list[int]:
    """The calls of a delegate that ran several of the model's ops, of which the table gives only the total."""
    handles = {node.id: node.debug_handle or node.id for node in graph.nodes}
    calls = (row for row, event in enumerate(events) if event.strip() == _DELEGATE_EVENT)
    return [row for row in calls if len({handles[node] for node in found[row]}) > 1]
