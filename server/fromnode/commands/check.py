"""`fromnode check`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fromnode.commands.flags import command, flag
from fromnode.commands.offline import file_flags, opened_model, require_ready
from fromnode.commands.terminal import json_text, printable
from fromnode.local import Local
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.provenance.check import Checked, Findings, check_stage

_UNWATCHED = "a pass that was not watched"


def _listed(found: Findings) -> list[str]:
    losses = [
        f"{it.stage}:{it.node}  {it.target}  lost its {it.lost} in {it.pass_name or _UNWATCHED}" for it in found.losses
    ]
    return losses + [
        f"{it.stage}:{it.node}  {it.target}  carries the metadata of {it.named}, but came from "
        f"{' and '.join(it.origins) or 'another op'}, in {it.pass_name or _UNWATCHED}"
        for it in found.conflicts
    ]


def _report(checked: Checked) -> list[str]:
    lines = _listed(checked)
    lines.append(f"Ops that lost their provenance or stack trace: {len(checked.losses)}")
    lines.append(f"Ops whose evidence disagrees: {len(checked.conflicts)}")
    if apart := _listed(checked.by_torch):
        lines += ["", "Not counted, since torch or ExecuTorch itself does this:", *(f"  {line}" for line in apart)]
    return lines


@command
@click.argument("files", nargs=-1, required=True, type=Path, metavar="FILE...")
@file_flags
@flag("--strict", is_flag=True, help="also list size arithmetic and runtime asserts")
def run(files: Sequence[Path], as_json: bool, label: str | None, stages: list[str], strict: bool, **limits: Any) -> int:
    """List the ops that lost their provenance or stack trace, or whose evidence disagrees, with the pass.

    Exits with 1 if any is the doing of your own passes.
    """
    with opened_model(Local(files, limits, label=label), stages) as (service, model):
        require_ready(model)
        graphs = {state.id: service.store.stages.graph(model.id, state.id) for state in model.stages}
    pairs = [(graphs[graph.parent], graph) for graph in graphs.values() if graph.parent]
    if not pairs:
        raise BadInputError(
            "No stage of this file was made from another, so there is nothing to check; record a lowering."
        )
    checked = Checked()
    for earlier, later in pairs:
        check_stage(earlier, later, checked, strict=strict)
    print(json_text(checked, exclude_none=False) if as_json else "\n".join(map(printable, _report(checked))))
    return 1 if checked.losses or checked.conflicts else 0
