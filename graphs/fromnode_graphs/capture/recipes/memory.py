"""The program as the runtime gets it, with ExecuTorch's memory plan."""

from types import SimpleNamespace
from typing import Any

from fromnode_graphs.capture.patches import Patch, replaced
from fromnode_graphs.capture.recipe import EdgeOptions, Lowered, Recipe, Report
from fromnode_graphs.kinds import StageKind


def _lower(program: Any, options: EdgeOptions, report: Report) -> Lowered:
    from executorch.exir import to_edge

    from fromnode_graphs.capture.live import Live
    from fromnode_graphs.capture.load.operators import load_out_variants
    from fromnode_graphs.capture.size_bounds import dynamic_size_notices

    report("Running to_edge")
    edge = to_edge(program, compile_config=options.config())
    report("Planning memory")
    load_out_variants(program)
    return Lowered(Live.of(edge.to_executorch().exported_program()), notices=dynamic_size_notices(program))


def _without_emitting() -> Patch:
    """The plan is complete before the .pte is written, which would copy every stand-in weight."""
    from executorch.exir.emit._emit_program import _remove_non_user_outputs
    from executorch.exir.program import _program

    from fromnode_graphs.capture.debug_handles import keep_handles

    def unwritten(programs: dict[str, Any], *_: Any, **__: Any) -> Any:
        keep_handles(programs)
        for program in programs.values():
            _remove_non_user_outputs(program)
        return SimpleNamespace(methods={*programs}, exported_program=lambda name="forward": programs[name])

    return replaced(_program, "ExecutorchProgramManager", unwritten)


RECIPE = Recipe(
    StageKind(id="memory", title="Memory plan", order=50, holds=["plan"]), EdgeOptions(), _lower, _without_emitting
)
