"""List the ops that lost their provenance or stack trace, with the pass that lost it. Exits with 1 if there are any."""

import argparse
import json

from fromnode.cli import printable
from fromnode.commands.offline import add_file_arguments, open_file, require_ready, scratch_service
from fromnode_graphs.check import find_losses
from fromnode_graphs.errors import BadInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.add_argument("--strict", action="store_true", help="also list size arithmetic and runtime asserts")


def run(options: argparse.Namespace) -> int:
    with scratch_service(options) as service:
        model = open_file(service, options)
        require_ready(model)
        graphs = {state.id: service.store.graph(model.id, state.id) for state in model.stages}
    pairs = [(graphs[graph.parent], graph) for graph in graphs.values() if graph.parent]
    if not pairs:
        raise BadInputError(
            "No stage of this file was made from another, so there is nothing to check; record a lowering."
        )
    losses = [loss for earlier, later in pairs for loss in find_losses(earlier, later, strict=options.strict)]
    if options.json:
        print(json.dumps({"losses": [loss.model_dump() for loss in losses]}, indent=1))
    else:
        for loss in losses:
            culprit = loss.pass_name or "a pass that was not watched"
            print(printable(f"{loss.stage}:{loss.node}  {loss.target}  lost its {loss.lost} in {culprit}"))
        print(f"Ops that lost their provenance or stack trace: {len(losses)}")
    return 1 if losses else 0
