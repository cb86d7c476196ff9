"""The program as the runtime gets it, with ExecuTorch's memory plan."""

import importlib
from types import SimpleNamespace
from typing import Any

from fromnode_graphs.capture.patches import Patch, replaced
from fromnode_graphs.capture.recipe import EdgeOptions, Lowered, Recipe, Report
from fromnode_graphs.kinds import StageKind


def _dynamic_size_notices(program: Any) -> list[str]:
    values = [node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")]
    sizes = [size.node for value in values for size in getattr(value, "shape", ()) if not isinstance(size, int)]
    if not sizes:
        return []
    notices = ["A dynamic size is planned at its upper bound, or at the example's size if it has none."]
    for symbol, declared in program.range_constraints.items():
        if (now := sizes[0].shape_env.var_to_range.get(symbol, declared)).upper < declared.upper:
            notices.append(
                f"Lowering limited the size {symbol} to {now.upper}, as torch can when it traces a convolution. "
                "A live program sometimes escapes that; record your own pipeline for the figure that ships."
            )
    return notices


def _lower(program: Any, options: EdgeOptions, report: Report) -> Lowered:
    from executorch.exir import to_edge

    from fromnode_graphs.capture.live import Live, nodes_by_id

    report("Running to_edge")
    edge = to_edge(program, compile_config=options.config())
    report("Planning memory")
    if any(str(node.target).startswith("quantized_decomposed.") for node in nodes_by_id(program.graph_module).values()):
        # The second holds the out variants of these ops, and needs the first.
        for library in ("executorch.extension.pybindings.portable_lib", "executorch.kernels.quantized"):
            importlib.import_module(library)
    return Lowered(Live.of(edge.to_executorch().exported_program()), notices=_dynamic_size_notices(program))


def _without_emitting() -> Patch:
    """The plan is complete before the .pte is written, which would copy every stand-in weight."""
    from executorch.exir.emit._emit_program import _remove_non_user_outputs
    from executorch.exir.program import _program

    from fromnode_graphs.capture.emitted import keep_handles

    def unwritten(programs: dict[str, Any], *_: Any, **__: Any) -> Any:
        keep_handles(programs)
        for program in programs.values():
            _remove_non_user_outputs(program)
        return SimpleNamespace(methods={*programs}, exported_program=lambda name="forward": programs[name])

    return replaced(_program, "ExecutorchProgramManager", unwritten)


RECIPE = Recipe(
    StageKind(id="memory", title="Memory plan", order=50, holds=["plan"]), EdgeOptions(), _lower, _without_emitting
)
