"""What the runtime's messages mean for one program."""

import math
import re
from collections.abc import Iterator, Sequence

from fromnode_graphs.findings.calls import Call, Calls, Place, is_kernel
from fromnode_graphs.findings.runtime import MIXED_DIM_ORDER_ADVICE, missing_kernel_advice
from fromnode_graphs.findings.stages import merged
from fromnode_graphs.findings.text import counted, listed, value_text
from fromnode_graphs.read.log import ERROR_NAMES, Message
from fromnode_graphs.schema.answers import Finding, NodeRef
from fromnode_graphs.schema.graph import Graph, Node, Value
from fromnode_graphs.targets import DELEGATE, op_stem

# These say why, and the message that says where comes shortly after.
_INPUT_DTYPES = ("input_dtype", "input_dtype_in_python")
_CAUSES = ("check", "dim_orders", "unhandled_dtype", "resize", "node_refused", "tensor_refused")
# As in "indices_ptr[0] 50 >= weight.size(0) 8", which tells two programs with the same instructions apart.
_SIZE_SEEN = re.compile(r"\bweight\.size\((\d)\) (\d{1,18})\b")
_NEAR = 4000
_MOST_MESSAGES = 20
_XNNPACK_MOST_DIMS = 6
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
_CAST = "Cast that op's inputs to float32, and its result back."
_DYNAMIC = "Give it the shape that was exported, or export that size with a Dim whose max covers it."
SAME_BUILD = "Give the recording or .pte of the build that wrote this log."


def error_name(code: int) -> str:
    return f"{ERROR_NAMES.get(code, 'an unknown error')} ({code:#x})"


def _with_code(message: Message) -> str:
    return "" if message.code is None else f" with {error_name(message.code)}"


def _dtypes_named(text: str) -> str:
    return re.sub(r"\b[A-Z]\w+", lambda word: _DTYPES.get(word[0], word[0].lower()), text)


def _can_be(value: Value, message: Message) -> bool:
    """Whether a tensor agrees with what a message says that the runtime expected. A symbolic size can be any."""
    shape = value.shape or []
    if message.form in _INPUT_DTYPES:
        return (
            value.dtype == _dtypes_named(message.name) if message.name else value.dtype != _dtypes_named(message.rest)
        )
    if expected := re.search(r"Expected shape \((.*?)\)", message.rest):
        sizes = re.findall(r"\d+", expected[1])
        return len(sizes) == len(shape) and all(a == b or not b.isdecimal() for a, b in zip(sizes, shape, strict=True))
    capacity = re.search(r"capacity of (\d+) elements", message.rest)
    if capacity and all(size.isdecimal() and len(size) < 20 for size in shape):
        return math.prod(map(int, shape[:64])) == int(capacity[1])
    return True


def _agreeing(places: Sequence[Place], message: Message) -> list[Place]:
    found = (
        Place(graph, [node for node in nodes if any(_can_be(graph.values[it], message) for it in node.values)])
        for graph, nodes in places
    )
    return [place for place in found if place.nodes]


def _types(inputs: Sequence[Place]) -> str:
    return " or ".join(dict.fromkeys(value_text(graph.values[it]) for graph, nodes in inputs for it in nodes[0].values))


class _Explainer:
    def __init__(self, calls: Calls) -> None:
        self._calls, self._stages = calls, calls.stages

    def _finding(self, kind: str, text: str, advice: str | None, places: Sequence[Place]) -> Finding:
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
            lines=merged(line for graph, node in at for line in self._stages.lines(graph, node.id)),
            nodes=[NodeRef(stage=graph.stage, node=node.id) for graph, node in found],
            method=methods.pop() if len(methods) == 1 else None,
        )

    def _readers(self, graph: Graph, node: Node) -> list[Node]:
        """The first ops with a line that an input reaches, also inside a delegate."""
        passed_in = [it for it in graph.nodes if it.role == "input" and node.id in (it.bound or ())]
        reached, readers = [node, *passed_in], []
        for earlier in reached:
            for user in self._stages.users(graph, earlier.id):
                if op_stem(user.target) == "sym_size" or (passed_in and user.target == DELEGATE):
                    continue
                if self._stages.lines(graph, user.id):
                    readers.append(user)
                elif "/" in user.id and user not in reached:
                    reached.append(user)
        return readers or self._stages.users(graph, node.id)

    def _taken(self, graph: Graph, node: Node) -> list[int]:
        """The tensors that an op takes. Where they are not noted, one of several results cannot be told."""
        if node.operands is not None:
            return node.operands
        inputs = (self._stages.node(graph, name) for name in node.inputs)
        return [it.values[0] for it in inputs if len(it.values) == 1 and graph.values[it.values[0]].shape is not None]

    def _signature(self, places: Sequence[Place]) -> str:
        match places:
            case [(graph, [node])]:
                before, after = (
                    [value_text(graph.values[it]) for it in side] for side in (self._taken(graph, node), node.values)
                )
                return f" It takes {listed(before) or 'no tensor'}, and gives {listed(after) or 'nothing'}."
        return f" It is one of {counted(sum(len(nodes) for _, nodes in places), 'candidate')}." if places else ""

    def _other_build(self, logged: str, here: str) -> Finding:
        return self._finding(
            "other_build", f"This log is from another build: it has {logged}, but {here}.", SAME_BUILD, []
        )

    def _mismatch(self, logged: str, number: int, found: Sequence[Call]) -> Finding:
        names = [
            f"a call of {it.backend}" if it.backend else listed([op.target for op in it.place.nodes]) for it in found
        ]
        here = f"here that is {' or '.join(dict.fromkeys(names))}" if found else "this program has no such instruction"
        return self._other_build(f"{logged} at instruction {number}", here)

    def _why_unnumbered(self) -> str:
        if self._calls.is_bare:
            return "Without its .pte, a .pt2 has no instruction numbers"
        if self._calls.knows_instructions:
            return "An ETRecord does not note every instruction"
        return "These files end before to_executorch(), which numbers the instructions"

    def _cause(self, causes: Sequence[Message], kind: str) -> tuple[str, str, str | None]:
        """The kind of fault, the rest of the sentence, and the advice."""
        by_form = {message.form: message for message in reversed(causes)}
        if "dim_orders" in by_form:
            return "mixed_dim_order", ": its tensors have different dim orders", MIXED_DIM_ORDER_ADVICE
        if dtype := by_form.get("unhandled_dtype"):
            return "unhandled_dtype", f": its kernel does not handle {_dtypes_named(dtype.name)}", _CAST
        if resize := by_form.get("resize"):
            return kind, f": it would have to resize a {resize.rest.rstrip('. ')}", _DYNAMIC
        if check := by_form.get("check"):
            advice = "Compare the values and sizes that reach this op on the device with those in eager mode."
            return kind, f": the check {check.rest.rstrip(':. ')}".replace("): ", ") found that ", 1), advice
        return kind, "", "The lines of the log just before this one say why; paste those too."

    def _may_have(self, place: Place, dim: int, size: int) -> bool:
        graph, nodes = place
        values = [graph.values[index] for node in nodes for index in (*self._taken(graph, node), *node.values)]
        sizes = [(it, it.shape[dim]) for it in values if it.shape and dim < len(it.shape)]
        return any(value.bounded or its == str(size) or not its.isdecimal() for value, its in sizes)

    def kernel_failed(self, message: Message, causes: Sequence[Message]) -> Finding:
        assert message.number is not None
        found = self._calls.numbered(message.number)
        places = [
            Place(it.place.graph, [op for op in it.place.nodes if is_kernel(op, message.op)])
            for it in found
            if not it.backend
        ]
        places, doubt = [place for place in places if place.nodes], ""
        if not places and (found or (self._calls.knows_instructions and self._calls.knows_all_instructions)):
            return self._mismatch(message.op, message.number, found)
        if not places:
            doubt = f" {self._why_unnumbered()}, so this one is known only by its op."
            if not (places := self._calls.of_kernel(message.op)):
                return self._other_build(message.op, "this program never calls it")
        for dim, size in (
            it for cause in causes[-1:] if cause.form == "check" for it in _SIZE_SEEN.findall(cause.rest)
        ):
            if not (fitting := [it for it in places if self._may_have(it, int(dim), int(size))]):
                logged = f"a weight whose dimension {dim} is {size} long at instruction {message.number}"
                return self._other_build(logged, f"here no tensor of {message.op} has that")
            places = fitting
        kind, why, advice = self._cause(causes, "kernel_failed")
        text = f"Instruction {message.number}, {message.op}, failed{_with_code(message)}{why}.{doubt}"
        return self._finding(kind, text + self._signature(places), advice, places)

    def delegate_failed(self, message: Message, causes: Sequence[Message]) -> Finding:
        assert message.number is not None
        found = self._calls.numbered(message.number)
        text = f"Instruction {message.number}, a delegate call, failed{_with_code(message)}"
        if not found and not (self._calls.knows_instructions and self._calls.knows_all_instructions):
            return self._finding("delegate_failed", f"{text}. {self._why_unnumbered()}.", SAME_BUILD, [])
        if not (calls := [call for call in found if call.backend]):
            return self._mismatch("a delegate call", message.number, found)
        _, why, advice = self._cause(causes, "")
        places = [call.place for call in calls]
        ops = counted(sum(len(self._calls.inside(call)) for call in calls), "op")
        text = f"{text}{why}. The fault is in one of its {ops} for {calls[0].backend}.{self._signature(places)}"
        advice = (
            advice if why else "Check that the inputs' sizes agree with each other, and are within the exported bounds."
        )
        return self._finding("delegate_failed", text, advice, places)

    def missing_operator(self, message: Message, _causes: Sequence[Message]) -> Finding:
        if not (places := self._calls.of_kernel(message.op)):
            return self._other_build(message.op, "this program never calls it")
        # The number counts a method's operators, which tells its methods apart.
        counting = [
            it
            for it in places
            if it.graph.program and message.op in it.graph.program.operators[message.number or 0 :][:1]
        ]
        places = counting if message.number is not None and counting else places
        text = f"The runtime has no kernel {message.op}, so the method does not load.{self._signature(places)}"
        return self._finding("missing_kernel", text, missing_kernel_advice(message.op), places)

    def _calls_of(self, backend: str) -> list[Call] | Finding:
        calls = self._calls.of_backend(backend)
        return (
            calls
            if calls or not self._calls.knows_instructions
            else self._other_build(backend, "this program never calls it")
        )

    def missing_backend(self, message: Message, _causes: Sequence[Message]) -> Finding:
        if isinstance(calls := self._calls_of(message.name), Finding):
            return calls
        partitions = counted(len(calls), "partition") if calls else "partitions"
        text = f"The app does not link {message.name}, which runs {partitions} of this program."
        advice = "Link that backend's library as a whole archive, or lower without its partitioner."
        return self._finding("missing_backend", text, advice, [call.place for call in calls])

    def _with_too_many_dims(self, calls: Sequence[Call]) -> list[Place]:
        def has_too_many(graph: Graph, op: Node) -> bool:
            values = (graph.values[index] for index in (*self._taken(graph, op), *op.values))
            return any(len(value.shape or ()) > _XNNPACK_MOST_DIMS for value in values)

        places = (
            Place(it.place.graph, [op for op in self._calls.inside(it) if has_too_many(it.place.graph, op)])
            for it in calls
        )
        return [place for place in places if place.nodes]

    def backend_init(self, message: Message, causes: Sequence[Message]) -> Finding:
        if isinstance(calls := self._calls_of(message.name), Finding):
            return calls
        text = f"{message.name} could not set up a partition{_with_code(message)}"
        for refused in (cause for cause in causes if cause.form == "node_refused"):
            # That number is the node's debug handle.
            inside = (
                Place(it.place.graph, [op for op in self._calls.inside(it) if op.debug_handle == refused.number])
                for it in calls
            )
            places = [place for place in inside if place.nodes]
            if calls and not places and refused.number != 65535:
                return self._other_build(f"a node with the handle {refused.number}", "no partition here has one")
            text = f"{text}: it refused a {refused.name} node ({refused.rest}).{self._signature(places)}"
            advice = "Change that op's arguments, or keep it out of the partition."
            return self._finding("delegate_init", text, advice, places or [call.place for call in calls])
        if any(cause.form == "tensor_refused" for cause in causes) and (places := self._with_too_many_dims(calls)):
            text = f"{text}: it refused a tensor, and takes none of more than {_XNNPACK_MOST_DIMS} dimensions."
            advice = "Reshape to fewer dimensions around that op."
            return self._finding("delegate_init", text + self._signature(places), advice, places)
        advice = "Build the app from the ExecuTorch that wrote the .pte, and paste the lines before this one too."
        return self._finding(
            "delegate_init", f"{text}, and the log does not say which.", advice, [it.place for it in calls]
        )

    def bad_input(self, message: Message, causes: Sequence[Message]) -> Finding:
        if not (inputs := self._calls.inputs(message.number)):
            return self._other_build(f"an input {message.number}", "no method here has that many")
        resizes = [cause for cause in causes if cause.form == "resize" and message.form not in _INPUT_DTYPES]
        if not (places := _agreeing(inputs, resizes[-1] if resizes else message)):
            logged = f"an input {message.number} of another {'shape' if resizes else 'dtype'}"
            return self._other_build(logged, f"here that is {_types(inputs) or 'no tensor'}")
        text = f"Input {message.number} has to be {_types(places)}"
        if message.form in _INPUT_DTYPES:
            given = _dtypes_named(message.rest)
            return self._finding(
                "input_dtype", f"{text}, but the app passed {given}.", "Convert it in the app.", places
            )
        received = next(filter(None, (re.search(r"received (\(.*?\))", cause.rest) for cause in causes)), None)
        return self._finding(
            "input_size",
            f"{text}, but the app passed {received[1] if received else 'another shape'}.",
            _DYNAMIC,
            places,
        )

    def cause_alone(self, message: Message) -> Finding | None:
        """With no message that says where, every op that it can be about."""
        if message.form in ("node_refused", "tensor_refused"):
            return self.backend_init(Message(message.at, "backend_init", name="XnnpackBackend"), [message])
        kind, why, advice = self._cause([message], "input_size")
        if message.form == "dim_orders":
            mixed = {graph.stage: graph.program.mixed_dim_orders for graph, _ in self._calls.ops() if graph.program}
            places = [
                Place(graph, [it for it in ops if it.id in (mixed.get(graph.stage) or ())])
                for graph, ops in self._calls.ops()
            ]
        elif message.form == "unhandled_dtype":
            dtype, stem = _dtypes_named(message.name), op_stem("::" + message.rest.rpartition(":")[2])
            places = [
                Place(graph, [it for it in ops if op_stem(it.target) == stem and dtype in self._dtypes(graph, it)])
                for graph, ops in self._calls.ops()
            ]
        elif message.form == "resize":
            places = _agreeing(self._calls.inputs(), message)
        else:
            return None
        places = [place for place in places if place.nodes]
        subject = "An input or a result does not fit" if message.form == "resize" else "A kernel failed"
        return self._finding(
            kind, f"{subject}{why}.{'' if message.form == 'resize' else self._signature(places)}", advice, places
        )

    def _dtypes(self, graph: Graph, node: Node) -> set[str]:
        return {graph.values[index].dtype for index in (*self._taken(graph, node), *node.values)}


def _with_causes(messages: Sequence[Message]) -> Iterator[tuple[Message | None, list[Message]]]:
    causes: list[Message] = []
    for message in messages:
        if causes and message.at - causes[-1].at > _NEAR:
            yield None, causes
            causes = []
        if message.form in _CAUSES:
            causes.append(message)
        elif message.form not in ("error_code", "method"):
            yield message, causes
            causes = []
    yield None, causes


def runtime_findings(calls: Calls, messages: Sequence[Message]) -> list[Finding]:
    explainer = _Explainer(calls)
    explain = {
        "kernel_failed": explainer.kernel_failed,
        "delegate_failed": explainer.delegate_failed,
        "missing_operator": explainer.missing_operator,
        "kernel_not_found": explainer.missing_operator,
        "missing_backend": explainer.missing_backend,
        "backend_init": explainer.backend_init,
        **dict.fromkeys(("input_size", "input_size_of_old", *_INPUT_DTYPES), explainer.bad_input),
    }
    numbered = {message.op for message in messages if message.form == "missing_operator"}
    distinct: dict[object, tuple[Message, list[Message]]] = {}
    said: set[Message] = set()
    for message, causes in _with_causes(messages):
        for each in [message] if message else [cause for cause in causes if cause.form != "check"]:
            if each.form != "kernel_not_found" or each.op not in numbered:
                # One instruction can fail for two causes, and two programs can fail at the same one.
                why = [(it.form, re.sub(r"\d+", "", it.rest), *_SIZE_SEEN.findall(it.rest)) for it in causes[-1:]]
                if why or each._replace(at=0) not in said:
                    distinct.setdefault((each._replace(at=0), *why * bool(message)), (each, causes))
                said.add(each._replace(at=0))
    findings = (
        explain[message.form](message, causes) if message.form in explain else explainer.cause_alone(message)
        for message, causes in list(distinct.values())[-_MOST_MESSAGES:]
    )
    return list(filter(None, findings))
