"""What a backend is, and the recipe that partitions a program for it. Importing this does not import torch."""

import contextlib
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from fromnode_graphs.capture.patches import replaced
from fromnode_graphs.capture.recipe import EdgeOptions, Lowered, Recipe, Report
from fromnode_graphs.kinds import StageKind, recipe_modules

WHY_NO_PARTITION = "executorch.exir.backend.utils:WhyNoPartition.__call__"
REPORTER = "executorch.exir.backend.utils:WhyNoPartitionReporter.report_reject"


class BackendOptions(EdgeOptions):
    def arguments(self) -> dict[str, Any]:
        """Those of the partitioner."""
        return {}

    def of_backend(self) -> dict[str, Any]:
        """The options that a subclass adds, where they are not at their defaults."""
        return self.model_dump(exclude=set(EdgeOptions.model_fields), exclude_defaults=True)


@dataclass(frozen=True)
class Backend:
    """Classes and methods are named as `module:name`, and imported only when they are needed."""

    name: str
    partitioner: str
    compiler: str
    """The class whose `preprocess` packs a partition."""
    refuses_through: str = WHY_NO_PARTITION
    """The method that is called with a node and the reason why it is refused."""
    judges_in: str | None = None
    """If that method is given only the reason: the `is_node_supported` that calls it."""
    options: BackendOptions = field(default_factory=BackendOptions)
    needs: Mapping[str, str] = field(default_factory=dict)
    """Top-level modules that ExecuTorch does not always install, each with what to install."""

    def recipe(self, stage: str, order: int) -> Recipe[EdgeOptions]:
        title = f"Delegated ({self.name})"
        kind = StageKind(id=stage, title=title, order=order, holds=["partitions"], needs=dict(self.needs))
        return Recipe(kind, self.options, self._lower, self.without_compiling)

    def partition(self, program: Any, options: EdgeOptions, report: Report) -> Any:
        """Gives the EdgeProgramManager."""
        from executorch.exir import to_edge_transform_and_lower

        report(f"Partitioning for {self.name}")
        own = options if isinstance(options, BackendOptions) else self.options
        partitioner = pkgutil.resolve_name(self.partitioner)(**own.arguments())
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
        from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult

        with contextlib.ExitStack() as stack:
            nothing = staticmethod(lambda *_: PreprocessResult(processed_bytes=b"", debug_handle_map={}))
            compiler = pkgutil.resolve_name(self.compiler)
            stack.enter_context(replaced(compiler, "preprocess", nothing))
            # The inherited one only calls `preprocess` for each partition.
            if (together := "preprocess_multimethod") in vars(compiler):
                stack.enter_context(replaced(compiler, together, vars(BackendDetails)[together]))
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
