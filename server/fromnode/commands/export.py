"""`fromnode export`"""

import json
from pathlib import Path
from typing import Any

from fromnode.commands.flags import command, flag
from fromnode.commands.offline import file_flags, open_file, require_ready, scratch_service
from fromnode.commands.overwriting import check_ending
from fromnode.commands.terminal import printable
from fromnode.errors import StorageError
from fromnode.page.standalone import standalone_page, stored_documents


def write_page(path: Path, page: str, *sources: Path, flag_name: str = "-o") -> None:
    if any(path.resolve() == source.resolve() for source in sources):
        raise StorageError(f"The output would overwrite the model; pass another path with {flag_name}.")
    check_ending(path, flag_name)
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise StorageError(
            f"Cannot write {str(path)!r} ({error.strerror}); pass another path with {flag_name}."
        ) from None


@command
@file_flags
@flag("--output", "-o", type=Path, help="the file to write (FILE with the ending .html)")
def run(file: Path, as_json: bool, label: str | None, stages: list[str], output: Path | None, **limits: Any) -> int:
    """Write one HTML file that shows and traces the model with no server."""
    output = output or Path(file.stem + ".html")
    with scratch_service(limits) as service:
        model = open_file(service, file, label, stages)
        write_page(output, standalone_page(*stored_documents(service.store, model.id)), file)
    states = [stage.model_dump(exclude_none=True) for stage in model.stages]
    print(json.dumps({"output": str(output), "stages": states}, indent=1) if as_json else printable(str(output)))
    # The page is still worth having when a stage failed, but CI should hear of it.
    require_ready(model)
    return 0
