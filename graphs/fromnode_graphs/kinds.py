"""The kinds of stage that a worker can make: one for each recipe."""

import functools
import importlib
import pkgutil
from types import ModuleType
from typing import Any

from pydantic import BaseModel

from fromnode_graphs.schema import Content, StageState, Status

EXPORTED = "exported"
PROGRAM = "program"


class StageKind(BaseModel):
    id: str
    title: str
    order: int
    automatic: bool = False
    holds: list[Content] = []

    def state(self, status: Status, **details: Any) -> StageState:
        return StageState(id=self.id, title=self.title, parent=EXPORTED, status=status, holds=self.holds, **details)


@functools.cache
def recipe_modules() -> list[ModuleType]:
    """Each holds a `RECIPE`, and none imports torch until that is run."""
    packages = [importlib.import_module(f"fromnode_graphs.capture.{name}") for name in ("recipes", "backends")]
    modules = [
        importlib.import_module(found.name)
        for package in packages
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]
    return sorted(modules, key=lambda module: module.RECIPE.kind.order)


@functools.cache
def stage_kinds() -> dict[str, StageKind]:
    return {module.RECIPE.kind.id: module.RECIPE.kind for module in recipe_modules()}
