"""What stops an export or a lowering, or would: what each error means, and which nodes it is about."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fromnode_graphs.delegation import undelegated_ops
from fromnode_graphs.findings.stages import FATAL, Ranked, Stages, as_lines
from fromnode_graphs.provenance.places import frames_of, is_kept_by_torch
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.graph import Graph, Node

REFUSED = "ExecuTorch refuses this program"
FRAME = re.compile(r'File "([^"\n]*)", line (\d+)')


class Diagnosis(NamedTuple):
    kind: str
    text: str
    advice: str | None
    nodes: list[str]
    ops: tuple[str, ...] = ()
    """Those that lack an out variant."""


def outside_core_advice(op: str) -> str:
    return (
        "Use other ops in its place. If a backend or a kernel takes the op, pass "
        f"EdgeCompileConfig(_core_aten_ops_exception_list=[torch.ops.{op}])."
    )


def _outside_core(text: str, graph: Graph) -> Diagnosis | None:
    found = re.search(r"Operator (?:torch\._?ops\.)?(\w+\.\w+\.\w+) is not (?:in Core ATen opset|Aten Canonical)", text)
    if not found:
        return None
    return Diagnosis(
        "outside_core_aten",
        f"{found[1]} is outside core ATen, and nothing decomposes it.",
        outside_core_advice(found[1]),
        [node.id for node in undelegated_ops(graph) if node.target == found[1]],
    )


def _no_out_variant(text: str, graph: Graph) -> Diagnosis | None:
    found = re.search(r"Missing out variants: \{('[^}\n]*)\}", text)
    if not found:
        return None
    ops = sorted(re.findall(r"\w+::\w+", found[1]))
    stems = tuple(f"{op.replace('::', '.')}." for op in ops)
    if any(op.startswith("quantized_decomposed::") for op in ops):
        advice = "Import executorch.extension.pybindings.portable_lib, and then executorch.kernels.quantized."
    elif ops == ["torchao::dequantize_affine"]:
        advice = (
            "For an embedding, pass ExecutorchBackendConfig(do_quant_fusion_and_const_prop=True) to to_executorch, "
            "and set its padding_idx to None before export, since one that has it is not fused."
        )
    else:
        advice = "Register an overload with an `out` argument before to_executorch, or have a backend take the op."
    return Diagnosis(
        "missing_out_variant",
        f"No backend took {', '.join(ops)}, and the runtime needs an out variant to call it, which is not registered.",
        advice,
        [
            node.id
            for node in undelegated_ops(graph)
            # An op that writes in place is the first argument of a wrapper.
            if node.target.startswith(stems)
            or ("auto_functionalized" in node.target and node.args[0][1].startswith(stems))
        ],
        tuple(ops),
    )


def _as_torch_prints(graph: Graph, node: Node) -> list[list[str]]:
    """The numbers of its lines, after a strict export and after any other."""
    frames = frames_of(graph, node)
    return [[str(it.line) for it in kept] for kept in (frames, filter(is_kept_by_torch, frames))]


def _mismatched_dtypes(text: str, graph: Graph) -> Diagnosis | None:
    offenders = re.findall(
        r"Operator: <\w+: ([\w.]+)>.*? with args: (\{[^\n]*)(.*?)(?=\nOperator: |\Z)", text, re.DOTALL
    )
    if not offenders:
        return None
    sentences, nodes = [], []
    for op, args, trace in offenders:
        given, _, returned = args.partition("'__ret")
        taken, result = (" and ".join(dict.fromkeys(re.findall(r"torch\.(\w+)", it))) for it in (given, returned))
        sentences.append(f"{op} takes {taken or 'no tensor'} and gives {result}")
        lines = [line for _, line in FRAME.findall(trace)]
        alike = [node for node in undelegated_ops(graph) if node.target == op]
        # In the exported graph, the op may not have been decomposed yet.
        among = alike or list(undelegated_ops(graph))
        nodes += [node for node in among if lines and lines in _as_torch_prints(graph, node)] or alike
    return Diagnosis(
        "mismatched_dtypes",
        f"{'; '.join(sentences)}, which the edge dialect does not allow.",
        "Cast its inputs to one dtype, with .to(dtype).",
        [node.id for node in nodes],
    )


def _not_decomposed(text: str, graph: Graph) -> Diagnosis | None:
    found = re.search(r"Node (\w+) with op (?:<\w+: )?([\w.]+)[^\n]*? was not decomposed or delegated", text)
    if not found:
        return None
    alike = [node for node in undelegated_ops(graph) if node.target == found[2]]
    return Diagnosis(
        "not_decomposed",
        f"A partitioner asked to keep {found[2]} whole, and then did not take it.",
        "See why the backend refused this op, or lower with to_edge and then to_backend, which decomposes it.",
        [node.id for node in [node for node in alike if node.name == found[1]] or alike],
    )


def _data_dependent(text: str, _graph: Graph) -> Diagnosis | None:
    found = re.search(
        r"Could not (?:guard on|extract specialized integer from) data-dependent expression (.*?) \(unh", text
    )
    if not found:
        return None
    return Diagnosis(
        "data_dependent",
        f"The code needs the value of {found[1]}, which depends on a tensor's data and is not known during export.",
        "Branch with torch.cond or torch.where, or state what always holds with torch._check.",
        [],
    )


def _size_fixed(text: str, _graph: Graph) -> Diagnosis | None:
    if "Constraints violated" not in text:
        return None
    name = re.search(r"Constraints violated \((.{0,200}?)\)!", text)
    constant = re.search(r"to be a constant \((\d+)\)", text)
    what = f"fixes it at {constant[1]}" if constant else "allows fewer values than it declares"
    return Diagnosis(
        "fixed_size",
        f"The size {name[1] if name else ''} is marked as dynamic, but the code {what}.",
        "Take the size from the tensor's shape on that line, in place of a constant or int(); or drop the mark.",
        [],
    )


_KINDS: tuple[Callable[[str, Graph], Diagnosis | None], ...] = (
    *(_outside_core, _no_out_variant, _mismatched_dtypes, _not_decomposed, _data_dependent, _size_fixed),
)


def recognize(text: str, graph: Graph) -> Diagnosis | None:
    return next(filter(None, (kind(text, graph) for kind in _KINDS)), None)


def locate(text: str, graph: Graph) -> Diagnosis:
    """`graph` is the last one before the error. An error that is not known is only quoted."""
    first_line = text.strip().partition("\n")[0][:300].rstrip(". ")
    return recognize(text, graph) or Diagnosis("crash", f"{first_line}.", None, [])


def _blame_layer(finding: Finding, layer: str) -> None:
    """The user's line has no size to change."""
    is_recurrent = layer in ("nn.LSTM", "nn.GRU", "nn.RNN")
    finding.text += f" {layer} itself fixes {'the length of its input' if is_recurrent else 'that size'}."
    finding.advice = (
        "Export one step, with its state as inputs and outputs, and loop in the app; or pad to one length."
        if is_recurrent
        else "Drop the mark, or give that layer an input of one size, as by padding or pooling before it."
    )


def failure_findings(stages: Stages) -> list[Finding]:
    findings = []
    for graph in stages.graphs.values():
        if failure := graph.failure:
            found = locate(failure.text, graph)
            place = f"in {failure.during}" if failure.during else "outside any pass"
            text = f"The run failed {place}, with {found.text}" if found.kind == "crash" else found.text
            findings.append(stages.finding(found.kind, text, found.advice, graph, failure.nodes))
            findings[-1].lines = findings[-1].lines or as_lines(failure.frames[-1:])
            if failure.inside and found.kind == "fixed_size":
                _blame_layer(findings[-1], failure.inside)
            findings[-1].method = graph.method if failure.nodes else None
    return findings


def refusals(stages: Stages, line: list[Graph]) -> list[Finding]:
    """Of fromnode's own lowering, which went on with a relaxed check. `line` is its last stage and the ancestors."""
    first = line[-1]
    if not (refusal := line[0].refusal):
        return []
    found, ids = locate(refusal.text, first), {node.id for node in first.nodes}
    nodes = [it for it in refusal.nodes if it in ids]
    text = f"{REFUSED}: {found.text}" if found.kind == "crash" else found.text
    return [stages.finding(found.kind, text, found.advice, first, nodes)]


def outside_core_ops(stages: Stages, graph: Graph) -> Iterator[Ranked]:
    """ExecuTorch's own error names only the first."""
    for op in graph.outside_core or ():
        if nodes := [node.id for node in undelegated_ops(graph) if node.target == op]:
            text = f"{op} is outside core ATen, and nothing decomposes it."
            yield Ranked(FATAL, stages.finding("outside_core_aten", text, outside_core_advice(op), graph, nodes))


def fixed_sizes(stages: Stages, graph: Graph) -> Iterator[Ranked]:
    parent = stages.graphs.get(graph.parent or "", graph)
    for size in graph.fixed_sizes or ():
        when = "export" if size.frames else "lowering"
        text = f"The dynamic size {size.name} was fixed at {size.value} during {when}, so the program takes no other."
        advice = "Take the size from the tensor's shape on that line, in place of a constant." if size.frames else None
        finding = stages.finding("fixed_size", text, advice, parent, size.origins)
        finding.lines = finding.lines or as_lines(size.frames[-1:])
        if size.inside:
            _blame_layer(finding, size.inside)
        yield Ranked(FATAL - 1, finding)
