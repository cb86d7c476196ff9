"""Keeps other web pages and accounts from using this server, and oversized bodies from filling its disk."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fromnode.settings import GIB, Settings, is_loopback
from fromnode.web.peer import is_another_account
from fromnode.web.statuses import problem
from fromnode_graphs import limits

PAGE_HEADER = "Fromnode-Page"
"""The address of the page's root, which a proxy hides from the server. A browser lets no other site's page send it."""

_LARGEST_JSON_BODY = 2**20
_TAKES_FILES = re.compile(r"/api/models(/[^/]+/(numbers|accuracy|profiles|origin))?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob: data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _parts(address: str) -> tuple[str, str]:
    """The host with its port, and without."""
    try:
        parts = urlsplit(address)
        return parts.netloc.lower(), parts.hostname or ""
    except ValueError:
        return "", ""


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._public = _parts(settings.public_url)[0]
        self._prefix = urlsplit(settings.public_url).path.rstrip("/")

    def _refusal(self, scope: Scope, headers: Headers) -> str | None:
        path = scope["path"]
        host, name = _parts("//" + headers.get("host", ""))
        has_token = self._settings.is_shared or bool(self._settings.token.strip())
        # A page can point its own domain at 127.0.0.1, but the Host header then still names that domain.
        # A shared server has many names, and its token to guard it.
        if not has_token and not is_loopback(name):
            return "This server answers only to localhost; open it by that name, or start it with --public-url."
        if not has_token and scope.get("client") and is_another_account(scope["client"], scope["server"]):
            return "This server is another account's; start your own with another --port, or ask for one with --token."
        if PAGE_HEADER in headers:
            if has_token or is_loopback(_parts(headers[PAGE_HEADER])[1]):
                return None
            return (
                "This server has no token, so it answers only to localhost; "
                "to reach it through this proxy, start it with --public-url or --token."
            )
        # The page's own script is fetched with an Origin too, and holds no data.
        is_foreign = "origin" in headers and _parts(headers["origin"])[0] not in {host, self._public} - {""}
        if is_foreign and not path.startswith("/static/"):
            return "A page from another site may not use this server; open fromnode's own page."
        return None

    def _body_limit(self, scope: Scope) -> tuple[float, str]:
        if scope["path"].endswith("/explain"):
            return limits.LOG_BYTES + _LARGEST_JSON_BODY, "The log is over 256 MiB; give the part around the error."
        if scope["path"].endswith("/sources"):
            return 2 * limits.SOURCE_BYTES, "The source files are over 16 MiB; drop the ones that you need on the page."
        if scope["method"] == "POST" and _TAKES_FILES.fullmatch(scope["path"]):
            gib = self._settings.max_upload_gib
            return gib * GIB, f"The upload is over {gib:g} GiB; drop it in the browser, which leaves the weights out."
        return _LARGEST_JSON_BODY, "The request's body is over 1 MiB; send a file as the multipart field 'file'."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # Some proxies take the prefix off, and some do not.
        if self._prefix and scope["path"].startswith(f"{self._prefix}/"):
            scope["path"] = scope["path"].removeprefix(self._prefix)
        headers = Headers(scope=scope)
        room, too_large = self._body_limit(scope)

        async def receive_within_limit() -> Message:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room < 0:
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        app = self._app
        if refusal := self._refusal(scope, headers):
            app = problem(403, refusal)
        elif float(headers.get("content-length", 0)) > room:
            app = problem(413, too_large)
        return await app(scope, receive_within_limit, send_with_headers)
