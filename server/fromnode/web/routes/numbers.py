"""Two files as one model, and the figures that are attached to a model."""

import contextlib
import functools
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import BaseModel

from fromnode.files import clean_name
from fromnode.tasks.tables import table_json
from fromnode.web.routes import CurrentService, respond
from fromnode_graphs import limits
from fromnode_graphs.errors import TooLargeError
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.model import Model
from fromnode_graphs.schema.numbers import DecimalMark, Numbers
from fromnode_graphs.scratch import ScratchFolder

router = APIRouter(prefix="/api/models/{id}")


class Other(BaseModel):
    other: str


class Attached(Document):
    id: str
    numbers: Numbers


@router.post("/pair", response_model=Model)
def pair(service: CurrentService, id: str, body: Other) -> Response:
    """A new model of two uploads: float beside quantized, or this build beside a newer. Unrelated files are refused."""
    return respond(service.answers.describe(service.uploads.pair(id, body.other)))


@router.post(
    "/numbers",
    response_model=Attached,
)
def add_table(
    service: CurrentService,
    id: str,
    file: UploadFile,
    key: Annotated[str | None, Form(description="The heading of the column that names the nodes.")] = None,
    stage: Annotated[str | None, Form(description="The stage whose nodes it names.")] = None,
    decimal: Annotated[DecimalMark | None, Form()] = None,
    heading_row: Annotated[int | None, Form(ge=0, description="Counted from 1; 0 if there is none.")] = None,
    on_screen: Annotated[list[str] | None, Form(description="The stages to prefer if several have the names.")] = None,
) -> Response:
    """Takes a CSV or JSON table that is keyed by node name or debug handle. `reading` says what was understood."""
    content = file.file.read(limits.TABLE_BYTES + 1)
    if len(content) > limits.TABLE_BYTES:
        raise TooLargeError(
            f"The table is over {limits.TABLE_BYTES // limits.MIB} MiB; leave out the columns that you do not need."
        )
    ready = [stage.id for stage in service.store.model(id).stages if stage.status == "ready"]
    graphs = [service.store.stages.packed(id, stage) for stage in ready]
    read = functools.partial(
        table_json, key=key, stage=stage, decimal=decimal, heading_row=heading_row, on_screen=on_screen or ()
    )
    numbers = service.capped.run(read, content, clean_name(file.filename or "table"), graphs)
    # As text, since a large table would take ten times the memory as a document.
    answer = b'{"id":"%b","numbers":%b}' % (service.store.numbers.add(id, numbers).encode(), numbers)
    return Response(answer, media_type="application/json")


def _spooled(upload: UploadFile, folder: Path) -> Path:
    path = Path(tempfile.mkdtemp(dir=folder)) / (
        clean_name(upload.filename or "").replace("/", "_").lstrip(".")[-60:] or "file"
    )
    with path.open("wb") as copy:
        shutil.copyfileobj(upload.file, copy)
    return path


@router.post(
    "/accuracy", response_model=Attached, responses={202: {"model": Model, "description": "With `wait=false`."}}
)
def measure_accuracy(
    service: CurrentService,
    id: str,
    files: list[UploadFile],
    inputs: Annotated[Literal["example", "random"], Form()] = "example",
    inputs_file: UploadFile | None = None,
    wait: bool = True,
) -> Response:
    """Takes the model's whole files, weights and all, runs both graphs, and keeps only the statistics.

    With `wait=false` it answers at once with the model, whose `measurement` follows the job.
    """
    service.store.records.get(id)
    folder = ScratchFolder()
    with contextlib.ExitStack() as if_refused:
        if_refused.callback(folder.remove)
        paths = [_spooled(upload, folder.path) for upload in files]
        chosen = str(_spooled(inputs_file, folder.path)) if inputs_file else inputs
        outcome = service.measurements.request(id, paths, chosen, release_files=folder.remove)
        if_refused.pop_all()
    if not wait:
        return respond(service.answers.describe(service.store.model(id)), 202)
    numbers_id, numbers = outcome.result()
    return respond(Attached(id=numbers_id, numbers=numbers))


@router.post("/accuracy/cancel", response_model=Model)
def cancel_accuracy(service: CurrentService, id: str) -> Response:
    """Stops the model's measurements that wait or run."""
    return respond(service.answers.describe(service.measurements.cancel(id)))


@router.get("/numbers/{numbers}", response_model=Numbers)
def get_numbers(service: CurrentService, id: str, numbers: str) -> Response:
    return Response(service.store.numbers.content(id, numbers), media_type="application/json")


@router.delete("/numbers/{numbers}", status_code=204)
def delete_numbers(service: CurrentService, id: str, numbers: str) -> None:
    service.store.delete_numbers(id, numbers)
