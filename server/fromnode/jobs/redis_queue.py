"""The queue of a team, as its servers see it: RQ on Redis. `redis_worker` is the other end."""

import contextlib
import functools
import time
import uuid
from typing import cast

from redis import Redis, RedisError
from rq import Queue
from rq.serializers import JSONSerializer

from fromnode.errors import StorageError
from fromnode.jobs.queue import QueueStalledError, StageQueue
from fromnode.settings import Settings
from fromnode.storage import layout
from fromnode.storage.shares import made_up_once
from fromnode.storage.store import Store
from fromnode_graphs.errors import BadInputError

# Each worker as STORE:NAME, with the time until which it counts as there. RQ's own list keeps a killed one for minutes.
WORKERS = "fromnode:workers"
# Each store whose servers have jobs that wait, likewise.
WAITING = "fromnode:waiting"
_WAITING_SECONDS = 10
_PERFORM = "fromnode.jobs.redis_worker.perform"


def store_identity(store: Store) -> str:
    """Tells one store from another, by whichever path or address each process reaches it."""
    return made_up_once(store.blobs, layout.IDENTITY)


def queue_name(identity: str) -> str:
    """Each store has its own, so that no worker takes a job whose model it cannot find."""
    return f"fromnode-{identity}"


def connect(url: str, timeout: float | None) -> Redis:
    try:
        return Redis.from_url(url, socket_connect_timeout=2, socket_timeout=timeout, retry=None)
    except ValueError:
        raise BadInputError("The queue's address is not a Redis URL; write it as redis://HOST:PORT.") from None


def present(redis: Redis, listing: str) -> list[str]:
    redis.zremrangebyscore(listing, 0, time.time())
    return [name.decode() for name in cast("list[bytes]", redis.zrange(listing, 0, -1))]


class RedisQueue(StageQueue):
    def __init__(self, store: Store, settings: Settings) -> None:
        super().__init__(store)
        self._redis = connect(settings.queue, 5)

    @functools.cached_property
    def _identity(self) -> str:
        return store_identity(self._store)

    @functools.cached_property
    def _queue(self) -> Queue:
        return Queue(queue_name(self._identity), self._redis, serializer=JSONSerializer)

    def submit(self, model_id: str, stage: str) -> None:
        # While Redis is away the job stays pending in the store, where the next sweep finds it.
        with contextlib.suppress(RedisError):
            self._redis.zadd(WAITING, {self._identity: time.time() + _WAITING_SECONDS})
            if (model_id, stage) not in self._queued():
                job_id = f"{model_id}-{stage}-{uuid.uuid4().hex}"
                self._queue.enqueue_call(
                    _PERFORM, (model_id, stage), job_id=job_id, timeout=-1, result_ttl=0, failure_ttl=3600
                )

    def _queued(self) -> list[tuple[str, str]]:
        names = (job_id.rpartition("-")[0].partition("-") for job_id in self._queue.job_ids)
        return [(model_id, stage) for model_id, _, stage in names]

    def line(self) -> list[tuple[str, str]]:
        try:
            workers = present(self._redis, WORKERS)
            if any(worker.startswith(f"{self._identity}:") for worker in workers):
                return self._queued()
        except RedisError:
            raise QueueStalledError("Redis does not answer; this job is kept, and starts once it is back.") from None
        if workers:
            raise QueueStalledError(
                "Every worker uses another store; start `fromnode worker` with this server's --store."
            )
        raise QueueStalledError("No worker is running; this job starts once someone runs `fromnode worker`.")

    def check(self) -> None:
        try:
            self._redis.ping()
        except RedisError:
            raise StorageError("Redis does not answer; uploads are kept, and are lowered once it is back.") from None

    def start(self) -> None:
        """The workers are processes of their own."""

    def close(self) -> None:
        self._redis.close()
