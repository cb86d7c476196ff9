"""What a recipe is: a standard lowering with options. Importing this does not import torch."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from fromnode_graphs.capture.patches import Patch
from fromnode_graphs.kinds import StageKind, recipe_modules
from fromnode_graphs.schema.graph import Graph, Kernel

if TYPE_CHECKING:
    from torch.export import ExportedProgram

    from fromnode_graphs.capture.live import Live

Report = Callable[[str], None]


class Options(BaseModel):
    """Each field is a bool or a Literal of lower-case words, with a description for the page."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def looser(self) -> list[tuple[Self, str]]:
        """What to try, in order, if these options are refused: each with how a user would write it."""
        return []


class EdgeOptions(Options):
    check_ir_validity: bool = Field(default=True, description="Refuse ops outside core ATen.")
    skip_dim_order: bool = Field(default=False, description="Keep memory formats, in place of the dim order ops.")

    def config(self) -> Any:
        from executorch.exir import EdgeCompileConfig

        return EdgeCompileConfig(_check_ir_validity=self.check_ir_validity, _skip_dim_order=self.skip_dim_order)

    def looser(self) -> list[tuple[Self, str]]:
        unchecked, unordered = {"check_ir_validity": False}, {"skip_dim_order": True}
        return [
            (
                self.model_copy(update=change),
                f"EdgeCompileConfig({', '.join(f'_{name}={value}' for name, value in change.items())})",
            )
            for change in (unchecked, unordered, unchecked | unordered)
            if all(getattr(self, name) != value for name, value in change.items())
        ]


@dataclass
class Lowered:
    live: "Live"
    made_by: str | None = None
    """The name for whatever changed the graph outside the passes that were watched."""
    notices: list[str] = field(default_factory=list)
    code: str | None = None
    kernels: list[Kernel] | None = None
    then: Callable[[Graph], Graph] = lambda graph: graph
    """Makes the stage out of the linked graph."""


Chosen = TypeVar("Chosen", bound=Options)


@dataclass(frozen=True)
class Recipe(Generic[Chosen]):
    kind: StageKind
    options: Chosen
    lower: Callable[["ExportedProgram", Chosen, Report], Lowered]
    weightless: Callable[[], Patch] = contextlib.nullcontext
    """Leaves out the work that a graph with stand-in weights does not need. Never applied to a user's process."""
    takes_shortcuts: bool = True
    """Whether a worker may lower with `capture.shortcuts`."""

    def making(self, kind: StageKind) -> Self:
        """This recipe with the options of one of its kinds."""
        values = {option.name: option.value for option in kind.options}
        return replace(self, kind=kind, options=type(self.options)(**values))


def recipes() -> dict[str, Recipe[Any]]:
    return {module.RECIPE.kind.id: module.RECIPE for module in recipe_modules()}
