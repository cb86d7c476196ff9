"""Inductor's post-grad graph for the CPU, and the code that it generates. That code is never built or run."""

import re
from typing import Any

import torch
from torch._inductor import config, debug
from torch._inductor.graph import GraphLowering
from torch._subclasses import FakeTensorMode

from fromnode_graphs.capture.hooks import replaced
from fromnode_graphs.capture.lowering import Report, library_versions
from fromnode_graphs.capture.rebuild import Rebuilt, SavedProgram
from fromnode_graphs.capture.snapshot import Live, Snapshot
from fromnode_graphs.errors import LoweringError
from fromnode_graphs.links import find_links
from fromnode_graphs.schema import Graph, Kernel

KIND = {"title": "Inductor", "order": 40, "holds": ["code"]}

_SETTINGS = {"trace.provenance_tracking_level": 1, "fx_graph_cache": False, "compile_threads": 1}
_CALL = re.compile(r"\s*# \[Provenance debug handles\] (.+)")
_DEFINITION = re.compile(r"(\w+) = async_compile\.")


class _Generated(BaseException):
    """Ends the compile before the C++ build. Not an Exception, so that Inductor does not take it for a failure."""


def _examples(rebuilt: Rebuilt) -> list[Any]:
    """Inductor is given fixed sizes: those of the example that the model was exported with."""

    def fixed(size: Any) -> Any:
        return size.node.hint if isinstance(size, torch.SymInt) else size

    values = [node.meta["val"] for node in rebuilt.program.graph.find_nodes(op="placeholder")]
    if rebuilt.program.range_constraints:
        rebuilt.notices.append("Dynamic sizes were fixed at those of the example input.")
    with FakeTensorMode(shape_env=torch.fx.experimental.symbolic_shapes.ShapeEnv()):
        return [
            torch.empty_strided([*map(fixed, it.shape)], [*map(fixed, it.stride())], dtype=it.dtype)
            if isinstance(it, torch.Tensor)
            else fixed(it)
            for it in values
        ]


def _kernels(code: str, mapping: dict[str, list[str]], known: set[str]) -> list[Kernel]:
    lines = code.split("\n")
    definitions = {}
    for start, line in enumerate(lines):
        if match := _DEFINITION.match(line):
            end = next((at for at in range(start, len(lines)) if lines[at].startswith("'''")), start)
            definitions[match[1]] = [start, end + 1]
    calls = {
        name: [at, at + 2]
        for at, line in enumerate(lines)
        if (match := _CALL.match(line))
        for name in match[1].split(", ")
    }
    return [
        Kernel(
            name=name,
            nodes=[node for node in nodes if node in known],
            lines=[span for span in (definitions.get(name.rpartition(":")[0]), calls.get(name)) if span],
        )
        for name, nodes in mapping.items()
    ]


def make(saved: SavedProgram, report: Report) -> Graph:
    report("Rebuilding the program")
    rebuilt = saved.rebuild()
    program = rebuilt.program
    graphs: list[Graph] = []
    run = GraphLowering.run

    def take_post_grad(lowering: Any, *args: Any) -> Any:
        if not graphs:
            same_inputs = len(lowering.module.graph.find_nodes(op="placeholder")) == len(
                program.graph_signature.input_specs
            )
            live = Live(lowering.module, program.graph_signature if same_inputs else None)
            graphs.append(Snapshot("inductor", rebuilt.places, rebuilt.aliases).take(live))
            report("Generating code")
        return run(lowering, *args)

    def take_code(lowering: Any) -> None:
        graph = graphs[0]
        graph.code = lowering.codegen()[0].value
        mapping = debug._inductor_triton_kernel_to_post_grad_node_info
        graph.kernels = _kernels(graph.code, mapping, {node.id for node in graph.nodes})
        raise _Generated

    report("Running Inductor's passes")
    try:
        with (
            torch.no_grad(),
            config.patch(_SETTINGS),
            torch._functorch.config.patch(enable_autograd_cache=False),
            replaced(GraphLowering, "run", take_post_grad),
            replaced(GraphLowering, "compile_to_module", take_code),
        ):
            torch._inductor.compile(program.graph_module, _examples(rebuilt))
    except _Generated:
        pass
    if not graphs:
        raise LoweringError("Inductor generates nothing for this program, since it has no op to compile.")
    graph = graphs[0]
    graph.parent, graph.links = saved.graph.stage, find_links(saved.graph, graph)
    graph.notices, graph.versions = rebuilt.notices, library_versions()
    return graph
