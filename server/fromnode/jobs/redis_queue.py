"""The queue of a team, as its servers see it: RQ on Redis. `redis_worker` is the other end."""

import contextlib
import time
import uuid

from redis import Redis, RedisError
from rq import Queue
from rq.serializers import JSONSerializer

from fromnode.errors import StorageError
from fromnode.jobs.queue import QueueStalledError, StageQueue
from fromnode.settings import Settings
from fromnode.storage.store import Store
from fromnode_graphs.errors import BadInputError

QUEUE = "fromnode"
# Each worker, with the time until which it counts as there. RQ's own list keeps a killed one for minutes.
WORKERS = "fromnode:workers"

_PERFORM = "fromnode.jobs.redis_worker.perform"


def connect(url: str, timeout: float | None) -> Redis:
    try:
        return Redis.from_url(url, socket_connect_timeout=2, socket_timeout=timeout, retry=None)
    except ValueError:
        raise BadInputError("The queue's address is not a Redis URL; write it as redis://HOST:PORT.") from None


class RedisQueue(StageQueue):
    def __init__(self, store: Store, settings: Settings) -> None:
        super().__init__(store)
        self._redis = connect(settings.queue, 5)
        self._queue = Queue(QUEUE, self._redis, serializer=JSONSerializer)

    def submit(self, model_id: str, stage: str) -> None:
        # While Redis is away the job stays pending in the store, where the next sweep finds it.
        with contextlib.suppress(RedisError):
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
            if self._redis.zcount(WORKERS, time.time(), "+inf"):
                return self._queued()
        except RedisError:
            raise QueueStalledError("Redis does not answer; this job is kept, and starts once it is back.") from None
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
