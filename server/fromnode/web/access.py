"""Who may do what on a server with a token. Whatever is not named here is refused, before any body is read."""

import hmac
import re

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from fromnode.storage.sessions import Sessions
from fromnode.storage.sessions import session_value as session_value
from fromnode.storage.shares import KEY, Shares
from fromnode.web.guard import PAGE_HEADER
from fromnode.web.readers import ForReader
from fromnode.web.statuses import problem, refusal
from fromnode_graphs.errors import FromnodeError

COOKIE = "fromnode"
WRONG_TOKEN = "That is not this server's token; ask whoever runs it."

_PUBLIC = re.compile(r"/|/m/[^/]+/?|/static/.*|/favicon\.ico|/api/(health|ready)|/openapi\.json")
_SHARED = re.compile(rf"/api/models/({KEY.pattern})(/.*)?")


def same_secret(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def _why_refused(connection: HTTPConnection) -> str:
    if "authorization" in connection.headers:
        return WRONG_TOKEN
    if _SHARED.fullmatch(connection.scope["path"]):
        return "A shared link can only read its model; sign in to change it, or ask the link's sender."
    if PAGE_HEADER in connection.headers:
        return "This needs the server's token; sign in first."
    return "This needs the server's token; sign in, or send it as 'Authorization: Bearer TOKEN'."


class Access:
    def __init__(self, app: ASGIApp, token: str, shares: Shares) -> None:
        self._app = app
        self._token = token
        self._shares = shares
        self._sessions = Sessions(shares.blobs, token)

    async def _is_member(self, connection: HTTPConnection) -> bool:
        if same_secret(connection.headers.get("authorization", ""), f"Bearer {self._token}"):
            return True
        cookie = connection.cookies.get(COOKIE)
        return cookie is not None and await run_in_threadpool(self._sessions.is_open, cookie)

    async def _decide(self, scope: Scope) -> ASGIApp:
        path, reading, connection = scope["path"], scope["method"] in ("GET", "HEAD"), HTTPConnection(scope)
        if (reading and _PUBLIC.fullmatch(path)) or path == "/api/session":
            return self._app
        is_member = await self._is_member(connection)
        only_asks = scope["method"] == "POST" and path.endswith("/explain") and path.count("/") == 4
        if (reading or only_asks or is_member) and (shared := _SHARED.fullmatch(path)):
            model_id = await run_in_threadpool(self._shares.model_of, shared[1])
            if model_id is None:
                return problem(404, "This link was revoked, or its model was deleted; ask its sender for a new one.")
            scope["path"] = f"/api/models/{model_id}{shared[2] or ''}"
            if not is_member:
                scope.setdefault("state", {})["share_key"] = shared[1]
                return ForReader(self._app, model_id)
        return self._app if is_member else problem(401, _why_refused(connection))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            app = await self._decide(scope) if scope["type"] == "http" else self._app
        except FromnodeError as error:
            app = refusal(error)
        await app(scope, receive, send)
