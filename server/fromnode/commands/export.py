"""`fromnode export`"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fromnode.commands.flags import command, flag
from fromnode.commands.local_sources import local_sources
from fromnode.commands.offline import file_flags, opened_model, require_ready
from fromnode.commands.terminal import printable
from fromnode.local import Local
from fromnode.output import check_output, write_output
from fromnode.saving import saved_page
from fromnode_graphs.findings.text import whole_files_text


@command
@click.argument("files", nargs=-1, required=True, type=Path, metavar="FILE...")
@file_flags
@flag("--output", "-o", type=Path, help="the file to write (the first FILE with the ending .html)")
@flag("--whole-files", is_flag=True, help="put a recording's whole source files into the page, and list them")
def run(
    files: Sequence[Path],
    as_json: bool,
    label: str | None,
    stages: list[str],
    output: Path | None,
    whole_files: bool,
    **limits: Any,
) -> int:
    """Write one HTML file that shows and traces the model with no server."""
    output = output or Path(files[0].stem + ".html")
    check_output(output, "page")
    with opened_model(Local(files, limits, label=label), stages) as (service, model):
        service.sources.lend(model.id, local_sources(files))
        write_output(output, saved_page(service, model.id, whole_files=whole_files).encode(), "page")
        sources = service.sources.get(model.id, for_reader=not whole_files)
    if whole_files:
        held = (
            whole_files_text(output.name, sources.files) if sources.files else "No source file was found as recorded."
        )
        print(printable(f"fromnode: {held}"), file=sys.stderr)
    states = [stage.model_dump(exclude_none=True) for stage in model.stages]
    print(json.dumps({"output": str(output), "stages": states}, indent=1) if as_json else printable(str(output)))
    # The page is still worth having when a stage failed, but CI should hear of it.
    require_ready(model)
    return 0
