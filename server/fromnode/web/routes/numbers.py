"""Two files as one model, and the figures that are attached to a model."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import BaseModel

from fromnode.storage.ingest import clean_name
from fromnode.jobs.measuring import measure
from fromnode.web.routes import CurrentService, respond
from fromnode_graphs import limits
from fromnode_graphs.errors import TooLargeError
from fromnode_graphs.read.table import read_table
from fromnode_graphs.schema import Document, Model, Numbers

router = APIRouter(prefix="/api/models/{id}")


class Other(BaseModel):
    other: str


class Attached(Document):
    id: str
    numbers: Numbers


@router.post("/pair", response_model=Model)
def pair(service: CurrentService, id: str, body: Other) -> Response:
    """A new model of two uploads: float beside quantized, or two exports. Unrelated files are refused."""
    return respond(service.describe(service.pair(id, body.other)))


@router.post("/numbers", response_model=Attached)
def add_table(service: CurrentService, id: str, file: UploadFile) -> Response:
    """Takes a CSV or JSON table that is keyed by node name or debug handle."""
    content = file.file.read(limits.TABLE_BYTES + 1)
    if len(content) > limits.TABLE_BYTES:
        raise TooLargeError(
            f"The table is over {limits.TABLE_BYTES // limits.MIB} MiB; leave out the columns that you do not need."
        )
    graphs = [service.store.graph(id, stage.id) for stage in service.store.model(id).stages if stage.status == "ready"]
    numbers = read_table(content, clean_name(file.filename or "table"), graphs)
    return respond(Attached(id=service.store.add_numbers(id, numbers), numbers=numbers))


def _spooled(upload: UploadFile, folder: Path) -> Path:
    path = Path(tempfile.mkdtemp(dir=folder)) / (
        clean_name(upload.filename or "").replace("/", "_").lstrip(".")[-60:] or "file"
    )
    with path.open("wb") as copy:
        shutil.copyfileobj(upload.file, copy)
    return path


@router.post("/accuracy", response_model=Attached)
def measure_accuracy(
    service: CurrentService,
    id: str,
    files: list[UploadFile],
    inputs: Annotated[Literal["example", "random"], Form()] = "example",
    inputs_file: UploadFile | None = None,
) -> Response:
    """Takes the model's whole files, weights and all, runs both graphs, and keeps only the statistics."""
    service.store.record(id)
    with tempfile.TemporaryDirectory(prefix="fromnode-") as name:
        paths = [_spooled(upload, Path(name)) for upload in files]
        numbers = measure(service, id, paths, str(_spooled(inputs_file, Path(name))) if inputs_file else inputs)
    return respond(Attached(id=service.store.add_numbers(id, numbers), numbers=numbers))


@router.get("/numbers/{numbers}", response_model=Numbers)
def get_numbers(service: CurrentService, id: str, numbers: str) -> Response:
    return Response(service.store.numbers(id, numbers), media_type="application/json")


@router.delete("/numbers/{numbers}", status_code=204)
def delete_numbers(service: CurrentService, id: str, numbers: str) -> None:
    service.store.delete_numbers(id, numbers)
