"""The memory plan that `to_executorch` leaves in a graph's metadata."""

from typing import Any

from torch.utils import _pytree as pytree

from fromnode_graphs.capture.live import body_of
from fromnode_graphs.schema.graph import MemoryPlan, PlannedTensor


class _Planned:
    """ExecuTorch counts each graph's steps from 0. Here a branch's steps also fall inside the step of its caller."""

    def __init__(self) -> None:
        self.tensors: dict[int, PlannedTensor] = {}
        self._clock = 0

    def add(self, module: Any, prefix: str) -> None:
        from executorch.exir import memory

        # The frees are put in after the planning.
        nodes = [node for node in module.graph.nodes if node.target is not memory.free]
        spans = [self._step(module, node, prefix) for node in nodes]
        # A tensor belongs to the op that writes it, rather than to the node that allocates it.
        for node in sorted(nodes, key=lambda node: node.target is memory.alloc):
            for spec in pytree.tree_leaves(node.meta.get("spec")) if node.target is not memory.view else ():
                if type(spec).__name__ == "TensorSpec" and spec.mem_offset is not None and None not in spec.lifetime:
                    start, end = spec.lifetime
                    alive = [spans[min(step, len(spans) - 1)][side] for side, step in enumerate(spec.lifetime)]
                    place = {"arena": spec.mem_id, "offset": spec.mem_offset, "size": spec.allocated_memory}
                    tensor = PlannedTensor(node=prefix + node.name, start=start, end=end, alive=alive, **place)
                    self.tensors.setdefault(id(spec), tensor)

    def _step(self, module: Any, node: Any, prefix: str) -> tuple[int, int]:
        first = self._clock
        for used in node.all_input_nodes:
            if (body := body_of(module, used)) and not body.signature:
                self.add(body.module, f"{prefix}{used.target}/")
        self._clock += 1
        return first, self._clock - 1


def memory_plan(root: Any) -> MemoryPlan | None:
    arenas = getattr(root, "meta", {}).get("non_const_buffer_sizes")
    if arenas is None:
        return None
    planned = _Planned()
    planned.add(root, "")
    return MemoryPlan(arenas=arenas, tensors=list(planned.tensors.values()))
