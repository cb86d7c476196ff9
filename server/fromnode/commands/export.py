"""`fromnode export`"""

import json
import sys
from pathlib import Path
from typing import Any

from fromnode.commands.flags import command, flag
from fromnode.commands.local_sources import local_sources
from fromnode.commands.offline import file_flags, open_file, require_ready, scratch_service
from fromnode.commands.terminal import printable
from fromnode.output import check_output, write_output
from fromnode.page.standalone import standalone_page, stored_documents
from fromnode_graphs.findings.text import whole_files_text


@command
@file_flags
@flag("--output", "-o", type=Path, help="the file to write (FILE with the ending .html)")
@flag("--whole-files", is_flag=True, help="put a recording's whole source files into the page, and list them")
def run(
    file: Path,
    as_json: bool,
    label: str | None,
    stages: list[str],
    output: Path | None,
    whole_files: bool,
    **limits: Any,
) -> int:
    """Write one HTML file that shows and traces the model with no server."""
    output = output or Path(file.stem + ".html")
    check_output(output, "page")
    with scratch_service(limits) as service:
        model = open_file(service, file, label, stages)
        saved, documents = stored_documents(service.store, model.id)
        service.sources.lend(model.id, local_sources([file]))
        sources = service.sources.get(model.id, for_reader=not whole_files)
    sources.files = {(saved.paths or {}).get(path, path): text for path, text in sources.files.items()}
    documents |= {"sources": sources.to_json()} if sources.files else {}
    write_output(output, standalone_page(saved, documents).encode(), "page")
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
