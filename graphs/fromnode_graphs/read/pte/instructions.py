"""One method of a .pte as a stage: a node for each instruction, named by its number, with its dataflow and memory."""

import itertools
from collections import Counter
from collections.abc import Mapping
from typing import Any

from fromnode_graphs.builder import GraphBuilder
from fromnode_graphs.read.flat import MalformedError, refusing
from fromnode_graphs.read.pt2 import arguments
from fromnode_graphs.read.pte.delegates import Body, plain_node
from fromnode_graphs.read.pte.dim_orders import is_refused
from fromnode_graphs.read.pte.excerpt import DAMAGED
from fromnode_graphs.read.pte.methods import Instruction, Items, Method, Pte, Tensor
from fromnode_graphs.read.pte.xnnpack import read_blob
from fromnode_graphs.schema.graph import Graph, MemoryPlan, PlannedTensor, Program, Stored
from fromnode_graphs.targets import DELEGATE, FREE, JUMP, MOVE

_LONGEST_TEXT = 2000


def value_id(index: int) -> str:
    return f"value_{index}"


def in_control_flow(program: Graph) -> set[int]:
    """The instructions that a jump passes over, forward or back."""
    change: Counter[int] = Counter()
    for node in program.nodes:
        if node.target == JUMP and node.instruction is not None and node.args and node.args[-1][1].isdecimal():
            start, end = sorted((node.instruction + 1, int(node.args[-1][1][:10])))
            change.update({start: 1})
            change.subtract({end: 1})
    depths = itertools.accumulate(change[number] for number in range(len(program.nodes)))
    return {number for number, depth in enumerate(depths) if depth}


class _MethodReader:
    def __init__(self, pte: Pte, method: Method, stage: str, result_counts: Mapping[int, int]) -> None:
        self._pte, self._method, self._result_counts = pte, method, result_counts
        self._builder = GraphBuilder(stage)
        self._stored: list[Stored] = []
        self._mixed: list[str] = []
        orders = {it.dim_order for it in method.values if isinstance(it, Tensor)}
        self._has_other_orders = any(list(it) != sorted(it) for it in orders)
        self._step = 0
        self._writers: dict[int, list[str]] = {}
        """The nodes that may have written each value: one, or one in each branch."""
        self._planned: dict[int, list[PlannedTensor]] = {}
        # A view has no instruction: it is a value of its own at the address of the tensor that it views.
        self._latest: dict[tuple[int, int], int] = {}
        self._was_read: set[int] = set()
        self._tensors: list[PlannedTensor] = []
        self._room = 64 * (len(method.values) + sum(len(it.args) for it in method.instructions)) + 1024

    def read(self) -> Graph:
        method = self._method
        for position, index in enumerate(method.inputs):
            facts = {"role": "input", "signature": f"input:{position}", "values": self._typed(index)}
            self._builder.add(plain_node(f"input_{position}", "placeholder", f"input_{position}", [], **facts))
            self._write(index, f"input_{position}", [])
        for number, instruction in enumerate(method.instructions):
            self._step = number + 1
            self._add_instruction(number, instruction)
        self._step += 1
        self._add("output", "output", "output", method.outputs, (), signature="output")
        in_use = {stored.key for stored in self._stored}
        for index, value in enumerate(method.values):
            if isinstance(value, Tensor) and value.data and value.data not in in_use:
                in_use.add(value.data)
                self._add_state(index, value)
        graph = self._builder.build()
        graph.method, graph.plan = method.name, MemoryPlan(arenas=list(method.arenas), tensors=self._tensors)
        if method.devices:
            graph.plan.devices = [method.devices.get(it, "cpu") for it in range(len(method.arenas))]
        graph.program = Program(
            instructions=len(method.instructions),
            kernels=sorted(set(method.operators)),
            operators=method.operators,
            backends=sorted({delegate.backend for delegate in method.delegates}),
            stored=self._stored,
            mixed_dim_orders=self._mixed or None,
        )
        return graph

    def _value(self, index: int) -> Any:
        self._room -= 1
        if index < 0 or self._room < 0:
            raise MalformedError
        return self._method.values[index]

    def _members(self, index: int) -> list[int]:
        value = self._value(index)
        return [item for item in value.indexes if item != -1] if isinstance(value, Items) else [index]

    def _tensors_in(self, index: int) -> list[Tensor]:
        return [it for it in map(self._value, self._members(index)) if isinstance(it, Tensor)]

    def _typed(self, index: int) -> list[int]:
        value = self._value(index)
        if not isinstance(value, Tensor):
            return [self._builder.scalar(type(value).__name__, "")] if isinstance(value, int | float) else []
        order = None if list(value.dim_order) == sorted(value.dim_order) else value.dim_order
        return [self._builder.tensor(value.dtype, tuple(map(str, value.sizes)), value.device, order, value.is_dynamic)]

    def _add_state(self, index: int, value: Tensor) -> None:
        role = "buffer" if value.place or not value.data else "constant"
        facts = {
            "role": role,
            "values": self._typed(index),
            "signature": f"{role}:{value.name}" if value.name else None,
        }
        self._builder.add(plain_node(value_id(index), "placeholder", value_id(index), [], **facts))
        self._write(index, value_id(index), [])
        for tensor in self._planned[index]:
            tensor.start, tensor.end = 0, len(self._method.instructions) + 1
        if value.data:
            self._stored.append(Stored(key=value.data, kind="weight", size=value.size, node=value_id(index)))

    def _write(self, index: int, node: str, read: list[int]) -> None:
        value = self._value(index)
        in_use = [tensor for other in read for tensor in self._planned.get(other, ())]
        self._writers[index], self._planned[index] = [node], []
        if isinstance(value, Tensor) and value.place:
            arena, offset = value.place
            if arena >= len(self._method.arenas):
                raise MalformedError
            # An op that works in place makes no new tensor.
            self._planned[index] = [it for it in in_use if (it.arena, it.offset) == value.place][:1]
            if not self._planned[index]:
                now = self._step
                self._tensors.append(
                    PlannedTensor(node=node, arena=arena, offset=offset, size=value.size, start=now, end=now)
                )
                self._planned[index] = self._tensors[-1:]
            self._latest[value.place] = index

    def _read(self, index: int) -> list[str]:
        value = self._value(index)
        if index not in self._writers and isinstance(value, Tensor):
            if value.place in self._latest and not value.data:
                viewed = self._latest[value.place]
                self._writers[index], self._planned[index] = self._writers[viewed], self._planned[viewed]
                self._was_read.add(viewed)
            elif value.size or value.data:
                self._add_state(index, value)
        self._was_read.add(index)
        for tensor in self._planned.get(index, ()):
            tensor.end = max(tensor.end, self._step)
        return self._writers.get(index, [])

    def _shown(self, index: int, *, nested: bool = False) -> Any:
        value = None if index == -1 else self._value(index)
        if writers := self._writers.get(index):
            return arguments.Word(" or ".join(f"%{writer}" for writer in writers[:8]))
        if isinstance(value, Items):
            return None if nested else [self._shown(item, nested=True) for item in value.indexes]
        return None if isinstance(value, Tensor) else value

    def _add(
        self, name: str, op: str, target: str, args: tuple[int, ...], results: tuple[int, ...], **fields: Any
    ) -> None:
        read = [member for index in args for member in self._members(index)]
        body = fields.pop("body", [])
        inputs = [*body, *(writer for index in read for writer in self._read(index))]
        shown = [("", arguments.text(self._shown(index))[:_LONGEST_TEXT]) for index in args] + fields.pop("more", [])
        values = [typed for index in results or (read if op == "output" else ()) for typed in self._typed(index)]
        if "instruction" in fields:
            fields["operands"] = [
                it for index in read if isinstance(self._value(index), Tensor) for it in self._typed(index)
            ]
        self._builder.add(plain_node(name, op, target, inputs, args=shown, values=values, **fields))
        for index in results:
            self._write(index, name, read)

    def _add_instruction(self, number: int, instruction: Instruction) -> None:
        kind, subject, args, _ = instruction
        name = str(number)
        if subject < 0:
            raise MalformedError
        if kind == "kernel":
            target = self._method.operators[subject]
            # The last argument is the kernel's result, and repeats its `out` arguments. A loop collects in the first.
            collects = target.startswith("executorch_prim::et_copy_index")
            results, taken = tuple(self._members(args[0 if collects else -1])), args[1:] if collects else args[:-1]
            while taken and (members := self._members(taken[-1])) and {*members} <= {*results} and self._is_out(target):
                taken = taken[:-1]
            self._add(name, "call_function", target, taken, results, instruction=number)
            if self._has_other_orders and is_refused(target, [*map(self._tensors_in, args)]):
                self._mixed.append(name)
        elif kind == "delegate":
            self._add_delegate_call(number, instruction)
        elif kind == "move":
            others = self._writers.get(args[1], [])[-7:], self._planned.get(args[1], [])[-7:]
            self._add(name, "call_function", MOVE, args[:1], (), instruction=number)
            self._builder.nodes[-1].values = self._typed(args[0])
            self._writers[args[1]] = [*others[0], name]
            self._planned[args[1]] = [*others[1], *self._planned.get(args[0], [])[-7:]]
            if isinstance(moved := self._value(args[1]), Tensor) and moved.place:
                self._latest[moved.place] = args[1]
        else:
            more = [("to", str(subject))] if kind == "jump" else []
            self._add(name, "call_function", JUMP if more else FREE, args, (), instruction=number, more=more)

    @staticmethod
    def _is_out(target: str) -> bool:
        return not target.startswith("executorch_prim::")

    def _count_results(self, args: tuple[int, ...]) -> int:
        """A call does not say where its inputs end. Its results were numbered last, and nothing has written them."""
        count = 1
        while count < len(args) and args[-count - 1] == args[-count] - 1 and args[-count - 1] not in self._writers:
            value = self._value(args[-count - 1])
            if not isinstance(value, Tensor) or value.data:
                break
            under = self._latest.get(value.place) if value.place else None
            if under is not None and self._value(under).size == value.size:
                if under not in self._was_read:
                    break
                self._builder.notice(
                    "This file does not say which arguments of a delegate call are its results, and for some that is "
                    "in doubt, as are their lifetimes; open it together with its recording."
                )
            count += 1
        return count

    def _add_delegate_call(self, number: int, instruction: Instruction) -> None:
        delegate, args = self._method.delegates[instruction.subject], instruction.args
        blob = read_blob(delegate.description) if delegate.description else None
        count = len(blob.outputs) if blob else self._result_counts.get(number) or self._count_results(args)
        count = min(count, len(args))
        taken, results = args[: len(args) - count], args[len(args) - count :]
        operands = [self._read(index) for index in taken]
        body = Body(self._builder, self._pte, delegate, number)
        types = [typed for index in results for typed in self._typed(index)]
        dynamic = {at for at, it in enumerate(args) if getattr(self._method.values[it], "is_dynamic", False)}
        holder = body.add_xnnpack(blob, operands, dynamic) if blob else body.add_opaque(operands, types)
        self._stored += body.stored
        more = [("backend", delegate.backend)]
        self._add(str(number), "call_function", DELEGATE, taken, results, instruction=number, body=[holder], more=more)
        for arena, offset, size in instruction.scratch:
            if arena >= len(self._method.arenas):
                raise MalformedError
            span: dict[str, Any] = {"start": self._step, "end": self._step, "scratch": True}
            self._tensors.append(PlannedTensor(node=str(number), arena=arena, offset=offset, size=size, **span))
        for position, index in enumerate(results, len(taken)):
            for tensor in self._planned[index]:
                if tensor.node == str(number):
                    tensor.made_by = body.makers.get(position)


def read_method(pte: Pte, method: Method, stage: str, result_counts: Mapping[int, int] | None = None) -> Graph:
    """`result_counts` says, where it is known, how many results a delegate call has."""
    with refusing(DAMAGED):
        graph = _MethodReader(pte, method, stage, result_counts or {}).read()
    assert graph.program
    graph.program.file, graph.program.digest, graph.program.file_bytes = pte.fingerprint, pte.digest, pte.size
    graph.program.description_bytes, graph.program.named = pte.description_size, dict(pte.named.values())
    return graph
