"""Signing in, shared links, and what an operator watches."""

from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from fromnode import __version__
from fromnode.storage import layout
from fromnode.storage.sessions import SESSION_SECONDS
from fromnode.web.access import COOKIE, WRONG_TOKEN, same_secret, session_value
from fromnode.web.guard import PAGE_HEADER
from fromnode.web.routes import CurrentService
from fromnode.web.statuses import problem
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.schema.document import Document

router = APIRouter()


class Health(Document):
    status: str = "ok"
    service: str = "fromnode"
    version: str = __version__


class SignIn(BaseModel):
    token: str


class Share(Document):
    url: str
    """Relative to the server's root, unless the server knows its public address."""


@router.get("/api/health")
async def health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/api/ready", status_code=204)
def ready(service: CurrentService) -> Response:
    """The store and the queue answer; 503 if not."""
    try:
        service.store.blobs.names(layout.UNFINISHED)
        service.queue.check()
    except FromnodeError as error:
        return problem(503, str(error))
    return Response(status_code=204)


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    return Response(request.app.state.metrics.text(), media_type="text/plain; version=0.0.4")


def _set_session(request: Request, public_url: str, value: str, seconds: int) -> Response:
    # One server has several addresses, and a browser sends a cookie back only to the one that it was set for.
    address = urlsplit(request.headers.get(PAGE_HEADER, public_url))
    response = Response(status_code=204)
    response.set_cookie(
        COOKIE,
        value,
        seconds,
        path=address.path.rstrip("/") or "/",
        secure=address.scheme == "https",
        httponly=True,
        samesite="strict",
    )
    return response


@router.post("/api/session", status_code=204)
def sign_in(service: CurrentService, request: Request, body: SignIn) -> Response:
    """Trades the token for a cookie."""
    if not service.token or not same_secret(body.token.strip(), service.token):
        return problem(401, WRONG_TOKEN)
    return _set_session(request, service.settings.public_url, session_value(service.token), SESSION_SECONDS)


@router.delete("/api/session", status_code=204)
def sign_out(service: CurrentService, request: Request) -> Response:
    """Ends the session, for every copy of its cookie."""
    service.sessions.end(request.cookies.get(COOKIE, ""))
    return _set_session(request, service.settings.public_url, "", 0)


@router.post("/api/models/{id}/share")
def share(service: CurrentService, id: str) -> Share:
    """The model's link. With a token set, it holds a key that reads this one model."""
    name = service.shares.share(id) if service.token else service.store.records.get(id).id
    public = service.settings.public_url
    return Share(url=f"{public.rstrip('/')}/m/{name}" if public else f"m/{name}")


@router.delete("/api/models/{id}/share", status_code=204)
def revoke(service: CurrentService, id: str) -> None:
    """Ends every link to the model. Sharing it again makes a new key."""
    service.shares.revoke(id)
