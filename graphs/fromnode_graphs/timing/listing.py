"""A method's instructions, from its program or from what an ETRecord notes, and whether a run is of them."""

from collections import Counter
from dataclasses import dataclass, field

from fromnode_graphs.errors import quoted
from fromnode_graphs.findings.methods import Method, methods_of
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.etrecord_instructions import bearers_of
from fromnode_graphs.read.pte.emission import body_prefix, nodes_by_body
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import DELEGATE, FREE, JUMP, MOVE, op_stem
from fromnode_graphs.timing import xnnpack
from fromnode_graphs.timing.runs import DELEGATE_CALL, FREE_CALL, JUMP_CALL, KERNEL_CALL, MOVE_CALL, Call, Run

_EVENTS = {DELEGATE: DELEGATE_CALL, JUMP: JUMP_CALL, MOVE: MOVE_CALL, FREE: FREE_CALL}
# The emitter adds these kernels on its own, so an ETRecord does not note them.
_UNNOTED = ("copy_", "sym_", "_local_scalar_dense", "et_")


@dataclass(frozen=True)
class Instruction:
    event: str
    """What the runtime logs it as."""
    op: str
    """Its kernel or its backend."""
    nodes: list[Node]
    inside: list[Node] = field(default_factory=list)
    """Of a delegate call: the ops that it stands for."""
    order: list[tuple[Node, xnnpack.Kinds]] | None = None
    """Of an XNNPACK call: those whose order is known."""


def _kernel_stem(call: Call) -> str:
    return op_stem(f"_.{call.kernel.rpartition('::')[2]}")


@dataclass(frozen=True)
class Listing:
    method: Method
    graph: Graph
    instructions: dict[int, Instruction]
    _verdicts: dict[tuple[object, ...], str | None] = field(default_factory=dict)

    def instruction(self, call: Call) -> Instruction:
        found = self.instructions.get(call.event.instruction)
        if found is None:
            return Instruction(call.event.name, call.kernel or call.event.name, [])
        if self.graph.program or not call.kernel:
            return found
        # All ops of one decomposition share a handle, and only the dump says which of them this is.
        alike = [node for node in found.nodes if op_stem(node.target) == _kernel_stem(call)]
        return Instruction(found.event, call.kernel, alike or found.nodes)

    def _is_kernel(self, call: Call, found: Instruction) -> bool:
        if self.graph.program:
            return call.kernel.rpartition("::")[2] in (name := found.op.rpartition("::")[2], name.partition(".")[0])
        # to_executorch can fuse a dequantize and its op into one kernel of another name.
        targets = [node.target for node in found.nodes]
        is_renamed = any("quantize" in it or "auto_functionalized" in it or "embedding" in it for it in targets)
        return not targets or is_renamed or _kernel_stem(call) in map(op_stem, targets)

    def _objection(self, call: Call) -> str | None:
        event, found = call.event, self.instructions.get(call.event.instruction)
        said = f"{quoted(call.kernel or event.name)} at instruction {event.instruction}"
        if found is None:
            is_added = event.name != DELEGATE_CALL and (not call.kernel or call.kernel.startswith(_UNNOTED))
            # Nor does an ETRecord note what is inside control flow.
            if not self.graph.program and (is_added or any("/" in node.id for node in self.graph.nodes)):
                return None
            return f"{said}, where {quoted(self.method.label)} has nothing"
        if found.event != event.name or (call.kernel and not self._is_kernel(call, found)):
            return f"{said}, where {quoted(self.method.label)} has {quoted(found.op)}"
        names = [it.name for it in call.inner]
        if names and found.order and (name := xnnpack.first_misfit(names, [it for _, it in found.order])) is not None:
            if name:
                return f"{quoted(name)} in instruction {event.instruction}, which is not that partition's next op"
            return f"{said}, which ends after {quoted(names[-1])} with ops of that partition still to run"
        return None

    def misfit(self, run: Run) -> tuple[int, str] | None:
        """The position of the first call that cannot be of this method, and that call in words."""
        coming, is_free = 0, False
        numbers = self.instructions
        for at, call in enumerate(run.calls):
            event = call.event
            key = event.instruction, event.name, call.kernel, *(it.name for it in call.inner)
            if key not in self._verdicts:
                self._verdicts[key] = self._objection(call)
            if objection := self._verdicts[key]:
                return at, objection
            if event.instruction != coming and not is_free:
                return at, f"{quoted(event.name)} at instruction {event.instruction}, where {coming} is next"
            coming, is_free = event.instruction + 1, event.name == JUMP_CALL
        if not is_free and coming <= max(numbers, default=-1):
            return len(
                run.calls
            ), f"the end of a run after instruction {coming - 1}, where {quoted(self.method.label)} goes on"
        return None


def _of_program(graph: Graph) -> dict[int, Instruction]:
    nodes, bodies, found = {node.id: node for node in graph.nodes}, nodes_by_body(graph), {}

    def weight_dtype(op: Node) -> str | None:
        weights = [nodes[name] for name in op.inputs[1:2] if nodes[name].role == "constant" and nodes[name].values]
        return graph.values[weights[0].values[0]].dtype if weights else None

    for node in graph.nodes:
        if node.instruction is None:
            continue
        if node.target != DELEGATE:
            found[node.instruction] = Instruction(_EVENTS.get(node.target, KERNEL_CALL), node.target, [node])
            continue
        inside = [it for it in bodies[body_prefix(node, nodes)] if it.op == "call_function"]
        is_open = all(it.target.startswith("xnnpack::") for it in inside)
        order = [(it, xnnpack.node_kinds(it.target, weight_dtype(it))) for it in inside] if is_open else None
        backend = dict(node.args).get("backend", "delegate")
        found[node.instruction] = Instruction(DELEGATE_CALL, backend, [node], inside, order)
    return found


def _of_record(edge: Graph) -> dict[int, Instruction]:
    bearers, found = bearers_of(edge), {}
    places = Counter(handle for noted in edge.noted or () for handle in set(noted.handles))
    for noted in edge.noted or ():
        ops = [op for handle in dict.fromkeys(noted.handles) for op in bearers[handle]]
        if not noted.backend:
            found[noted.instruction] = Instruction(KERNEL_CALL, ops[0].target if ops else KERNEL_CALL, ops)
            continue
        # The handles are noted in the partition's own order.
        # Of a handle that several instructions share, nothing says which ops are here.
        order = [(op, kinds) for op in ops if (kinds := xnnpack.edge_kinds(op.target))]
        is_known = noted.backend == xnnpack.BACKEND and all(places[op.debug_handle or 0] == 1 for op, _ in order)
        is_known &= all(bearers[handle] for handle in noted.handles)
        found[noted.instruction] = Instruction(DELEGATE_CALL, noted.backend, ops, ops, order if is_known else None)
    return found


def listings_of(stages: Stages) -> list[Listing]:
    found = []
    for method in methods_of(stages):
        if method.program:
            found.append(Listing(method, method.program, _of_program(method.program)))
        elif edge := next((graph for graph in method.line if graph.noted), None):
            found.append(Listing(method, edge, _of_record(edge)))
    return found
