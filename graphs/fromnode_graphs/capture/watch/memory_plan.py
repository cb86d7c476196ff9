"""The memory plan that `to_executorch` leaves in a graph's metadata."""

from typing import Any

from executorch.exir import memory
from torch.utils import _pytree as pytree

from fromnode_graphs.capture.live import subgraphs
from fromnode_graphs.schema import MemoryPlan, PlannedTensor


def memory_plan(root: Any) -> MemoryPlan | None:
    arenas = getattr(root, "meta", {}).get("non_const_buffer_sizes")
    if arenas is None:
        return None
    tensors: dict[int, PlannedTensor] = {}
    for prefix, module in subgraphs(root):
        # A tensor belongs to the op that writes it, rather than to the node that allocates it.
        for node in sorted(module.graph.nodes, key=lambda node: node.target is memory.alloc):
            for spec in pytree.tree_leaves(node.meta.get("spec")) if node.target is not memory.view else ():
                if type(spec).__name__ == "TensorSpec" and spec.mem_offset is not None and None not in spec.lifetime:
                    start, end = spec.lifetime
                    place = {"arena": spec.mem_id, "offset": spec.mem_offset, "size": spec.allocated_memory}
                    tensors.setdefault(id(spec), PlannedTensor(node=prefix + node.name, start=start, end=end, **place))
    return MemoryPlan(arenas=arenas, tensors=list(tensors.values()))
