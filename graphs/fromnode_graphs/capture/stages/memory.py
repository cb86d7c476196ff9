"""The program as the runtime gets it, with ExecuTorch's memory plan."""

from types import SimpleNamespace
from typing import Any

from executorch.exir import memory, to_edge
from executorch.exir.program import _program
from torch.utils import _pytree as pytree

from fromnode_graphs.capture.hooks import replaced
from fromnode_graphs.capture.lowering import Report, lowered_stage
from fromnode_graphs.capture.rebuild import SavedProgram
from fromnode_graphs.capture.snapshot import subgraphs
from fromnode_graphs.schema import Graph, MemoryPlan, PlannedTensor

KIND = {"title": "Memory plan", "order": 50, "holds": ["plan"]}


def _unserialized(programs: dict[str, Any], *_: Any, **__: Any) -> Any:
    """The plan is complete before the .pte is written, which would copy every stand-in weight."""
    return SimpleNamespace(exported_program=lambda: programs["forward"], _etrecord=None)


def _plan(root: Any) -> MemoryPlan:
    tensors: dict[int, PlannedTensor] = {}
    for prefix, module in subgraphs(root):
        # A tensor belongs to the op that writes it, rather than to the node that allocates it.
        for node in sorted(module.graph.nodes, key=lambda node: node.target is memory.alloc):
            for spec in pytree.tree_leaves(node.meta.get("spec")) if node.target is not memory.view else ():
                if type(spec).__name__ == "TensorSpec" and spec.mem_offset is not None and None not in spec.lifetime:
                    start, end = spec.lifetime
                    place = {"arena": spec.mem_id, "offset": spec.mem_offset, "size": spec.allocated_memory}
                    tensors.setdefault(id(spec), PlannedTensor(node=prefix + node.name, start=start, end=end, **place))
    return MemoryPlan(arenas=root.meta["non_const_buffer_sizes"], tensors=list(tensors.values()))


def make(saved: SavedProgram, report: Report) -> Graph:
    plans = []

    def lower(program: Any, config: Any) -> Any:
        report("Running to_edge")
        edge = to_edge(program, compile_config=config)
        report("Planning memory")
        with replaced(_program, "ExecutorchProgramManager", _unserialized):
            planned = edge.to_executorch()
        plans.append(_plan(planned.exported_program().graph_module))
        return planned

    graph = lowered_stage("memory", saved, lower, report)
    graph.plan = plans[-1]
    for node in graph.nodes:
        if node.target.endswith("memory.alloc"):
            # Drawn as a chip on the op that writes into it.
            node.role = "constant"
    return graph
