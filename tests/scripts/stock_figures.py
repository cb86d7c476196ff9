"""Runs a script without fromnode, and notes ExecuTorch's own figures: stock_figures.py SCRIPT OUT.pte ..."""

import json
import runpy
import sys
from pathlib import Path

from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import EdgeProgramManager

figures, original = {}, EdgeProgramManager.to_executorch


def to_executorch(edge, *args):
    infos = {name: get_delegation_info(edge.exported_program(name).graph_module) for name in edge.methods}
    shipped = original(edge, *args)
    for plan in (plan for plan in shipped.executorch_program.execution_plan if plan.name in infos):
        figures[plan.name] = {
            "name": plan.name,
            "partitions": infos[plan.name].num_delegated_subgraphs,
            "delegated_ops": infos[plan.name].num_delegated_nodes,
            "instructions": len(plan.chains[0].instructions),
            "arena_bytes": sum(plan.non_const_buffer_sizes),
            "kernels": sorted(f"{op.name}.{op.overload}".rstrip(".") for op in plan.operators),
        }
    return shipped


EdgeProgramManager.to_executorch = to_executorch
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
Path(sys.argv[1]).with_suffix(".json").write_text(json.dumps(figures))
