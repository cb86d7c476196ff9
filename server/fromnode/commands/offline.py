"""What the commands that need no server share: one file, made into stages in a store that is thrown away."""

import argparse
import contextlib
import dataclasses
import io
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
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


def wait(service: Service, model_id: str) -> Model:
    """Waits for every stage, showing progress if standard error is a terminal."""
    started = time.monotonic()
    while True:
        model = service.store.model(model_id)
        busy = [stage for stage in model.stages if stage.status in ("pending", "running")]
        if sys.stderr.isatty():
            line = f"{busy[0].title}: {busy[0].step or 'Waiting'} ({time.monotonic() - started:.0f} s)" if busy else ""
            print("\r\x1b[K" + printable(line), end="", file=sys.stderr, flush=True)
        if not busy:
            return model
        time.sleep(0.1)


@contextlib.contextmanager
def scratch_service(options: argparse.Namespace) -> Iterator[Service]:
    with tempfile.TemporaryDirectory(prefix="fromnode-") as folder:
        service = Service(dataclasses.replace(read_settings(options), data_dir=Path(folder), workers=1))
        try:
            yield service
        finally:
            service.queue.close()


def open_file(service: Service, options: argparse.Namespace, stages: Sequence[str] = ()) -> Model:
    model, _ = service.upload(io.BytesIO(without_weights(options.file)), options.file.name)
    model_id = _choose(model, options.model)
    for sibling in model.siblings:
        if sibling.id != model_id:
            service.delete(sibling.id)
    for stage in [*options.stage, *stages]:
        service.request(model_id, stage)
    return wait(service, model_id)


def require_ready(model: Model) -> None:
    for stage in model.stages:
        if stage.error:
            raise LoweringError(stage.error)
