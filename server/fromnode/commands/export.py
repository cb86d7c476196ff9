"""Write one HTML file that shows and traces the model with no server."""

import argparse
import json
from pathlib import Path

from fromnode.cli import printable
from fromnode.commands.offline import add_file_arguments, open_file, require_ready, scratch_service
from fromnode.errors import StorageError
from fromnode.page.standalone import standalone_page, stored_documents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, help="the file to write (FILE with the ending .html)")


def write_page(path: Path, page: str, *sources: Path) -> None:
    if any(path.resolve() == source.resolve() for source in sources):
        raise StorageError("The output would overwrite the model; pass another path with -o.")
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise StorageError(f"Cannot write {str(path)!r} ({error.strerror}); pass another path with -o.") from None


def run(options: argparse.Namespace) -> int:
    output = options.output or Path(options.file.stem + ".html")
    with scratch_service(options) as service:
        model = open_file(service, options)
        write_page(output, standalone_page(*stored_documents(service.store, model.id)), options.file)
    stages = [stage.model_dump(exclude_none=True) for stage in model.stages]
    print(json.dumps({"output": str(output), "stages": stages}, indent=1) if options.json else printable(str(output)))
    # The page is still worth having when a stage failed, but CI should hear of it.
    require_ready(model)
    return 0
