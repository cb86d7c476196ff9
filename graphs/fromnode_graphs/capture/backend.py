"""What a backend is, and the recipe that partitions a program for it. Importing this does not import torch."""

import contextlib
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fromnode_graphs.capture.patches import replaced
from fromnode_graphs.capture.recipe import EdgeOptions, Lowered, Recipe, Report
from fromnode_graphs.kinds import StageKind, recipe_modules

WHY_NO_PARTITION = "executorch.exir.backend.utils:WhyNoPartition.__call__"


@dataclass(frozen=True)
class Backend:
    """Classes and methods are named as `module:name`, and imported only when they are needed."""

    name: str
    partitioner: str
    compiler: str
    """The class whose `preprocess` packs a partition."""
    refuses_through: str = WHY_NO_PARTITION
    """The method that is called with a node and the reason why it is refused."""

    def recipe(self, stage: str, order: int) -> Recipe[EdgeOptions]:
        kind = StageKind(id=stage, title=f"Delegated ({self.name})", order=order, holds=["partitions"])
        return Recipe(kind, EdgeOptions(), self._lower, self.without_compiling)

    def partition(self, program: Any, options: EdgeOptions, report: Report) -> Any:
        """Gives the EdgeProgramManager."""
        from executorch.exir import to_edge_transform_and_lower

        report(f"Partitioning for {self.name}")
        partitioner = pkgutil.resolve_name(self.partitioner)()
        return to_edge_transform_and_lower(program, partitioner=[partitioner], compile_config=options.config())

    def _lower(self, program: Any, options: EdgeOptions, report: Report) -> Lowered:
        from fromnode_graphs.capture.live import Live

        return Lowered(Live.of(self.partition(program, options, report).exported_program()))

    @property
    def runtime_id(self) -> str:
        """The name by which a .pte calls it."""
        return self.compiler.rpartition(":")[2]

    @contextlib.contextmanager
    def without_compiling(self) -> Iterator[None]:
        """The partitions are decided before the backend packs any weights."""
        import torch
        from executorch.exir.backend.backend_details import PreprocessResult

        with contextlib.ExitStack() as stack:
            nothing = staticmethod(lambda *_: PreprocessResult(processed_bytes=b"", debug_handle_map={}))
            stack.enter_context(replaced(pkgutil.resolve_name(self.compiler), "preprocess", nothing))
            # Copying a program would touch every page of its weights.
            for kind in (torch.Tensor, torch.nn.Parameter):
                stack.enter_context(replaced(kind, "__deepcopy__", lambda tensor, _memo: tensor))
            yield


def backends() -> list[Backend]:
    return [module.BACKEND for module in recipe_modules() if hasattr(module, "BACKEND")]


def backend_of(partitioner: object) -> Backend:
    """Told by class names, since importing a backend only to compare with it can be slow, or download an SDK."""
    kinds = [f"{kind.__module__}:{kind.__name__}" for kind in type(partitioner).__mro__]
    unknown = Backend(type(partitioner).__name__, partitioner=kinds[0], compiler="")
    return next((backend for backend in backends() if backend.partitioner in kinds), unknown)
