"""Inductor's post-grad graph for the CPU, and the code that it generates. That code is never built or run."""

import re
from typing import Any

from fromnode_graphs.capture.patches import replaced
from fromnode_graphs.capture.recipe import Lowered, Options, Recipe, Report
from fromnode_graphs.errors import LoweringError
from fromnode_graphs.kinds import StageKind
from fromnode_graphs.schema.graph import Kernel

_SETTINGS = {"trace.provenance_tracking_level": 1, "fx_graph_cache": False, "compile_threads": 1}
_CALL = re.compile(r"\s*# \[Provenance debug handles\] (.+)")
_DEFINITION = re.compile(r"(\w+) = async_compile\.")


class _Generated(BaseException):
    """Ends the compile before the C++ build. Not an Exception, so that Inductor does not take it for a failure."""

    def __init__(self, lowered: Lowered) -> None:
        self.lowered = lowered


def _examples(program: Any) -> list[Any]:
    """Inductor is given fixed sizes: those of the example that the model was exported with."""
    import torch

    def fixed(size: Any) -> Any:
        return size.node.hint if isinstance(size, torch.SymInt) else size

    values = [node.meta["val"] for node in program.graph.find_nodes(op="placeholder")]
    with torch._subclasses.FakeTensorMode(shape_env=torch.fx.experimental.symbolic_shapes.ShapeEnv()):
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


def _lower(program: Any, _options: Options, report: Report) -> Lowered:
    import torch
    from torch._inductor import config, debug
    from torch._inductor.graph import GraphLowering

    from fromnode_graphs.capture.live import Live, nodes_by_id
    from fromnode_graphs.capture.watch.hooks import unwatched

    def stop_with_code(lowering: Any) -> None:
        report("Generating code")
        module, signature = lowering.module, program.graph_signature
        same_inputs = len(module.graph.find_nodes(op="placeholder")) == len(signature.input_specs)
        code = lowering.codegen()[0].value
        kernels = _kernels(code, debug._inductor_triton_kernel_to_post_grad_node_info, {*nodes_by_id(module)})
        notices = ["Dynamic sizes were fixed at those of the example input."] if program.range_constraints else []
        raise _Generated(Lowered(Live(module, signature if same_inputs else None), "Inductor", notices, code, kernels))

    report("Running Inductor's passes")
    try:
        with (
            unwatched(),
            torch.no_grad(),
            config.patch(_SETTINGS),
            torch._functorch.config.patch(enable_autograd_cache=False),
            replaced(GraphLowering, "compile_to_module", stop_with_code),
        ):
            torch._inductor.compile(program.graph_module, _examples(program))
    except _Generated as generated:
        return generated.lowered
    raise LoweringError("Inductor generates nothing for this program, since it has no op to compile.")


RECIPE = Recipe(
    StageKind(id="inductor", title="Inductor", order=40, holds=["code"]), Options(), _lower, takes_shortcuts=False
)
