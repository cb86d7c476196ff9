"""What a measured run says of a method's outputs."""

from collections.abc import Iterator
from itertools import takewhile

from fromnode_graphs.delegation import undelegated_ops
from fromnode_graphs.findings.methods import methods_of
from fromnode_graphs.findings.stages import FATAL, Ranked, Stages
from fromnode_graphs.findings.text import finding_lines, listed
from fromnode_graphs.schema.answers import Finding, NodeRef
from fromnode_graphs.schema.graph import Graph, Measured, Node, OutputDistance, Parting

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
_OUTSIDE_PARTITIONS = "No backend takes that op, so look at its kernel, and at any passes that to_executorch is given."


def _distance(output: OutputDistance) -> str:
    if output.sqnr_db is None:
        return f"output {output.output} is equal"
    largest = "" if output.largest_error is None else f" and a largest error of {output.largest_error:.2g}"
    return f"output {output.output} has an SQNR of {output.sqnr_db:.1f} dB{largest}"


def measured_text(measured: Measured) -> str:
    if measured.error:
        return f"Not measured: {measured.error}."
    worst = min(measured.outputs, key=lambda it: (it.sqnr_db is None, it.sqnr_db), default=None)
    others = ", the worst" * (len(measured.outputs) > 1 and bool(worst and worst.sqnr_db is not None))
    return f"Against {measured.against}, {_distance(worst) if worst else 'no output is a tensor'}{others}."


def _where(parting: Parting, ops: list[str]) -> str:
    if not ops or parting.result_db is None:
        return f"but the op is unknown, since {parting.not_found}"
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
        ops = [node.target + (node.module and f" in {node.module}") for node in nodes]
        text = f"{measured_text(measured)} {cause}, {_where(parting, ops)}."
        yield Ranked(
            FATAL / 2, stages.finding("wrong_output", text, advice if nodes else None, graph, [it.id for it in nodes])
        )


def measured_lines(stages: Stages, prefix: str) -> Iterator[str]:
    for method in methods_of(stages):
        if (graph := method.last).program and (measured := graph.program.measured):
            start = f"{prefix}{method.label}: "
            wrong = [line for it in wrong_outputs(stages, graph) for line in finding_lines(it.finding, start)]
            yield from wrong or [f"{start}{measured_text(measured)} {measured.inputs}".rstrip()]
