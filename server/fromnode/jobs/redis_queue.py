"""The queue of a team: RQ on Redis.

The store knows which stages are unfinished, and Redis only carries them to workers. Whatever Redis or a worker
loses is therefore found again by `Service.sweep`, and submitted once more.
"""

import contextlib
import logging
import threading
import time
import uuid

from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.serializers import JSONSerializer

from fromnode.errors import StorageError
from fromnode.settings import Settings
from fromnode.storage.store import Store
from fromnode.jobs.job import run_job
from fromnode.jobs.runner import Runner
from fromnode_graphs.errors import BadInputError

_log = logging.getLogger(__name__)

_NAME = "fromnode"
_LEASE_SECONDS = 10


def _connect(url: str, timeout: float | None) -> Redis:
    try:
        return Redis.from_url(url, socket_connect_timeout=2, socket_timeout=timeout, retry=None)
    except ValueError:
        raise BadInputError("The queue's address is not a Redis URL; write it as redis://HOST:PORT.") from None


def _lease(model_id: str, stage: str) -> str:
    return f"{_NAME}:lease:{model_id}:{stage}"


class RedisQueue:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._redis = _connect(settings.queue, 5)
        self._queue = Queue(_NAME, self._redis, serializer=JSONSerializer)

    def start(self) -> None:
        """The workers are processes of their own."""

    def check(self) -> None:
        try:
            self._redis.ping()
        except RedisError:
            raise StorageError("Redis does not answer; uploads are kept, and are lowered once it is back.") from None

    def length(self) -> int:
        return len(self._store.pending())

    def submit(self, model_id: str, stage: str) -> None:
        name = f"{model_id}-{stage}-"
        with contextlib.suppress(RedisError):
            if not any(job.startswith(name) for job in self._queue.job_ids) and not self._redis.exists(
                _lease(model_id, stage)
            ):
                job_id = name + uuid.uuid4().hex
                self._queue.enqueue_call(
                    perform, (model_id, stage), job_id=job_id, timeout=-1, result_ttl=0, failure_ttl=3600
                )

    def close(self) -> None:
        self._redis.close()


class _Host:
    """What the jobs of one `fromnode worker` share."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.runner = Runner(settings)
        self.leases = _connect(settings.queue, 2)
        self.closing = threading.Event()


_hosts: list[_Host] = []


def perform(model_id: str, stage: str) -> None:
    """RQ calls this by name."""
    (host,) = _hosts
    lease = _lease(model_id, stage)
    if not host.leases.set(lease, 1, nx=True, ex=_LEASE_SECONDS):
        return

    def renew_and_ask() -> bool:
        # Without Redis the job goes on. At worst a second worker makes the same stage, and the first result stays.
        with contextlib.suppress(RedisError):
            host.leases.set(lease, 1, ex=_LEASE_SECONDS)
        return host.closing.is_set()

    try:
        run_job(host.store, host.runner, model_id, stage, renew_and_ask)
    finally:
        with contextlib.suppress(RedisError):
            host.leases.delete(lease)


class _Worker(SimpleWorker):
    def subscribe(self) -> None:
        """fromnode sends workers no commands, and the thread that listens for them can delay a shutdown by a minute."""

    def handle_warm_shutdown_request(self) -> None:
        # A stage can take half an hour. It is given back at once, for another worker to make.
        _hosts[0].closing.set()


def work(store: Store, settings: Settings) -> None:
    """Takes jobs until the process is told to stop, outlasting any absence of Redis."""
    host = _Host(store, settings)
    _hosts[:] = [host]
    host.runner.warm_up()
    try:
        while not host.closing.is_set():
            try:
                worker = _Worker([_NAME], connection=_connect(settings.queue, None), serializer=JSONSerializer)
                worker.max_connection_wait_time = 3
                worker.work(logging_level="WARNING")
            except RedisError as error:
                _log.warning("Redis does not answer (%s); trying again.", error)
            time.sleep(0 if host.closing.is_set() else 1)
    finally:
        host.runner.close()
