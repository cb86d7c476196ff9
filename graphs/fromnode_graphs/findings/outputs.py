"""What a measured run says of a method's outputs."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from fromnode_graphs.delegation import undelegated_ops
from fromnode_graphs.findings.methods import methods_of
from fromnode_graphs.findings.stages import FATAL, Ranked, Stages
from fromnode_graphs.findings.text import listed
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.schema.numbers import Numbers
from fromnode_graphs.schema.trials import Measured, OutputDistance, Parting
from fromnode_graphs.targets import quantizes

_CAUSES = {
    "quantization": ("Quantization does it", "Leave that op in float, or calibrate it on real inputs."),
    "passes": (
        "It is wrong in torch already, before any backend",
        "See which of your passes changes that op or its weights.",
    ),
    "runtime": (
        "It is right in torch and wrong on the runtime",
        "Keep that op out of its partition; if the outputs then agree, the fault is the backend's.",
    ),
    "both": (
        "It is about as wrong in torch, but in another way. The runtime differs from torch",
        "Lower the model unquantized; if the outputs then agree, quantize less of it.",
    ),
}
_IN_FLOAT32 = "Keep that op in float32, since float16 ends at 65,504: cast its inputs and weights, and its result back."
LEAST_DB = 20
_OUTSIDE_PARTITIONS = "No backend takes that op, so look at its kernel, and at any passes that to_executorch is given."


def _distance(output: OutputDistance) -> str:
    if output.non_finite:
        return f"output {output.output} is {output.non_finite}"
    if output.sqnr_db is None:
        return f"output {output.output} is equal"
    largest = "" if output.largest_error is None else f" and a largest error of {output.largest_error:.2g}"
    return f"output {output.output} has an SQNR of {output.sqnr_db:.1f} dB{largest}"


def measured_text(measured: Measured) -> str:
    if measured.error:
        return f"Not measured: {measured.error}."
    worst = min(measured.outputs, key=lambda it: it.quality, default=None)
    others = ", the worst" * (len(measured.outputs) > 1 and bool(worst and worst.sqnr_db is not None))
    return f"Against {measured.against}, {_distance(worst) if worst else 'no output is a tensor'}{others}."


def _where(parting: Parting, ops: list[str]) -> str:
    if not ops or parting.result_db is None:
        return f"but the op is unknown, since {parting.not_found}"
    if parting.non_finite:
        return f"and is {parting.non_finite} from {listed([*dict.fromkeys(ops)])} on"
    inputs = "are exact" if parting.inputs_db is None else f"have {parting.inputs_db:.0f} dB"
    return (
        f"from {listed([*dict.fromkeys(ops)])} on: the inputs {inputs}, and the result has {parting.result_db:.0f} dB"
    )


def _is_delegated(stages: Stages, graph: Graph, nodes: list[Node], program: Graph) -> bool:
    reached = {node.id for node in nodes}
    for later in reversed([*takewhile(lambda it: it is not graph, stages.with_ancestors(program))]):
        reached = {link.node for link in later.links if link.origin in reached}
        outside = {it.id for it in undelegated_ops(later)}
        if any(it.op == "call_function" and it.id in reached and it.id not in outside for it in later.nodes):
            return True
    return False


def _lost_initial_values(stages: Stages, measured: Measured, graph: Graph, buffers: list[Node]) -> Finding:
    names = listed([(it.signature or it.name).removeprefix("buffer:") for it in buffers])
    text = (
        f"{measured_text(measured)} ExecuTorch does not store the initial value of a buffer that the model writes to, "
        f"and with zeros in {names}, torch makes the same error."
    )
    advice = (
        f"Pass ExecutorchBackendConfig(passes=[InitializedMutableBufferPass({[it.name for it in buffers]})]) to "
        "to_executorch; the pass is in executorch.exir.passes.init_mutable_pass."
    )
    readers = dict.fromkeys(user.id for it in buffers for user in stages.users(graph, it.id))
    finding = stages.finding("wrong_output", text, advice, graph, [*readers])
    finding.nodes[:0] = [NodeRef(stage=graph.stage, node=it.id) for it in buffers]
    return finding


def wrong_outputs(stages: Stages, program: Graph) -> Iterator[Ranked]:
    measured = program.program and program.program.measured
    if measured and (parting := measured.parting) and (graph := stages.graphs.get(parting.stage)):
        nodes = [node for node in graph.nodes if node.id in parting.nodes]
        if parting.cause == "initial_values":
            yield Ranked(FATAL / 2, _lost_initial_values(stages, measured, graph, nodes))
            return
        cause, advice = _CAUSES[parting.cause]
        if parting.cause == "runtime" and not _is_delegated(stages, graph, nodes, program):
            advice = _OUTSIDE_PARTITIONS
        if parting.non_finite and any(graph.values[at].dtype == "float16" for it in nodes for at in it.values):
            advice = _IN_FLOAT32
        ops = [node.target + (node.module and f" in {node.module}") for node in nodes]
        text = f"{measured_text(measured)} {cause}, {_where(parting, ops)}."
        yield Ranked(
            FATAL / 2, stages.finding("wrong_output", text, advice if nodes else None, graph, [it.id for it in nodes])
        )


def slid_output(numbers: Numbers) -> str | None:
    """Of two files that were compared. Many small losses can ruin an output as well as one large one."""
    worst = min(numbers.outputs or (), key=lambda it: it.quality, default=None)
    if not worst or worst.quality >= LEAST_DB:
        return None
    return f"{numbers.title}: {_distance(worst)}{'' if worst.non_finite else f', which is below {LEAST_DB} dB'}."


def slid_outputs(stages: Stages, measurements: Iterable[Numbers]) -> Iterator[Ranked]:
    for numbers in measurements:
        if (text := slid_output(numbers)) and (graph := stages.graphs.get(numbers.stage)):
            drops = [row.node for row in numbers.rows if row.drop][:1]
            where = " Its first large drop is here." if drops else " No one op makes a large drop."
            advice = "Quantize fewer layers, or only the weights, and calibrate on real inputs."
            is_quantized = any(quantizes(it.target) for it in graph.nodes)
            finding = stages.finding("wrong_output", text + where, advice if is_quantized else None, graph, drops)
            yield Ranked(FATAL / 2, finding)


def measured_lines(stages: Stages, prefix: str) -> Iterator[str]:
    for method in methods_of(stages):
        if (graph := method.last).program and (measured := graph.program.measured):
            yield f"{prefix}{method.label}: {measured_text(measured)} {measured.inputs}".rstrip()
