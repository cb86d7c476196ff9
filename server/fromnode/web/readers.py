"""What stands between every route and the reader of a shared link, so that no route can forget it."""

import functools
import gzip

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fromnode.page.homes import without_home
from fromnode.storage.packing import pack


# Many people open one link, and they all ask for the same few graphs.
@functools.lru_cache(maxsize=8)
def _packed_without_home(packed: bytes) -> bytes:
    return pack(without_home(gzip.decompress(packed)))


class HidingHomes:
    """Rewrites each JSON answer. The one other kind, the standalone page, hides them from everyone."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        messages: list[Message] = []

        async def hold_back(message: Message) -> None:
            messages.append(message)

        await self._app(scope, receive, hold_back)
        start, *parts = messages
        headers = MutableHeaders(scope=start)
        body = b"".join(part.get("body", b"") for part in parts)
        if headers.get("content-type", "").startswith("application/json"):
            hide = _packed_without_home if headers.get("content-encoding") == "gzip" else without_home
            body = await run_in_threadpool(hide, body)
            headers["content-length"] = str(len(body))
        await send(start)
        await send({"type": "http.response.body", "body": body})
