"""One sentence from the pages of text that torch and ExecuTorch raise."""

import re

from fromnode_graphs.errors import LoweringError
from fromnode_graphs.schema import Graph

_FAILING_NODE = re.compile(r"While executing %(\w+)|Failed deserializing node .*name='(\w+)'\)")
_FAILING_OP = re.compile(r"Operator (?:torch\._?ops\.)?([\w.]+)")


def _causes(error: BaseException | None) -> list[BaseException]:
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__
    return causes


def gist(error: BaseException) -> str:
    root = _causes(error)[-1]
    lines = [line.strip() for line in str(root).splitlines() if line.strip()]
    return f"{type(root).__name__}: {lines[0][:240].rstrip('.:') if lines else 'no message'}"


def explain(error: BaseException, graph: Graph) -> LoweringError:
    """One sentence from torch's pages of text, with the failing node where torch names one."""
    if isinstance(error, LoweringError):
        return error
    text = "\n".join(map(str, _causes(error)))
    named = [match[1] or match[2] for match in _FAILING_NODE.finditer(text)]
    named += [node.id for match in _FAILING_OP.finditer(text) for node in graph.nodes if node.target == match[1]]
    place = f" at the node {named[0]}" if named else ""
    return LoweringError(f"Lowering failed{place} ({gist(error)}); change that part of the model and export it again.")
