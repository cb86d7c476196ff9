"""Proves that a .pte is the program which a recording or a lowering describes: by its digest, or else step by step."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from fromnode_graphs.builder import split_id
from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.programs import by_file
from fromnode_graphs.read.pte.emission import body_prefix, nodes_by_body
from fromnode_graphs.read.pte.files import Shipped
from fromnode_graphs.read.pte.methods import Method
from fromnode_graphs.read.pte.parameters import first_origins_in, unequal_blob, unequal_scalar
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.targets import DELEGATE

_RECORDING = "the recording"


def _typed(graph: Graph, indexes: list[int]) -> list[str]:
    values = (graph.values[index] for index in indexes)
    return [it.dtype + ("" if it.shape is None else f"[{', '.join(it.shape)}]") for it in values]


def describe_instruction(graph: Graph, node: Node) -> str:
    results = ", ".join(_typed(graph, node.values))
    # The parameters of a blob's node are compared with its op's, which every kind of file holds.
    args = [text for name, text in node.args if not name or "/" not in node.id]
    return f"{node.target}({', '.join(args)}){results and ' -> '}{results}"


def _number_of(node: Node) -> str:
    """That of its instruction, also for a node inside a blob."""
    return split_id(node.id)[0].rstrip("/").rpartition("_")[2] or node.id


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
            text = f"{describe_instruction(graph, node)} with the handle {node.debug_handle}"
            yield f"instruction {_number_of(node)}", text


def first_difference(shipped: Graph, other: Graph, other_name: str, *, with_blobs: bool = True) -> str | None:
    """Where the two part, as a part of a sentence. Values of weights play no part."""
    steps = (_steps(graph, with_blobs=with_blobs) for graph in (shipped, other))
    unequal = [(ours, theirs) for ours, theirs in zip_longest(*steps, fillvalue=("", "nothing more")) if ours != theirs]
    if not unequal:
        return None
    # One more tensor anywhere renumbers the others, which says nothing of what differs.
    telling = (pair for pair in unequal if len({re.sub(r"value_\d+", "", " ".join(step)) for step in pair}) > 1)
    (here, ours), (there, theirs) = next(telling, unequal[0])
    first = next((at for at, (a, b) in enumerate(zip_longest(ours, theirs)) if a != b), 0)
    start = max(0, first - 150)
    ours, theirs = ("…" * bool(start) + text[start : start + 200] for text in (ours, theirs))
    method = f"In the method {quoted(shipped.method or '')}"
    if here and there and here != there:
        return f"{method} they part where the .pte has {here}, {ours}, and {other_name} has {there}, {theirs}"
    return f"{method} they part at {here or there}: the .pte has {ours}, and {other_name} has {theirs}"


def parting(program: Graph, at: Node, ours: str, other_name: str, theirs: str) -> str:
    where = f"In the method {quoted(program.method or '')} they part at instruction {_number_of(at)}"
    return f"{where}: the .pte has {ours[:200]}, and {other_name} has {theirs[:200]}"


def other_parameters(program: Graph, final: Graph, other_name: str) -> str | None:
    """Where a blob's nodes and their ops part. `program` is linked to `final`, which it was emitted from."""
    (nodes, blobs), (before, partitions) = (
        ({node.id: node for node in graph.nodes}, nodes_by_body(graph)) for graph in (program, final)
    )
    for link in program.links:
        call, origin = nodes[link.node], before[link.origin]
        if call.target == origin.target == DELEGATE:
            ops = [it for it in partitions[body_prefix(origin, before)] if it.op == "call_function"]
            if found := unequal_blob(program, blobs[body_prefix(call, nodes)], final, ops):
                return parting(program, call, found[0], other_name, found[1])
    return None


def other_scalar(
    files: Shipped, program: Graph, first_origins: Callable[[str], Iterable[tuple[str, str | None]]], other_name: str
) -> str | None:
    found = unequal_scalar(files, program, first_origins)
    return found and parting(program, found[0], found[1], other_name, found[2])


def not_a_pair(source: str, where: str, advice: str = "give the two files of one run") -> BadInputError:
    # A damaged file can name a kernel anything.
    where = "".join(letter if letter.isprintable() else " " for letter in where)
    return BadInputError(f"This .pte was not made from {source}. {where}; {advice}, or open each on its own.")


def _twin(files: Shipped, method: Method, recorded: Graph, stages: dict[str, Graph]) -> Graph | str:
    """The recorded stage with what the file itself says of its weights and sizes, or else where the two part."""
    counts = {it.instruction: len(it.values) for it in recorded.nodes if it.instruction is not None}
    shipped = files.stage(method, recorded.stage, counts)
    assert shipped.program and recorded.program
    where = first_difference(shipped, recorded, _RECORDING)
    if not where and recorded.program.digest != shipped.program.digest:
        ids, line = {node.id for node in shipped.nodes}, [shipped]
        shipped.links, shipped.parent = [link for link in recorded.links if link.node in ids], recorded.parent
        while parent := stages.get(line[-1].parent or ""):
            line.append(parent)
        if line[1:]:
            where = other_parameters(shipped, line[1], _RECORDING)
            where = where or other_scalar(files, shipped, first_origins_in(line), _RECORDING)
        if recorded.program.digest:
            where = where or "Its instructions are the same, but its digest is not, so a weight or a constant differs"
    if where:
        return where
    ids = {node.id for node in recorded.nodes}
    shipped.program.stored = [it for it in shipped.program.stored if it.node in ids]
    shipped.program.external_bytes = shipped.program.external_bytes or recorded.program.external_bytes
    # What the script's run found out is true of the file, and is in no .pte.
    for observed in ("name", "measured", "trial", "tuning"):
        setattr(shipped.program, observed, getattr(recorded.program, observed))
    return recorded.model_copy(update={"program": shipped.program})


def _twins(files: Shipped, program: list[Graph], stages: dict[str, Graph]) -> list[Graph] | str:
    """`program` holds the methods of one recorded file."""
    twins = []
    for method in files.pte.methods:
        recorded = next((graph for graph in program if (graph.method or "forward") == method.name), None)
        twin = _twin(files, method, recorded, stages) if recorded else f"That lacks the method {quoted(method.name)}"
        if isinstance(twin, str):
            return twin
        twins.append(twin)
    return twins


def join_recording(recording: Bundle, files: Shipped) -> Bundle:
    """Of the programs that the recording holds, the one that the file is."""
    programs = by_file(recording.graphs)
    if not programs:
        raise BadInputError(
            "This recording ends before to_executorch, or is from an older fromnode, so nothing proves that the .pte "
            "came from it; record the whole script with `fromnode run`."
        )

    def unlikeness(program: list[Graph]) -> tuple[bool, ...]:
        its, pte = program[0].program, files.pte
        assert its
        return its.digest != pte.digest, its.file != pte.fingerprint, its.file_bytes != pte.size

    stages, refusals = {graph.stage: graph for graph in recording.graphs}, []
    for program in sorted(programs, key=unlikeness):
        if isinstance(twins := _twins(files, program, stages), list):
            return _with_only(recording, twins)
        refusals.append(twins)
    raise not_a_pair("this recording", refusals[0])


def _with_only(recording: Bundle, methods: list[Graph]) -> Bundle:
    """Without the stages, tables and profiles that belong to the recording's other programs alone."""
    stages = {graph.stage: graph for graph in (*recording.graphs, *methods)}

    def leading_to(ends: Iterable[Graph]) -> set[str | None]:
        found: set[str | None] = {graph.stage for graph in ends}
        for graph in reversed(recording.graphs):
            found |= {graph.parent} if graph.stage in found else set()
        return found

    others = leading_to(graph for graph in recording.graphs if graph.program) - leading_to(methods)
    for graph in recording.graphs:
        others |= {graph.stage} if graph.parent in others else set()
    profiles = [it for it in recording.profiles or () if others.isdisjoint(method.stage for method in it.methods)]
    kept = {
        "graphs": [graph for stage, graph in stages.items() if stage not in others],
        "numbers": [it for it in recording.numbers if it.stage not in others],
        "profiles": profiles or None,
    }
    return recording.model_copy(update=kept)
