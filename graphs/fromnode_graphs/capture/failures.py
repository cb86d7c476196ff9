"""One sentence from the pages of text that torch and ExecuTorch raise: the cause, the op and its line."""

import re

from fromnode_graphs.capture.op_names import without_stand_ins
from fromnode_graphs.errors import LoweringError
from fromnode_graphs.findings.export_errors import FRAME, REFUSED, recognize
from fromnode_graphs.provenance.places import describe, own_line
from fromnode_graphs.schema.graph import Failure, Graph, Node

_FAILING_NODE = re.compile(r"While executing %(\w+)|Failed deserializing node .*name='(\w+)'\)")
_WRITE_WITH_GRAD = "a leaf Variable that requires grad is being used in an in-place operation"
_TRAINING_OPS = ("_native_batch_norm_legit_functional", "_batch_norm_with_update", "native_dropout", "rrelu_with_noise")


def told_causes(error: BaseException | None) -> list[BaseException]:
    """The exception, and each that one of them was raised from on purpose."""
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__
    return causes


def _text(error: BaseException) -> str:
    return without_stand_ins("\n".join(map(str, told_causes(error))))


def _culprit(text: str, graph: Graph) -> Node | None:
    """The exported node that the error is about, if it leaves no doubt. Later graphs use the same names for others."""
    ops = [node for node in graph.nodes if node.op == "call_function"]
    for match in _FAILING_NODE.finditer(text):
        rest = text[match.end() :].partition("\n")[0]
        for node in ops:
            if node.id == (match[1] or match[2]) and (match[2] or node.target in rest):
                return node
    known = recognize(text, graph)
    return next((node for node in ops if known and node.id in known.nodes), None)


def _place(text: str, graph: Graph) -> str:
    if node := _culprit(text, graph):
        return f" at {describe(graph, node)}"
    lines = {(line.file, str(line.line)) for node in graph.nodes if (line := own_line(graph, node))}
    frames = [frame for frame in FRAME.findall(text) if frame in lines]
    return f" at {':'.join(frames[-1])}" if frames else ""


def gist(error: BaseException, graph: Graph) -> str:
    text, root = _text(error), told_causes(error)[-1]
    if known := recognize(text, graph):
        return f"{known.text.rstrip('.')}{_place(text, graph).replace(' at', ', at', 1)}"
    lines = [line.strip() for line in without_stand_ins(str(root)).splitlines() if line.strip()]
    first = re.sub(r" \(https?://.*", "", lines[0])[:240].rstrip(".:") if lines else "no message"
    return f"{type(root).__name__}: {first}{_place(text, graph)}"


def refusal_of(error: BaseException, graph: Graph) -> Failure:
    text = _text(error)
    known, culprit = recognize(text, graph), _culprit(text, graph)
    nodes = known.nodes if known else [culprit.id] if culprit else []
    # The rest of it quotes stack traces, with their paths.
    told = "\n".join(line for line in text.splitlines() if line.startswith("Operator") or known is None)
    return Failure(text=(told if recognize(told, graph) else gist(error, graph))[:2000], nodes=nodes, frames=[])


def training_advice(error: BaseException) -> str | None:
    text = _text(error)
    return "call .eval() on the model before you export it" if any(op in text for op in _TRAINING_OPS) else None


def explain(error: BaseException, graph: Graph, *, is_live: bool = False) -> LoweringError:
    """The model is blamed only where ExecuTorch would refuse the program itself, not just a copy of it."""
    if isinstance(error, LoweringError):
        return error
    missing = known.ops if (known := recognize(_text(error), graph)) else ()
    if advice := training_advice(error):
        pass
    elif _WRITE_WITH_GRAD in _text(error):
        advice = "if the model writes to a buffer, such as a cache, export it under torch.no_grad()"
    elif any(not op.startswith("aten::") for op in missing):
        advice = "that op's library is not loaded here, or its backend takes it in: record your own pipeline instead"
    elif is_live or missing:
        advice = f"{REFUSED}, so change that part of the model and export it again"
    else:
        advice = (
            "this was a copy rebuilt from the file without its weights, so the model may be fine: "
            "fromnode.show(program), where you exported it, tells whether ExecuTorch refuses the program itself"
        )
    return LoweringError(f"Lowering failed ({gist(error, graph)}); {advice}.")
