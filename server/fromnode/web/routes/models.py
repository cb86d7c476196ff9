"""Uploading, listing, renaming and deleting models, and asking for their stages."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response, UploadFile
from pydantic import BaseModel, Field

from fromnode.files import Named, sort_files
from fromnode.web.long_poll import next_revision
from fromnode.web.routes import CurrentService, respond
from fromnode.web.routes.profiles import MethodName, Ticks
from fromnode_graphs.kinds import chosen_kind, named_values
from fromnode_graphs.schema.model import Model, Models

router = APIRouter(prefix="/api/models")


@router.post("", response_model=Model, responses={201: {"model": Model, "description": "The model is new."}})
def upload(service: CurrentService, file: list[UploadFile], ticks: Ticks = None, method: MethodName = None) -> Response:
    """Takes a .pt2, an ETRecord, a recording or a .pte, whole or without its weights, and starts to lower a .pt2.

    The field may repeat, for files that belong together. Two models become a pair, an ETDump becomes one of the
    model's `profiles`, and a log is left out.
    """
    files = sort_files([(it.file, it.filename or "") for it in file], service.capped)
    model, created = service.uploads.add(files, ticks, method)
    return respond(service.answers.describe(model), 201 if created else 200)


@router.post("/{id}/origin", response_model=Model)
def add_origin(service: CurrentService, id: str, file: UploadFile) -> Response:
    """Takes the recording or ETRecord of a .pte that came alone, and gives a model of both, if they are a pair.

    Any other file becomes a model of its own.
    """
    return respond(service.answers.describe(service.uploads.add_origin(id, Named(file.file, file.filename or ""))))


@router.get("", response_model=Models)
def list_models(service: CurrentService, limit: Annotated[int, Query(ge=1, le=100_000)] = 100) -> Response:
    """The stored models, newest first."""
    return respond(service.answers.listing(service.models.recent(limit)))


class Rename(BaseModel):
    name: str = Field(max_length=200)


@router.patch("/{id}", response_model=Model)
def rename_model(service: CurrentService, id: str, change: Rename) -> Response:
    return respond(service.answers.describe(service.models.rename(id, change.name)))


@router.delete("/{id}", status_code=204)
def delete_model(service: CurrentService, id: str) -> None:
    service.models.delete(id)


@router.get("/{id}", response_model=Model)
async def get_model(
    service: CurrentService, request: Request, id: str, since: str = "", wait: Annotated[float, Query(ge=0)] = 0
) -> Response:
    """With `since`, a `revision`, the answer is held until the model has another, for `wait` seconds and at most 4."""

    def look() -> Model:
        return service.answers.describe(service.store.model(id), getattr(request.state, "share_key", None))

    request.state.is_held = bool(since and wait)
    return respond(await next_revision(service.store.jobs.changes, id, look, since, wait))


@router.post("/{id}/stages/{stage}", response_model=Model)
def request_stage(
    service: CurrentService, id: str, stage: str, option: Annotated[list[str] | None, Query()] = None
) -> Response:
    """Asks for a stage, or retries one that failed. A ready stage is never made again.

    `option` is NAME=VALUE, and may repeat. Other options make another stage, whose id is in the header Fromnode-Stage.
    """
    options = named_values(option or ())
    response = respond(service.answers.describe(service.stages.request(id, stage, options)))
    response.headers["Fromnode-Stage"] = chosen_kind(stage, options).id
    return response


@router.post("/{id}/stages/{stage}/cancel", response_model=Model)
def cancel_stage(service: CurrentService, id: str, stage: str) -> Response:
    return respond(service.answers.describe(service.stages.cancel(id, stage)))
