"""The instructions that an ETRecord notes, by debug handle: as a stage of partitions, or as the proof of a .pte."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise

from pydantic import ValidationError

from fromnode_graphs.builder import GraphBuilder
from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.read.pte.delegates import plain_node
from fromnode_graphs.read.pte.emission import body_prefix, link_blob, nodes_by_body, place_as_origins
from fromnode_graphs.read.pte.instructions import in_control_flow
from fromnode_graphs.read.pte.parameters import kernel_fits, unequal_blob
from fromnode_graphs.read.pte.proof import describe_instruction, not_a_pair
from fromnode_graphs.read.validation import validate
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import Delegation, Graph, Link, Node, Noted
from fromnode_graphs.targets import DELEGATE, GETITEM, op_stem

# The emitter adds these on its own, or from nodes that have no handle.
_UNNOTED = ("executorch_prim::", "runtime.", "aten::copy_", "aten::sym_", "aten::_local_scalar_dense")
_PART_OF = "part of "


class _Backend(Document):
    name: str


def noted_instructions(handle_map: bytes | None, delegate_map: bytes | None) -> dict[str, list[Noted]]:
    """By method. A record that was saved before to_executorch has none."""
    try:
        handles = validate(dict[str, dict[int, int | list[int]]], handle_map or b"{}")
        backends = validate(dict[str, dict[int, _Backend]], delegate_map or b"{}")
    except ValidationError:
        raise BadInputError("This ETRecord's map of instructions is damaged; save the record again.") from None
    return {
        method: [
            Noted(
                instruction=number,
                handles=[found] if isinstance(found, int) else found,
                backend=backend.name if (backend := backends.get(method, {}).get(number)) else None,
            )
            for number, found in sorted(noted.items())
            if 0 <= number < 2**31
        ]
        for method, noted in handles.items()
    }


def bearers_of(edge: Graph) -> defaultdict[int | None, list[Node]]:
    """The ops that carry each handle. A `getitem` is never an instruction."""
    bearers = defaultdict(list)
    for node in edge.nodes:
        if node.op == "call_function" and node.target != GETITEM and "/" not in node.id:
            bearers[node.debug_handle].append(node)
    return bearers


def _delegation(noted: list[Noted]) -> Delegation:
    calls = [it for it in noted if it.backend]
    return Delegation(
        partitions=len(calls),
        delegated=sum(len(it.handles) for it in calls),
        outside=len(noted) - len(calls),
        unpacking=0,
        partitions_in_branches=0,
        outside_in_branches=0,
        noted=True,
    )


def _shares(edge: Graph) -> dict[tuple[int, int], list[Node]]:
    """By instruction and handle, the ops that it holds, where that is certain.

    An op has the handle of the quantize and dequantize after it, and a partition can end between them. Such ops feed
    one another, so they go to their instructions in order, if the record notes as many as there are.
    """
    bearers, claims = bearers_of(edge), defaultdict(list)
    for noted in edge.noted or ():
        for handle, count in Counter(noted.handles).items():
            claims[handle].append((noted.instruction, count))
    shares = {}
    for handle, its in claims.items():
        ops = bearers[handle]
        is_chain = all(earlier.id in later.inputs for earlier, later in pairwise(ops))
        if len(its) == 1:
            shares[its[0][0], handle] = ops
        elif is_chain and sum(count for _, count in its) == len(ops):
            waiting = iter(ops)
            shares |= {(number, handle): [*islice(waiting, count)] for number, count in its}
    return shares


def partitions_stage(edge: Graph, stage: str) -> Graph:
    """One node for each handle in each instruction."""
    builder, bearers, shares = GraphBuilder(stage), bearers_of(edge), _shares(edge)
    links: list[Link] = []
    items = {node.id: node.inputs[0] for node in edge.nodes if node.target == GETITEM and node.inputs}
    holders: dict[str, tuple[str, str]] = {}

    def add(node_id: str, handle: int, outer: str) -> list[str]:
        """Gives the earlier instructions that feed it."""
        known = shares.get((int(outer), handle))
        ops = bearers[handle] if known is None else known
        used = (items.get(name, name) for op in known or () for name in op.inputs)
        feeding = list(dict.fromkeys(holders[it] for it in used if it in holders))
        names = "+".join([*dict.fromkeys(op_stem(op.target) for op in ops)][:4]) or "unknown"
        target = ops[0].target if len(ops) == 1 else f"edge.{_PART_OF if known is None else ''}{names}"
        inputs = [inner if at == outer else at for inner, at in feeding if at == outer or node_id == outer]
        builder.add(plain_node(node_id, "call_function", target, inputs, debug_handle=handle, args=[]))
        links.extend(Link(node=node_id, origin=op.id, evidence="handle") for op in ops)
        holders.update({op.id: (node_id, outer) for op in known or ()})
        return [at for _, at in feeding if at != outer]

    for noted in edge.noted or ():
        name, body = str(noted.instruction), f"partition_{noted.instruction}"
        if noted.backend:
            feeding = [
                it for handle in dict.fromkeys(noted.handles) for it in add(f"{body}/handle_{handle}", handle, name)
            ]
            builder.add(plain_node(f"{body}/output", "output", "output", []))
            builder.add(plain_node(body, "get_attr", body, [], role="body", bound=[f"{body}/output"]))
            builder.add(
                plain_node(name, "call_function", DELEGATE, [body, *feeding], args=[("backend", noted.backend)])
            )
            inside = (op for it in set(noted.handles) for op in shares.get((noted.instruction, it), bearers[it]))
            links += [Link(node=name, origin=op.id, evidence="handle") for op in inside]
        elif noted.handles:
            add(name, noted.handles[0], name)
        if noted.backend or noted.handles:
            builder.nodes[-1].instruction = noted.instruction
    graph = builder.build()
    graph.links, graph.delegation = links, _delegation(edge.noted or [])
    place_as_origins(graph, edge)
    _say_why_outside(graph)
    graph.notices.append(
        "An ETRecord notes only the debug handles of each instruction, so some ops and wires cannot be told apart; "
        "open it together with its .pte to see the instructions themselves."
    )
    return graph


def _say_why_outside(graph: Graph) -> None:
    """Of a part of a handle's ops it is not known which, and the others may be delegated."""
    for node in graph.nodes:
        if node.instruction is not None and not node.target.startswith((DELEGATE, f"edge.{_PART_OF}", *_UNNOTED)):
            node.not_delegated = "An ETRecord holds no reasons; record the script with `fromnode run` to see them."


def _kernel_origins(program: Graph, node: Node, edge: Graph, ops: list[Node]) -> list[Node]:
    def fits(op: Node) -> bool:
        theirs, ours = ([graph.values[index] for index in it.values] for graph, it in ((edge, op), (program, node)))
        shapes = [
            (a.shape, b.shape)
            for a, b in zip(theirs, ours, strict=False)
            if a.shape is not None and b.shape is not None
        ]
        return all(
            len(was) == len(now) and all(a == b or not a.isdigit() for a, b in zip(was, now, strict=True))
            for was, now in shapes
        )

    alike = [op for op in ops if op_stem(node.target) in (op_stem(op.target), *_wrapped_stem(op))]
    # to_executorch can fuse a dequantize and its op into one kernel of another name.
    return list(filter(fits, alike or ops * node.target.startswith("quantized_decomposed::")))


def _wrapped_stem(op: Node) -> Iterator[str]:
    if "auto_functionalized" in op.target and op.args:
        yield op_stem(op.args[0][1])


def link_noted(program: Graph, edge: Graph) -> None:
    """Links a method of a .pte to its ETRecord, unless some instruction does not fit what the record notes."""

    def refuse(number: int, ours: str, theirs: str) -> BadInputError:
        where = f"In the method {quoted(program.method or '')} they part at instruction {number}"
        return not_a_pair("this ETRecord", f"{where}: the .pte has {ours[:200]}, and the record has {theirs[:200]}")

    noted = {it.instruction: it for it in edge.noted or ()}
    nodes, blobs, bearers = {node.id: node for node in program.nodes}, nodes_by_body(program), bearers_of(edge)
    hidden = in_control_flow(program)
    places = Counter(handle for note in edge.noted or () for handle in set(note.handles))
    shared: set[int | None] = {handle for handle, count in places.items() if count > 1}
    unpacking = [it for it in edge.nodes if it.target == GETITEM]
    for number, node in ((node.instruction, node) for node in program.nodes if node.instruction is not None):
        ours = f"a call of {node.args[-1][1]}" if node.target == DELEGATE else describe_instruction(program, node)
        if (note := noted.pop(number, None)) is None:
            if number not in hidden and not node.target.startswith(_UNNOTED):
                raise refuse(number, ours, "nothing")
            continue
        ops = [op for handle in dict.fromkeys(note.handles) for op in bearers[handle]]
        theirs = f"a call of {note.backend}" if note.backend else " or ".join(op.target for op in ops) or "no op"
        if node.target == DELEGATE:
            blob = blobs[body_prefix(node, nodes)]
            if ours != theirs or not {it.debug_handle for it in blob} <= {None, *note.handles}:
                raise refuse(number, ours, theirs + " with other ops" * (ours == theirs))
            handles = set(note.handles)
            inside = [*ops, *(it for it in unpacking if it.debug_handle in handles)]
            if found := unequal_blob(program, blob, edge, inside, shared):
                raise refuse(number, *found)
            program.links += link_blob(blob, ops)
        elif note.backend:
            raise refuse(number, ours, theirs)
        else:
            ops = _kernel_origins(program, node, edge, ops)
            # What a pass made after the record's graph was taken has a handle that no op carries.
            if not ops and (any(bearers[it] for it in note.handles) or not node.target.startswith(_UNNOTED)):
                raise refuse(number, ours, theirs)
            if ops and not any(kernel_fits(node, op) for op in ops):
                raise refuse(number, ours, describe_instruction(edge, ops[0]))
        program.links += [Link(node=node.id, origin=op.id, evidence="handle") for op in ops]
        weights = [name for name in node.inputs if nodes[name].role in ("constant", "buffer")]
        program.links += [Link(node=name, origin=op.id, evidence="serves") for name in weights for op in ops]
    if noted:
        raise refuse(min(noted), "nothing more", "an instruction")
    ends = {it.signature: it.id for it in edge.nodes if "/" not in it.id and (it.role == "input" or it.op == "output")}
    program.links += [
        Link(node=it.id, origin=ends[it.signature], evidence="signature")
        for it in program.nodes
        if it.signature and it.signature in ends and "/" not in it.id
    ]
    place_as_origins(program, edge)
    program.delegation = _delegation(edge.noted or [])
    if program.delegation.partitions:
        _say_why_outside(program)
    if hidden:
        program.notices.append("An ETRecord notes no instruction inside control flow, so those have no known origin.")
