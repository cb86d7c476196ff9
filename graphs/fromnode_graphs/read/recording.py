"""fromnode's own file, as the Python API saves it. It is an upload like any other, so nothing in it is trusted."""

import enum
import io
import re
import zipfile
from collections.abc import Iterable, Iterator

import msgspec
from pydantic import ValidationError

from fromnode_graphs import limits
from fromnode_graphs.allowance import spend, spend_on_json
from fromnode_graphs.builder import too_many_nodes
from fromnode_graphs.errors import BadInputError, TooLargeError
from fromnode_graphs.read.validation import validate
from fromnode_graphs.schema.graph import FORMAT, Graph, Link, Node
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.schema.profile import Profile
from fromnode_graphs.schema.trials import Tuning
from fromnode_graphs.sources.outgoing import outgoing
from fromnode_graphs.sources.paths import source_names
from fromnode_graphs.targets import DELEGATE
from fromnode_graphs.upgrade import upgrade_graphs, upgrade_profile

ENTRY = "fromnode/stages.json"

_STAGE_ID = re.compile(r"[a-z0-9_][a-z0-9_-]{0,199}")
_MOST_STAGES = 1000


def _in_pieces(bundle: Bundle) -> Iterator[bytes]:
    """Its JSON, a stage at a time, since the whole would be copied several times on its way out."""
    before, opening, after = bundle.model_copy(update={"graphs": []}).to_json().partition(b'"graphs":[')
    yield before + opening
    for at, graph in enumerate(bundle.graphs):
        yield b"," * bool(at) + graph.to_json()
    yield after


def write_bundle(bundle: Bundle, comment: str = "") -> bytes:
    packed, entry, names = io.BytesIO(), zipfile.ZipInfo(ENTRY), source_names(bundle)
    entry.compress_type = zipfile.ZIP_DEFLATED
    with zipfile.ZipFile(packed, "w") as archive:
        with archive.open(entry, "w") as text:
            text.writelines(outgoing(piece, names) for piece in _in_pieces(bundle))
        archive.comment = comment.encode()
    return packed.getvalue()


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise BadInputError(f"This saved recording is damaged ({what}); save it again.")


def _within(indexes: Iterable[int | None], count: int) -> bool:
    return all(index is None or 0 <= index < count for index in indexes)


def _check_nodes(graph: Graph, nodes: list[Node], links: list[Link], earlier: list[Node]) -> None:
    if len(nodes) > limits.NODES:
        raise too_many_nodes()
    # A step of a few bytes can stand for all the nodes of the one before.
    spend(100 * (len(nodes) + len(earlier)))
    ids = {node.id for node in nodes}
    _require(0 < len(ids) == len(nodes), "its node ids")
    _require(ids >= {it for node in nodes for it in (*node.inputs, *(node.bound or ()))}, "a node's inputs")
    _require(max(name.count("/") for name in ids) <= limits.SUBGRAPH_NESTING, "its nesting")
    _require(
        _within({it for node in nodes for it in (*node.values, *(node.operands or ()))}, len(graph.values))
        and _within({it for node in nodes for it in node.sources}, len(graph.sources))
        and _within({node.scope for node in nodes}, len(graph.modules))
        and _within({node.stack for node in nodes}, len(graph.stacks)),
        "an index",
    )
    origins = {node.id for node in earlier}
    _require(all(link.node in ids and link.origin in origins for link in links), "a link")


def _check_contents(graph: Graph) -> None:
    ids = {node.id for node in graph.nodes}
    _require(all(conflict.node in ids for conflict in graph.conflicts or ()), "a conflict")
    _require(ids.issuperset(graph.failure.nodes if graph.failure else ()), "its failure")
    _require(
        all(it.node in ids and it.size >= 0 for it in graph.program.stored) if graph.program else True, "its weights"
    )
    _require(ids.issuperset(graph.program.mixed_dim_orders or () if graph.program else ()), "its kernels")
    holders = {node.id for node in graph.nodes if node.role == "body"}
    _require(all(holders.intersection(it.inputs[:1]) for it in graph.nodes if it.target == DELEGATE), "a partition")
    for kernel in graph.kernels or ():
        _require(ids.issuperset(kernel.nodes) and all(len(span) == 2 for span in kernel.lines), "a kernel")
    for tensor in graph.plan.tensors if graph.plan else ():
        _require(tensor.node in ids and min(tensor.offset, tensor.size, tensor.start) >= 0, "its memory plan")
        _require(tensor.made_by is None or tensor.made_by in ids, "its memory plan")
        _require(tensor.alive is None or (len(tensor.alive) == 2 and min(tensor.alive) >= 0), "its memory plan")
        _require(max(tensor.end, *tensor.alive or (0,)) <= 2 * limits.NODES, "its memory plan")
        _require(_within([tensor.arena], len(graph.plan.arenas if graph.plan else ())), "its memory plan")


def _check(graph: Graph, parent_nodes: list[Node]) -> None:
    _require(all(_within(stack, len(graph.frames)) for stack in graph.stacks), "a stack")
    _require(all(_within(source.parents, at) for at, source in enumerate(graph.sources)), "a chain")
    _require(all(_within([module.parent], at) for at, module in enumerate(graph.modules)), "a module")
    _require(graph.matches is None, "parts that only a server makes")
    _check_contents(graph)
    origins = {node.id for node in parent_nodes}
    _require(all(origins.issuperset(size.origins) for size in graph.fixed_sizes or ()), "a fixed size")
    _require(all(conflict.named in origins for conflict in graph.conflicts or ()), "a conflict")
    _require({*(graph.folded or {}).values()} <= {node.id for node in parent_nodes}, "a folded node")
    _check_nodes(graph, graph.nodes, graph.links, parent_nodes)
    before: list[Node] = []
    for step in graph.steps or ():
        nodes: list[Node] = []
        for part in step.parts:
            _require(
                isinstance(part, Node) or (len(part) == 2 and min(part) >= 0 and sum(part) <= len(before)), "a step"
            )
            nodes += [part] if isinstance(part, Node) else before[part[0] : sum(part)]
            _require(len(nodes) <= limits.NODES, "a step")
        _check_nodes(graph, nodes, step.links, before or parent_nodes)
        before = nodes


def _check_tuning(tuning: Tuning, nodes: dict[str | None, list[Node]]) -> None:
    refs = [it for trial in (*tuning.trials, *filter(None, [tuning.result])) for it in trial.nodes]
    ids = {stage: {it.id for it in nodes.get(stage, ())} for stage in {it.stage for it in refs}}
    _require(all(it.node in ids[it.stage] for it in refs), "its trials")


def _check_profile(profile: Profile, nodes: dict[str | None, list[Node]]) -> None:
    _require(0 < len(profile.methods) <= _MOST_STAGES and profile.format <= FORMAT, "a profile")
    for method in profile.methods:
        _require(method.stage in nodes, "a profile")
        spend(100 * len(nodes[method.stage]))
        ids, calls = {node.id for node in nodes[method.stage]}, method.instructions
        _require(all(ids.issuperset(op.nodes) for call in calls for op in (call, *call.inside)), "a profile")
        spans = (0 <= at < len(calls) and -1 <= inner < len(calls[at].inside) for at, inner, _, _ in method.timeline)
        _require(all(spans), "a profile")


class Reach(enum.Enum):
    """How much of a recording is read. Each value names what is left out of its stages."""

    WHOLE = ()
    STAGES = ("steps", "sources")
    """Passes and chains are most of it, and no finding needs them."""
    PROGRAMS = (*STAGES, "links", "conflicts", "folded", "fixed_sizes")
    """Only the stages of instructions, if it has any."""


def _within_reach(text: bytes, reach: Reach) -> bytes:
    """This only skims the JSON, which is many times as fast as parsing it."""
    spend_on_json(text)
    bundle = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    graphs = msgspec.json.decode(bundle.get("graphs", b""), type=list[dict[str, msgspec.Raw]])
    programs = [graph for graph in graphs if "program" in graph] if reach is Reach.PROGRAMS else []
    left_out = reach.value if programs else Reach.STAGES.value
    kept: list[dict[str, object]] = [
        {key: it for key, it in graph.items() if key not in left_out} | {"sources": []} for graph in programs or graphs
    ]
    return msgspec.json.encode(bundle | {"graphs": kept})


def read_bundle(text: bytes, reach: Reach = Reach.WHOLE) -> Bundle:
    if len(text) > limits.RECORDING_BYTES:
        raise TooLargeError(
            f"This recording inflates to more than {limits.RECORDING_BYTES // limits.MIB} MiB; "
            "record fewer steps, or a part of the model."
        )
    try:
        bundle = validate(Bundle, text if reach is Reach.WHOLE else _within_reach(text, reach))
    except (ValidationError, msgspec.DecodeError, UnicodeError, RecursionError):
        raise BadInputError("This saved recording is damaged, or from a newer fromnode; save it again.") from None
    if max([bundle.format, *(graph.format for graph in bundle.graphs)]) > FORMAT:
        raise BadInputError("This recording was saved by a newer fromnode; upgrade the server to open it.")
    _require(0 < len(bundle.graphs) <= _MOST_STAGES, "its number of stages")
    nodes: dict[str | None, list[Node]] = {None: []}
    for graph in bundle.graphs:
        named = bool(_STAGE_ID.fullmatch(graph.stage)) and graph.stage in bundle.titles
        is_descended = graph.parent in nodes or reach is Reach.PROGRAMS
        _require(named and graph.stage not in nodes and is_descended, "a stage's name")
        for node in () if reach is Reach.WHOLE else graph.nodes:
            node.sources.clear()
        _check(graph, nodes.get(graph.parent, []))
        nodes[graph.stage] = graph.nodes
    for graph in () if reach is Reach.PROGRAMS else bundle.graphs:
        if graph.program and graph.program.tuning:
            _check_tuning(graph.program.tuning, nodes)
    if sources := bundle.sources:
        lines = (line for file in (sources.recorded or {}).values() for line in file.lines.values())
        sizes = (sum(map(len, texts)) for texts in (sources.files.values(), lines))
        _require(max(sizes) <= limits.SOURCE_BYTES, "the size of its source files")
    for numbers in () if reach is Reach.PROGRAMS else bundle.numbers:
        ids = {node.id for node in nodes.get(numbers.stage, ())}
        _require(
            all(row.node in ids and len(row.values) == len(numbers.columns) for row in numbers.rows), "its numbers"
        )
    _require(len(bundle.profiles or ()) <= limits.MODELS_PER_ARCHIVE, "its number of profiles")
    for profile in bundle.profiles or ():
        _check_profile(profile, nodes)
        upgrade_profile(profile)
    upgrade_graphs(bundle.graphs)
    return bundle
