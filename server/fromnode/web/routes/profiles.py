"""The ETDumps that were placed on a model."""

from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from fromnode.files import Named
from fromnode.tasks.stages import trace_json
from fromnode.web.routes import CurrentService
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.profile import Profile

router = APIRouter(prefix="/api/models/{id}/profiles")

Ticks = Annotated[str | None, Form(description="What an ETDump's clock counts: ns, us, ms, or a rate such as 400MHz.")]
MethodName = Annotated[str | None, Form(description="The method that ran, where an ETDump's runs fit several.")]


class AddedProfile(Document):
    id: str
    profile: Profile


@router.post("", response_model=AddedProfile)
def add_profile(
    service: CurrentService, id: str, file: UploadFile, ticks: Ticks = None, method: MethodName = None
) -> Response:
    """Takes an ETDump, and keeps only its times. `profile` is what `fromnode profile` prints."""
    dump = Named(file.file, file.filename or "")
    (profile_id,) = service.profiles.add_all(service.store.records.get(id), [dump], ticks, method)
    profile = service.store.profiles.content(id, profile_id)
    return Response(b'{"id":"%b","profile":%b}' % (profile_id.encode(), profile), media_type="application/json")


@router.get("/{profile}", response_model=Profile)
def get_profile(service: CurrentService, id: str, profile: str) -> Response:
    return Response(service.store.profiles.content(id, profile), media_type="application/json")


@router.get("/{profile}/trace")
def get_trace(service: CurrentService, id: str, profile: str) -> Response:
    """Its timeline in Chrome's trace event format, which Perfetto opens."""
    trace = service.capped.run(trace_json, service.store.profiles.content(id, profile))
    return Response(trace, media_type="application/json")


@router.delete("/{profile}", status_code=204)
def delete_profile(service: CurrentService, id: str, profile: str) -> None:
    """Refused for one of the model's `own_profiles`."""
    service.store.profiles.delete(id, profile)
