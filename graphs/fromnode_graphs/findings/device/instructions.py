"""Messages about a kernel or a backend: the calls that they are about."""

import re
from collections.abc import Sequence

from fromnode_graphs.findings.device.answers import DYNAMIC, SAME_BUILD, Answers, dtypes_named, nonempty, with_code
from fromnode_graphs.findings.device.calls import Call, Place, is_kernel
from fromnode_graphs.findings.dim_orders import dim_order_advice
from fromnode_graphs.findings.libraries import BACKENDS, missing_kernel_advice
from fromnode_graphs.findings.linking import missing_backend_advice, release_behind
from fromnode_graphs.findings.text import counted, listed
from fromnode_graphs.read.logs.log import Message
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import op_stem

# As in "indices_ptr[0] 50 >= weight.size(0) 8", which tells two programs with the same instructions apart.
SIZE_SEEN = re.compile(r"\bweight\.size\((\d)\) (\d{1,18})\b")
_XNNPACK = "XnnpackBackend"
_XNNPACK_MOST_DIMS = 6
_CAST = "Cast that op's inputs to float32, and its result back."
_FEWER_DIMS = "Reshape to fewer dimensions around that op."
_AGREE = "Check that the inputs' sizes agree with each other, and are within the exported bounds."
_COMPARE = "Compare the values and sizes that reach this op on the device with those in eager mode."
_SETUP_ADVICE = {
    "unsupported hardware": "This CPU lacks the instructions for one of its dtypes, such as float16; use float32.",
    "out of memory": "XNNPACK packs a copy of each weight as it loads; quantize the model, or free memory first.",
}


class Instructions(Answers):
    def _mismatch(self, logged: str, number: int, found: Sequence[Call]) -> Finding:
        names = [
            f"a call of {it.backend}" if it.backend else listed([op.target for op in it.place.nodes]) for it in found
        ]
        here = f"here that is {' or '.join(dict.fromkeys(names))}" if found else "this program has no such instruction"
        return self.other_build(f"{logged} at instruction {number}", here)

    def _why_unnumbered(self) -> str:
        if self.calls.is_bare:
            return "Without its .pte, a .pt2 has no instruction numbers"
        if self.calls.knows_instructions:
            return "An ETRecord does not note every instruction"
        return "These files end before to_executorch(), which numbers the instructions"

    def _cause(self, causes: Sequence[Message], kind: str, places: Sequence[Place]) -> tuple[str, str, str | None]:
        """The kind of fault, the rest of the sentence, and the advice."""
        by_form = {message.form: message for message in reversed(causes)}
        if order := by_form.get("dim_orders") or by_form.get("dim_order"):
            why = f"it takes only the {order.rest} dim order" if order.rest else "its tensors have different dim orders"
            return "mixed_dim_order", f": {why}", dim_order_advice(places[0].graph if places else None)
        if dtype := by_form.get("unhandled_dtype"):
            return "unhandled_dtype", f": its kernel does not handle {dtypes_named(dtype.name)}", _CAST
        if resize := by_form.get("resize"):
            return kind, f": it would have to resize a {resize.rest.rstrip('. ')}", DYNAMIC
        if rank := by_form.get("rank"):
            why = f": its result was planned with {counted(rank.number or 0, 'dimension')}, and has {rank.second}"
            return kind, why, "Reshape that op's inputs so that it drops or adds no dimension, as with keepdim=True."
        if "xnnpack_rank" in by_form:
            return kind, f": XNNPACK takes no tensor of more than {_XNNPACK_MOST_DIMS} dimensions", _FEWER_DIMS
        if "xnnpack_shapes" in by_form:
            return kind, ": XNNPACK could not fit its ops to the sizes that it was given", _AGREE
        if stopped := by_form.get("xnnpack_run"):
            return kind, f": XNNPACK stopped with {stopped.rest}", _AGREE
        if check := by_form.get("assertion") or by_form.get("check"):
            return kind, f": the check {check.rest.rstrip(':. ')}".replace("): ", ") found that ", 1), _COMPARE
        return kind, "", "The lines of the log just before this one say why; paste those too."

    def _may_have(self, place: Place, dim: int, size: int) -> bool:
        graph, nodes = place
        values = [graph.values[index] for node in nodes for index in (*self.taken(graph, node), *node.values)]
        sizes = [(it, it.shape[dim]) for it in values if it.shape and dim < len(it.shape)]
        return any(value.bounded or its == str(size) or not its.isdecimal() for value, its in sizes)

    def kernel_failed(self, message: Message, causes: Sequence[Message]) -> Finding:
        assert message.number is not None
        found = self.calls.numbered(message.number)
        places = [
            Place(it.place.graph, [op for op in it.place.nodes if is_kernel(op, message.op)])
            for it in found
            if not it.backend
        ]
        places, doubt = [place for place in places if place.nodes], ""
        if not places and (found or (self.calls.knows_instructions and self.calls.knows_all_instructions)):
            return self._mismatch(message.op, message.number, found)
        if not places:
            doubt = f" {self._why_unnumbered()}, so this one is known only by its op."
            if not (places := self.calls.of_kernel(message.op)):
                return self.other_build(message.op, "this program never calls it")
        for dim, size in (it for cause in causes[-1:] if cause.form == "check" for it in SIZE_SEEN.findall(cause.rest)):
            if not (fitting := [it for it in places if self._may_have(it, int(dim), int(size))]):
                logged = f"a weight whose dimension {dim} is {size} long at instruction {message.number}"
                return self.other_build(logged, f"here no tensor of {message.op} has that")
            places = fitting
        kind, why, advice = self._cause(causes, "kernel_failed", places)
        text = f"Instruction {message.number}, {message.op}, failed{with_code(message)}{why}.{doubt}"
        return self.finding(kind, text + self.signature(places), advice, places)

    def delegate_failed(self, message: Message, causes: Sequence[Message]) -> Finding:
        assert message.number is not None
        found = self.calls.numbered(message.number)
        text = f"Instruction {message.number}, a delegate call, failed{with_code(message)}"
        if not found and not (self.calls.knows_instructions and self.calls.knows_all_instructions):
            return self.finding("delegate_failed", f"{text}. {self._why_unnumbered()}.", SAME_BUILD, [])
        if not (calls := [call for call in found if call.backend]):
            return self._mismatch("a delegate call", message.number, found)
        places = [call.place for call in calls]
        _, why, advice = self._cause(causes, "", places)
        ops = counted(sum(len(self.calls.inside(call)) for call in calls), "op")
        text = f"{text}{why}. The fault is in one of its {ops} for {calls[0].backend}.{self.signature(places)}"
        return self.finding("delegate_failed", text, advice if why else _AGREE, places)

    def missing_operator(self, message: Message, _causes: Sequence[Message]) -> Finding:
        if not (places := self.calls.of_kernel(message.op)):
            return self.other_build(message.op, "this program never calls it")
        # The number counts a method's operators, which tells its methods apart.
        counting = [
            it
            for it in places
            if it.graph.program and message.op in it.graph.program.operators[message.number or 0 :][:1]
        ]
        places = counting if message.number is not None and counting else places
        text = f"The runtime has no kernel {message.op}, so the method does not load.{self.signature(places)}"
        advice = missing_kernel_advice(message.op, release_behind(self.stages, places[0].graph))
        return self.finding("missing_kernel", text, advice, places)

    def _calls_of(self, backend: str) -> list[Call] | Finding:
        calls = self.calls.of_backend(backend)
        return (
            calls
            if calls or not self.calls.knows_instructions
            else self.other_build(backend, "this program never calls it")
        )

    def missing_backend(self, message: Message, _causes: Sequence[Message]) -> Finding:
        if isinstance(calls := self._calls_of(message.name), Finding):
            return calls
        partitions = counted(len(calls), "partition") if calls else "partitions"
        text = f"The app does not link {message.name}, which runs {partitions} of this program."
        return self.finding(
            "missing_backend", text, missing_backend_advice(message.name), [call.place for call in calls]
        )

    def _with_too_many_dims(self, calls: Sequence[Call]) -> list[Place]:
        def has_too_many(graph: Graph, op: Node) -> bool:
            values = (graph.values[index] for index in (*self.taken(graph, op), *op.values))
            return any(len(value.shape or ()) > _XNNPACK_MOST_DIMS for value in values)

        places = (
            Place(it.place.graph, [op for op in self.calls.inside(it) if has_too_many(it.place.graph, op)])
            for it in calls
        )
        return [place for place in places if place.nodes]

    def backend_init(self, message: Message, causes: Sequence[Message]) -> Finding:
        if isinstance(calls := self._calls_of(message.name), Finding):
            return calls
        text = f"{message.name} could not set up a partition{with_code(message)}"
        for refused in (cause for cause in causes if cause.form == "node_refused"):
            # That number is the node's debug handle.
            inside = (
                Place(it.place.graph, [op for op in self.calls.inside(it) if op.debug_handle == refused.number])
                for it in calls
            )
            places = [place for place in inside if place.nodes]
            if calls and not places and refused.number != 65535:
                return self.other_build(f"a node with the handle {refused.number}", "no partition here has one")
            text = f"{text}: it refused a {refused.name} node ({refused.rest}).{self.signature(places)}"
            advice = "Change that op's arguments, or keep it out of the partition."
            return self.finding("delegate_init", text, advice, places or [call.place for call in calls])
        if any(cause.form == "tensor_refused" for cause in causes) and (places := self._with_too_many_dims(calls)):
            text = f"{text}: it refused a tensor, and takes none of more than {_XNNPACK_MOST_DIMS} dimensions."
            return self.finding("delegate_init", text + self.signature(places), _FEWER_DIMS, places)
        for setup in (cause for cause in causes[::-1] if cause.form in ("xnnpack_setup", "tensor_refused")):
            reason = setup.rest.removeprefix("xnn_status_").replace("_", " ")
            advice = _SETUP_ADVICE.get(reason, "Lower again with XnnpackPartitioner(per_op_mode=True), to see the op.")
            text = f"{text}, for this reason: {reason}.{self.signature([it.place for it in calls])}"
            return self.finding("delegate_init", text, advice, [it.place for it in calls])
        advice = "Build the app from the ExecuTorch that wrote the .pte, and paste the lines before this one too."
        return self.finding(
            "delegate_init", f"{text}, and the log does not say which.", advice, [it.place for it in calls]
        )

    def backend_unavailable(self, message: Message, _causes: Sequence[Message]) -> Finding:
        if isinstance(calls := self._calls_of(message.name), Finding):
            return calls
        title = BACKENDS[message.name].title if message.name in BACKENDS else "that backend"
        text = f"The app links {message.name}, but this device or system cannot run it."
        advice = f"Use a device that {title} supports, or ship a second .pte that is lowered without it."
        return self.finding("backend_unavailable", text, advice, [call.place for call in calls])

    def qnn_refused(self, message: Message, _causes: Sequence[Message]) -> Finding:
        """It names the op as the graph that was partitioned does. A refused op stays in that graph's top level."""
        name, graphs = message.name, list(self.stages.whole().graphs.values())
        lines = [self.stages.with_ancestors(self.stages.graphs[end.stage]) for end, _ in self.calls.ops()]
        partitioned = [next((it for it in line[::-1] if it.delegation), None) for line in lines]
        seen = [] if self.calls.is_bare else [*filter(None, partitioned), *(it for it in graphs if it.failure)]
        places = nonempty([Place(graph, [it for it in graph.nodes if it.id == name]) for graph in seen])
        doubt = "" if places else " These files do not hold the graph that it saw, so the op is known only by its kind."
        kind = re.sub(r"_\d+$", "", name).lower()
        for graph in (it for line in lines for it in line if not it.program):
            alike = [it for it in graph.nodes if re.sub(r"[._]+", "_", it.target).lower() == kind]
            places = places or nonempty([Place(graph, alike)])
        if not places:
            return self.other_build(f"the op {name}", "no graph here has one of that kind")
        text = f"Qualcomm's backend refused {name}, which then stays outside it.{doubt}{self.signature(places)}"
        advice = "The lines just before say which limit it broke. Change that op's dtype, rank or quantization to fit."
        return self.finding("op_refused", text, advice, places)

    def cause_alone(self, message: Message, _causes: Sequence[Message]) -> Finding:
        """With no message that says where, every op that it can be about."""
        if message.form in ("node_refused", "tensor_refused", "xnnpack_setup"):
            return self.backend_init(Message(message.at, "backend_init", name=_XNNPACK), [message])
        in_xnnpack = message.form.startswith("xnnpack")
        if in_xnnpack and isinstance(calls := self._calls_of(_XNNPACK), Finding):
            return calls
        places = [it.place for it in self.calls.of_backend(_XNNPACK)] if in_xnnpack else self._fitting(message)
        kind, why, advice = self._cause([message], "delegate_failed" if in_xnnpack else "kernel_failed", places)
        subject = "A partition failed" if in_xnnpack else "A kernel failed"
        subject = "The runtime ended the process" if message.form == "assertion" else subject
        return self.finding(kind, f"{subject}{why}.{self.signature(places)}", advice, places)

    def _fitting(self, message: Message) -> list[Place]:
        def fits(graph: Graph, op: Node) -> bool:
            if message.form == "unhandled_dtype":
                dtypes = {graph.values[index].dtype for index in (*self.taken(graph, op), *op.values)}
                stem = op_stem("::" + message.rest.rpartition(":")[2])
                return op_stem(op.target) == stem and dtypes_named(message.name) in dtypes
            if message.form in ("check", "assertion"):
                # Its name is that of the kernel's file.
                return bool(message.name) and op_stem(op.target) == op_stem(f"::{message.name}")
            return bool(graph.program) and op.id in ((graph.program and graph.program.mixed_dim_orders) or ())

        return nonempty([Place(graph, [it for it in ops if fits(graph, it)]) for graph, ops in self.calls.ops()])
