"""What the commands that need no server share: one file, made into stages in a store that is thrown away."""

import argparse
import contextlib
import dataclasses
import io
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fromnode.cli import printable
from fromnode.client import without_weights
from fromnode.commands.options import add_settings, read_settings
from fromnode.service import Service
from fromnode_graphs.errors import LoweringError, NotFoundError, quoted
from fromnode_graphs.kinds import stage_kinds
from fromnode_graphs.schema import Model


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a .pt2, an ETRecord or a saved recording")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--model", metavar="NAME", help="which model, if the archive holds several")
    extra = [kind.id for kind in stage_kinds().values() if not kind.automatic]
    parser.add_argument("--stage", action="append", default=[], choices=extra, help="also make this stage; may repeat")
    add_settings(parser, ("worker_seconds", "worker_gib"))


def _choose(model: Model, wanted: str | None) -> str:
    labels = {sibling.name.rpartition(": ")[2]: sibling.id for sibling in model.siblings}
    if wanted in labels:
        return labels[wanted]
    if labels:
        raise NotFoundError(
            f"The archive holds several models; pass --model with one of {', '.join(map(quoted, labels))}."
        )
    return model.id


@contextlib.contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Shows the present step on one line of standard error, if that is a terminal."""
    started = time.monotonic()

    def show(text: str) -> None:
        if sys.stderr.isatty():
            line = text and f"{printable(text)} ({time.monotonic() - started:.0f} s)"
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")


@contextlib.contextmanager
def scratch_service(options: argparse.Namespace) -> Iterator[Service]:
    with (
        tempfile.TemporaryDirectory(prefix="fromnode-") as folder,
        Service(dataclasses.replace(read_settings(options), data_dir=Path(folder), workers=1)) as service,
    ):
        yield service


def open_file(service: Service, options: argparse.Namespace, stages: Sequence[str] = ()) -> Model:
    model, _ = service.upload(io.BytesIO(without_weights(options.file)), options.file.name)
    model_id = _choose(model, options.model)
    for sibling in model.siblings:
        if sibling.id != model_id:
            service.delete(sibling.id)
    for stage in [*options.stage, *stages]:
        service.request(model_id, stage)
    with progress_line() as show:
        return service.wait(model_id, lambda stage: show(f"{stage.title}: {stage.step or 'Waiting'}"))


def require_ready(model: Model) -> None:
    for stage in model.stages:
        if stage.error:
            raise LoweringError(stage.error)
