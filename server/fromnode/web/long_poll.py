"""Holds a request for a model until that has changed. It takes a thread only for each look at the store."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool

from fromnode.storage.changes import LOOK_SECONDS, Changes
from fromnode_graphs.schema.model import Model

# Less than the time that a server gives its requests when it is stopped, and than any proxy's patience.
LONGEST_WAIT_SECONDS = 4


async def next_revision(
    changes: Changes, model_id: str, look: Callable[[], Model], since: str, seconds: float
) -> Model:
    """The model once its revision is not `since`, or else as it is after `seconds`."""
    deadline = time.monotonic() + min(seconds, LONGEST_WAIT_SECONDS)
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    with changes.waking(model_id, lambda: loop.call_soon_threadsafe(changed.set)):
        while True:
            changed.clear()
            model = await run_in_threadpool(look)
            left = deadline - time.monotonic()
            if model.revision != since or left <= 0:
                return model
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(left, LOOK_SECONDS))
