"""The kinds of stage that a worker can make: one for each module of `capture/stages`."""

import ast
import functools
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from fromnode_graphs.schema import Content, StageState, Status

EXPORTED = "exported"


class StageKind(BaseModel):
    id: str
    title: str
    order: int
    automatic: bool = False
    holds: list[Content] = []

    def state(self, status: Status, **details: Any) -> StageState:
        return StageState(id=self.id, title=self.title, parent=EXPORTED, status=status, holds=self.holds, **details)


@functools.cache
def stage_kinds() -> dict[str, StageKind]:
    """Reads each module's `KIND` literal from its source, since importing the module would import torch."""
    kinds = []
    for path in (Path(__file__).parent / "capture" / "stages").glob("[a-z]*.py"):
        for statement in ast.parse(path.read_bytes()).body:
            if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "KIND":
                kinds.append(StageKind(id=path.stem, **ast.literal_eval(statement.value)))
    return {kind.id: kind for kind in sorted(kinds, key=lambda kind: kind.order)}
