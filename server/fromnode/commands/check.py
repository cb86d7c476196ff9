"""`fromnode check`"""

import json
from pathlib import Path
from typing import Any

from fromnode.commands.flags import command, flag
from fromnode.commands.offline import file_flags, open_file, require_ready, scratch_service
from fromnode.commands.terminal import printable
from fromnode_graphs.check import find_losses
from fromnode_graphs.errors import BadInputError


@command
@file_flags
@flag("--strict", is_flag=True, help="also list size arithmetic and runtime asserts")
def run(file: Path, as_json: bool, label: str | None, stages: list[str], strict: bool, **limits: Any) -> int:
    """List the ops that lost their provenance or stack trace, with the pass that lost it.

    Exits with 1 if there are any.
    """
    with scratch_service(limits) as service:
        model = open_file(service, file, label, stages)
        require_ready(model)
        graphs = {state.id: service.store.stages.graph(model.id, state.id) for state in model.stages}
    pairs = [(graphs[graph.parent], graph) for graph in graphs.values() if graph.parent]
    if not pairs:
        raise BadInputError(
            "No stage of this file was made from another, so there is nothing to check; record a lowering."
        )
    losses = [loss for earlier, later in pairs for loss in find_losses(earlier, later, strict=strict)]
    if as_json:
        print(json.dumps({"losses": [loss.model_dump() for loss in losses]}, indent=1))
    else:
        for loss in losses:
            culprit = loss.pass_name or "a pass that was not watched"
            print(printable(f"{loss.stage}:{loss.node}  {loss.target}  lost its {loss.lost} in {culprit}"))
        print(f"Ops that lost their provenance or stack trace: {len(losses)}")
    return 1 if losses else 0
