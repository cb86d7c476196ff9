"""Proves, instruction by instruction, that a .pte is the program which a recording or a lowering describes."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from fromnode_graphs.builder import split_id
from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.read.shipped.files import Shipped
from fromnode_graphs.read.shipped.pte import Method
from fromnode_graphs.schema import Bundle, Graph, Node
from fromnode_graphs.targets import DELEGATE


def _typed(graph: Graph, indexes: list[int]) -> list[str]:
    values = (graph.values[index] for index in indexes)
    return [it.dtype + ("" if it.shape is None else f"[{', '.join(it.shape)}]") for it in values]


def describe_instruction(graph: Graph, node: Node) -> str:
    results = ", ".join(_typed(graph, node.values))
    return f"{node.target}({', '.join(text for _, text in node.args)}){results and ' -> '}{results}"


def _steps(graph: Graph, *, with_blobs: bool) -> Iterator[tuple[str, str]]:
    for node in graph.nodes:
        if node.op == "output" and "/" not in node.id:
            yield "its outputs", describe_instruction(graph, node)
            # What follows are weights that no instruction names.
            return
        if node.instruction is not None:
            text = describe_instruction(graph, node).replace(DELEGATE, "a delegate call")
            yield f"instruction {node.instruction}", text
        elif "/" not in node.id and node.op == "placeholder":
            yield f"the tensor {node.id}", ", ".join(_typed(graph, node.values))
        elif with_blobs and node.op == "call_function":
            number = split_id(node.id)[0].rstrip("/").rpartition("_")[2]
            yield f"instruction {number}", f"{describe_instruction(graph, node)} with the handle {node.debug_handle}"


def first_difference(shipped: Graph, other: Graph, other_name: str, *, with_blobs: bool = True) -> str | None:
    """Where the two part, as a part of a sentence. Values of weights play no part."""
    steps = (_steps(graph, with_blobs=with_blobs) for graph in (shipped, other))
    unequal = [(ours, theirs) for ours, theirs in zip_longest(*steps, fillvalue=("", "nothing more")) if ours != theirs]
    if not unequal:
        return None
    # One more tensor anywhere renumbers the others, which says nothing of what differs.
    telling = (pair for pair in unequal if len({re.sub(r"value_\d+", "", " ".join(step)) for step in pair}) > 1)
    (here, ours), (there, theirs) = next(telling, unequal[0])
    parting = next((at for at, (a, b) in enumerate(zip_longest(ours, theirs)) if a != b), 0)
    start = max(0, parting - 150)
    ours, theirs = ("…" * bool(start) + text[start : start + 200] for text in (ours, theirs))
    method = f"In the method {quoted(shipped.method or '')}"
    if here and there and here != there:
        return f"{method} they part where the .pte has {here}, {ours}, and {other_name} has {there}, {theirs}"
    return f"{method} they part at {here or there}: the .pte has {ours}, and {other_name} has {theirs}"


def not_a_pair(source: str, where: str, advice: str = "give the two files of one run") -> BadInputError:
    # A damaged file can name a kernel anything.
    where = "".join(letter if letter.isprintable() else " " for letter in where)
    return BadInputError(f"This .pte was not made from {source}. {where}; {advice}, or open each on its own.")


def _recorded_twin(files: Shipped, method: Method, recorded: list[Graph]) -> tuple[Graph, Graph]:
    """The method as a graph, and the stage that equals it."""
    differences = []
    for graph in recorded:
        if (graph.method or "forward") == method.name:
            counts = {it.instruction: len(it.values) for it in graph.nodes if it.instruction is not None}
            shipped = files.stage(method, graph.stage, counts)
            differences.append(first_difference(shipped, graph, "the recording"))
            if differences[-1] is None:
                return shipped, graph
    lacking = f"That lacks the method {quoted(method.name)}"
    raise not_a_pair("this recording", next(filter(None, differences), lacking))


def join_recording(recording: Bundle, files: Shipped) -> Bundle:
    """The recording, with the file's own weights and sizes in place of those that it noted."""
    recorded = [graph for graph in recording.graphs if graph.program]
    if not recorded:
        raise BadInputError(
            "This recording ends before to_executorch, or is from an older fromnode, so nothing proves that the .pte "
            "came from it; record the whole script with `fromnode run`."
        )
    stages = {graph.stage: graph for graph in recording.graphs if not graph.program}
    for method in files.pte.methods:
        shipped, twin = _recorded_twin(files, method, recorded)
        assert shipped.program and twin.program
        ids = {node.id for node in twin.nodes}
        shipped.program.stored = [it for it in shipped.program.stored if it.node in ids]
        shipped.program.external_bytes = shipped.program.external_bytes or twin.program.external_bytes
        stages[twin.stage] = twin.model_copy(update={"program": shipped.program})
    graphs = [stages[graph.stage] for graph in recording.graphs if graph.stage in stages]
    return recording.model_copy(update={"graphs": graphs})
