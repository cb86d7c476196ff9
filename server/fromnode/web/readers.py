"""What stands between every route and the reader of a shared link, so that no route can forget it."""

import contextlib
import functools
import gzip

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fromnode.storage.store import Store
from fromnode.tasks.packed import pack
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.sources.outgoing import outgoing


def _outgoing(store: Store, model_id: str, document: bytes) -> bytes:
    names = None
    # The answer may be that the model is gone.
    with contextlib.suppress(FromnodeError):
        names = store.record(model_id).paths
    return outgoing(document, names or {})


# Many people open one link, and they all ask for the same few graphs.
@functools.lru_cache(maxsize=8)
def _packed_outgoing(store: Store, model_id: str, packed: bytes) -> bytes:
    return pack(_outgoing(store, model_id, gzip.decompress(packed)))


class ForReader:
    """Rewrites each JSON answer. The one other kind, the standalone page, is rewritten for everyone."""

    def __init__(self, app: ASGIApp, model_id: str) -> None:
        self._app = app
        self._model_id = model_id

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        messages: list[Message] = []

        async def hold_back(message: Message) -> None:
            messages.append(message)

        await self._app(scope, receive, hold_back)
        start, *parts = messages
        headers = MutableHeaders(scope=start)
        body = b"".join(part.get("body", b"") for part in parts)
        if headers.get("content-type", "").startswith("application/json"):
            rewrite = _packed_outgoing if headers.get("content-encoding") == "gzip" else _outgoing
            body = await run_in_threadpool(rewrite, scope["app"].state.service.store, self._model_id, body)
            headers["content-length"] = str(len(body))
        await send(start)
        await send({"type": "http.response.body", "body": body})
