"""Links a method's instructions to the graph that they were emitted from."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from fromnode_graphs.builder import split_id
from fromnode_graphs.provenance.writes import WRITE_BACK
from fromnode_graphs.read.pte.instructions import value_id
from fromnode_graphs.read.pte.xnnpack import STANDS_FOR
from fromnode_graphs.schema.graph import Evidence, Graph, Link, Node
from fromnode_graphs.targets import DELEGATE, GETITEM, op_stem

_COMPILER = "the backend's compiler"


class Emission(NamedTuple):
    """The node that the emitter was at, for each instruction and for each value that no instruction writes."""

    instructions: dict[int, str]
    values: dict[int, str]


def nodes_by_body(graph: Graph) -> dict[str, list[Node]]:
    bodies = defaultdict(list)
    for node in graph.nodes:
        bodies[split_id(node.id)[0]].append(node)
    return bodies


def body_prefix(call: Node, nodes: dict[str, Node]) -> str:
    """Of the node ids inside a delegate call."""
    return split_id((nodes[call.inputs[0]].bound or [""])[0])[0]


def link_blob(blob: list[Node], ops: list[Node]) -> list[Link]:
    """An XNNPACK node keeps the debug handle of its op. Any other blob stands for its whole partition."""
    by_handle = defaultdict(list)
    for op in ops:
        by_handle[op.debug_handle].append(op)
    origins: dict[str, tuple[list[Node], Evidence]] = {}
    for node in blob:
        if node.target.endswith("::blob"):
            origins[node.id] = ops, "emitted"
        elif node.op == "call_function" and node.debug_handle and (bearers := by_handle[node.debug_handle]):
            # All ops of one decomposition, or of one `no_grad` region, share a handle.
            alike = [op for op in bearers if op_stem(op.target) in STANDS_FOR.get(node.target, ())]
            origins[node.id] = alike or bearers, "handle"
    weights = {node.id for node in blob if node.role == "constant"}
    links = []
    for node in blob:
        found, evidence = origins.get(node.id, ([], "handle"))
        node.created_by = None if found or node.id in weights else _COMPILER
        links += [Link(node=node.id, origin=op.id, evidence=evidence) for op in found]
        links += [Link(node=it, origin=op.id, evidence="serves") for it in node.inputs if it in weights for op in found]
    return links


def _shared_scope(graph: Graph, nodes: Iterable[Node]) -> int | None:
    """A node that the model's code made in no submodule counts. One that a pass added does not."""

    def around(scope: int | None) -> list[int]:
        found = []
        while scope is not None:
            found.append(scope)
            scope = graph.modules[scope].parent
        return found

    scopes = {it.scope for it in nodes if it.scope is not None or it.stack is not None}
    first, *others = [*map(around, scopes)] or [[]]
    return next((scope for scope in first if all(scope in other for other in others)), None)


def place_as_origins(program: Graph, parent: Graph) -> None:
    """A .pte knows no modules and no lines, so each node takes those that its origins share."""
    program.parent, program.modules = parent.stage, parent.modules
    program.frames, program.stacks = parent.frames, parent.stacks
    before, nodes = ({node.id: node for node in graph.nodes} for graph in (parent, program))
    origins = defaultdict(list)
    for link in program.links:
        origins[link.node].append(before[link.origin])
    conflicted = {conflict.node for conflict in parent.conflicts or ()}
    bodies = nodes_by_body(program)
    for node in program.nodes:
        found = origins[node.id]
        if node.target == DELEGATE:
            inside = (origin for it in bodies[body_prefix(node, nodes)] for origin in origins[it.id])
            node.scope = nodes[node.inputs[0]].scope = _shared_scope(parent, inside)
        elif found:
            node.scope = _shared_scope(parent, found)
            stacks = {None if it.id in conflicted else it.stack for it in found}
            node.stack = stacks.pop() if len(stacks) == 1 else None
        node.module = "" if node.scope is None else parent.modules[node.scope].path
        if len(found) == 1 and node.op == found[0].op == "placeholder" and found[0].role != "input":
            node.role, node.signature, node.module = found[0].role, found[0].signature, found[0].module
        elif found and node.instruction is not None and "::" in node.target:
            node.not_delegated, node.debug_handle = found[0].not_delegated, found[0].debug_handle
    order = {name: at for at, name in enumerate(nodes)}
    for tensor in program.plan.tensors if program.plan else ():
        # An op that the compiler added, such as a change of layout, only hands on the result of the one before it.
        while tensor.made_by and not origins[tensor.made_by]:
            ops = [name for name in nodes[tensor.made_by].inputs if nodes[name].op == "call_function"]
            tensor.made_by = ops[0] if len(ops) == 1 and order[ops[0]] < order[tensor.made_by] else None


def link_program(program: Graph, final: Graph, emission: Emission) -> None:
    before, nodes = ({node.id: node for node in graph.nodes} for graph in (final, program))
    inputs = {node.signature: node.id for node in final.nodes if "/" not in node.id and node.signature}
    seen = {str(number): origin for number, origin in emission.instructions.items()}
    seen |= {value_id(index): origin for index, origin in emission.values.items()}
    partitions, blobs = nodes_by_body(final), nodes_by_body(program)
    for node in program.nodes:
        if node.id in seen:
            program.links.append(Link(node=node.id, origin=seen[node.id], evidence="emitted"))
        elif node.signature in inputs and node.role in ("input", None):
            program.links.append(Link(node=node.id, origin=inputs[node.signature], evidence="signature"))
        # to_executorch writes each changed buffer back with an op of its own, which has no origin.
        if (origin := before.get(seen.get(node.id, ""))) and origin.target == WRITE_BACK and origin.stack is None:
            program.links += [Link(node=node.id, origin=written, evidence="serves") for written in origin.inputs[1:]]
        if node.target == DELEGATE and (call := before.get(seen.get(node.id, ""))):
            inside = partitions[body_prefix(call, before)]
            ops = [op for op in inside if op.op == "call_function" and op.target != GETITEM]
            program.links.append(Link(node=node.inputs[0], origin=call.inputs[0], evidence="emitted"))
            program.links += link_blob(blobs[body_prefix(node, nodes)], ops)
    place_as_origins(program, final)
    emitted = {link.origin for link in program.links}
    in_partitions = {body_prefix(node, before) for node in final.nodes if node.target == DELEGATE}
    program.removed_by = {
        node.id: _COMPILER
        if split_id(node.id)[0] in in_partitions
        else "the emitter, which needs no instruction for it"
        for node in final.nodes
        if node.id not in emitted
    }
    program.delegation, program.versions = final.delegation, final.versions


def link_through(program: Graph, final: Graph) -> None:
    """Links a program to the parent of the graph that it was emitted from, where that graph is not kept as a stage."""
    origins = defaultdict(list)
    for link in final.links:
        origins[link.node].append(link.origin)
    created = {node.id: node.created_by for node in final.nodes}
    made_by = {link.node: created[link.origin] for link in program.links}
    found = {(link.node, origin): link.evidence for link in program.links for origin in origins[link.origin]}
    program.links = [Link(node=node, origin=origin, evidence=evidence) for (node, origin), evidence in found.items()]
    linked, surviving = ({pair[side] for pair in found} for side in (0, 1))
    for node in program.nodes:
        node.created_by = node.created_by or (None if node.id in linked else made_by.get(node.id))
    program.removed_by = final.removed_by | {
        origin: remover
        for node, remover in program.removed_by.items()
        for origin in origins[node]
        if origin not in surviving
    }
    program.parent, program.parent_handles = final.parent, final.parent_handles
    program.notices, program.fixed_sizes = [*final.notices, *program.notices], final.fixed_sizes
