"""What every answer to a runtime's message is made of."""

import re
from collections.abc import Sequence

from fromnode_graphs.findings.device.calls import Calls, Place
from fromnode_graphs.findings.stages import merged
from fromnode_graphs.findings.text import counted, listed, value_text
from fromnode_graphs.read.logs.forms import ERROR_NAMES
from fromnode_graphs.read.logs.log import Message
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import DELEGATE, op_stem

SAME_BUILD = "Give the recording or .pte of the build that wrote this log."
DYNAMIC = "Give it the shape that was exported, or export that size with a Dim whose max covers it."
_DTYPES = {
    "Byte": "uint8",
    "Char": "int8",
    "Short": "int16",
    "Int": "int32",
    "Long": "int64",
    "Half": "float16",
    "Float": "float32",
    "Double": "float64",
    "ComplexHalf": "complex32",
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
}


def error_name(code: int) -> str:
    return f"{ERROR_NAMES.get(code, 'an unknown error')} ({code:#x})"


def with_code(message: Message) -> str:
    return "" if message.code is None else f" with {error_name(message.code)}"


def dtypes_named(text: str) -> str:
    return re.sub(r"\b[A-Z]\w+", lambda word: _DTYPES.get(word[0], word[0].lower()), text)


def nonempty(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if place.nodes]


class Answers:
    def __init__(self, calls: Calls) -> None:
        self.calls, self.stages = calls, calls.stages

    def finding(self, kind: str, text: str, advice: str | None, places: Sequence[Place] = ()) -> Finding:
        found = [(graph, node) for graph, nodes in places for node in nodes]
        # An input has no line of its own.
        at = [
            (graph, op)
            for graph, node in found
            for op in ([node] if node.role != "input" else self._readers(graph, node))
        ]
        methods = {graph.method for graph, _ in places}
        return Finding(
            kind=kind,
            text=text,
            advice=advice,
            lines=merged(line for graph, node in at for line in self.stages.lines(graph, node.id)),
            nodes=[NodeRef(stage=graph.stage, node=node.id) for graph, node in found],
            method=methods.pop() if len(methods) == 1 else None,
        )

    def _readers(self, graph: Graph, node: Node) -> list[Node]:
        """The first ops with a line that an input reaches, also inside a delegate."""
        passed_in = [it for it in graph.nodes if it.role == "input" and node.id in (it.bound or ())]
        reached, readers = [node, *passed_in], []
        for earlier in reached:
            for user in self.stages.users(graph, earlier.id):
                if op_stem(user.target) == "sym_size" or (passed_in and user.target == DELEGATE):
                    continue
                if self.stages.lines(graph, user.id):
                    readers.append(user)
                elif "/" in user.id and user not in reached:
                    reached.append(user)
        return readers or self.stages.users(graph, node.id)

    def taken(self, graph: Graph, node: Node) -> list[int]:
        """The tensors that an op takes. Where they are not noted, one of several results cannot be told."""
        if node.operands is not None:
            return node.operands
        inputs = (self.stages.node(graph, name) for name in node.inputs)
        return [it.values[0] for it in inputs if len(it.values) == 1 and graph.values[it.values[0]].shape is not None]

    def signature(self, places: Sequence[Place]) -> str:
        match places:
            case [(graph, [node])]:
                before, after = (
                    [value_text(graph.values[it]) for it in side] for side in (self.taken(graph, node), node.values)
                )
                return f" It takes {listed(before) or 'no tensor'}, and gives {listed(after) or 'nothing'}."
        return f" It is one of {counted(sum(len(nodes) for _, nodes in places), 'candidate')}." if places else ""

    def other_build(self, logged: str, here: str) -> Finding:
        return self.finding("other_build", f"This log is from another build: it has {logged}, but {here}.", SAME_BUILD)
