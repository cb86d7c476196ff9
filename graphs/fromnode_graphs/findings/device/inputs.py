"""Messages about what an app passes to a method."""

import math
import re
from collections.abc import Callable, Sequence

from fromnode_graphs.findings.device.answers import DYNAMIC, Answers, dtypes_named, nonempty
from fromnode_graphs.findings.device.calls import Place
from fromnode_graphs.findings.text import counted, value_text
from fromnode_graphs.read.logs.log import Message
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.graph import Graph, Node, Value

_MOST_NAMED = 12
_IN_ORDER = "Pass them as one flat list, in that order."


def _elements(value: Value) -> int | None:
    shape = value.shape or []
    return math.prod(map(int, shape[:64])) if all(size.isdecimal() and len(size) < 20 for size in shape) else None


def _can_be(value: Value, message: Message) -> bool:
    """Whether a tensor agrees with what a message says that the runtime expected. A symbolic size can be any."""
    shape = value.shape or []
    if message.form == "input_dtype":
        return value.dtype == dtypes_named(message.name) if message.name else value.dtype != dtypes_named(message.rest)
    if message.form == "rank":
        return value.shape is not None and len(shape) == message.number
    if expected := re.search(r"Expected shape \((.*?)\)", message.rest):
        sizes = re.findall(r"\d+", expected[1])
        return len(sizes) == len(shape) and all(a == b or not b.isdecimal() for a, b in zip(sizes, shape, strict=True))
    capacity = re.search(r"capacity of (\d{1,19}) elements", message.rest)
    return not capacity or _elements(value) in (None, int(capacity[1]))


def _agreeing(places: Sequence[Place], message: Message) -> list[Place]:
    return nonempty(
        [
            Place(graph, [node for node in nodes if any(_can_be(graph.values[it], message) for it in node.values)])
            for graph, nodes in places
        ]
    )


def _types(inputs: Sequence[Place]) -> str:
    values = (graph.values[it] for graph, nodes in inputs for node in nodes for it in node.values)
    return " or ".join(dict.fromkeys(map(value_text, values)))


class Inputs(Answers):
    def _name(self, graph: Graph, node: Node) -> str:
        """What the model's own code calls it, if the files say."""
        first, origins = self.stages.whole().first_origins(self.stages.graphs[graph.stage], node.id)
        return origins[0].name if len(origins) == 1 and not first.program else ""

    def _subject(self, number: int | None, places: Sequence[Place]) -> str:
        names = {self._name(graph, node) for graph, nodes in places for node in nodes}
        name = names.pop() if len(names) == 1 else ""
        if number is None:
            return f"The input {name}" if name else "An input"
        return f"Input {number}, {name}," if name else f"Input {number}"

    def described(self, methods: Sequence[Place]) -> str:
        """Each method with all that it takes."""
        sentences = []
        for graph, nodes in methods:
            inputs = [
                f"{self._name(graph, node) or number} ({_types([Place(graph, [node])]) or 'None'})"
                for number, node in enumerate(nodes[:_MOST_NAMED])
            ] + [f"{len(nodes) - _MOST_NAMED} more"] * (len(nodes) > _MOST_NAMED)
            sentences.append(
                f"{graph.method or 'The method'} takes {counted(len(nodes), 'input')}: {', '.join(inputs)}."
            )
        return " ".join(sentences)

    def _of(self, message: Message, answer: Callable[[list[Place]], Finding]) -> Finding:
        inputs = self.calls.inputs(message.number)
        return answer(inputs) if inputs else self.other_build(f"an input {message.number}", "no method has that many")

    def wrong_tensor(self, message: Message, causes: Sequence[Message]) -> Finding:
        def answer(inputs: list[Place]) -> Finding:
            resizes = [it for it in causes if it.form in ("resize", "rank") and message.form == "input_size"]
            if not (places := _agreeing(inputs, resizes[-1] if resizes else message)):
                logged = f"an input {message.number} of another {'shape' if resizes else 'dtype'}"
                return self.other_build(logged, f"here that is {_types(inputs) or 'no tensor'}")
            return self._misfit(self._subject(message.number, places), places, resizes[-1] if resizes else message)

        return self._of(message, answer)

    def _misfit(self, subject: str, places: Sequence[Place], message: Message) -> Finding:
        text = f"{subject} has to be {_types(places)}, but the app passed"
        if message.form == "input_dtype":
            return self.finding(
                "input_dtype", f"{text} {dtypes_named(message.rest)}.", "Convert it in the app.", places
            )
        if message.form == "rank":
            text = f"{text} a tensor of {counted(message.second or 0, 'dimension')}; its rank is {message.number}."
            advice = "Add or drop dimensions in the app, such as the batch's. No Dim can change an input's rank."
            return self.finding("input_rank", text, advice, places)
        received = re.search(r"received (\(.*?\))|elements to (\d+ elements)", message.rest)
        given = (received[1] or received[2]) if received else "another shape"
        return self.finding("input_size", f"{text} {given}.", DYNAMIC, places)

    def resize_alone(self, message: Message, _causes: Sequence[Message]) -> Finding:
        if places := _agreeing(self.calls.inputs(), message):
            finding = self._misfit(self._subject(None, places), places, message)
            finding.text += " The log does not name the tensor, so it may instead be a result that has that shape."
            return finding
        text = "A result does not fit the shape that was planned for it, and no input has that shape."
        return self.finding("input_size", text, "Paste the lines after this one too; they name the instruction.")

    def wrong_count(self, message: Message, _causes: Sequence[Message]) -> Finding:
        methods = self.calls.inputs()
        if not (places := [it for it in methods if len(it.nodes) == message.number]) and (message.number or methods):
            here = " or ".join(dict.fromkeys(str(len(it.nodes)) for it in methods)) or "none"
            return self.other_build(f"a method of {counted(message.number or 0, 'input')}", f"here it takes {here}")
        text = f"The app passed the wrong number of inputs. {self.described(places) or 'The method takes none.'}"
        return self.finding("input_count", text, _IN_ORDER, places)

    def unset(self, message: Message, _causes: Sequence[Message]) -> Finding:
        def answer(places: list[Place]) -> Finding:
            whole = [it for it in self.calls.inputs() if any(it.graph is place.graph for place in places)]
            text = f"{self._subject(message.number, places)} was not set. {self.described(whole)}"
            return self.finding("input_count", text, _IN_ORDER, places)

        return self._of(message, answer)

    def wrong_otherwise(self, message: Message, _causes: Sequence[Message]) -> Finding:
        def answer(places: list[Place]) -> Finding:
            kind, rest, advice = {
                "input_kind": (
                    "input_dtype",
                    f"has to be {_types(places) or 'None'}, but the app passed a {message.rest}",
                    "Convert it in the app. A Python number of the example is a number here too, and no tensor.",
                ),
                "input_value": (
                    "input_value",
                    "is not a tensor, so the value of the example is built into the program",
                    "Pass that same value, or make it a tensor and export again.",
                ),
                "input_data": (
                    "input_size",
                    f"has to be {_types(places)}, and the app's tensor has no data or the wrong amount",
                    "Keep its buffer alive until the method has run, and give it that shape.",
                ),
                "input_layout": (
                    "input_layout",
                    "is neither contiguous nor channels-last",
                    "Call .contiguous() on it.",
                ),
            }[message.form]
            return self.finding(kind, f"{self._subject(message.number, places)} {rest}.", advice, places)

        return self._of(message, answer)

    def not_made(self, message: Message, _causes: Sequence[Message]) -> Finding:
        """The wrapper refused a value before the method saw it."""
        methods = self.calls.inputs()
        if message.form == "input_type_in_app":
            text = f"The app passed a value of a type that its wrapper cannot hand over. {self.described(methods)}"
            return self.finding("input_dtype", text, _IN_ORDER, methods)
        text = f"The app gave a tensor a shape of {message.number:,} elements, and a buffer of {message.second:,}."
        advice = "Fill the buffer with exactly the elements of the shape."
        return self.finding("input_size", f"{text} {self.described(methods)}", advice, methods)
