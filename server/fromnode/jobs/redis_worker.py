"""`fromnode worker`: takes stages from Redis, one at a time."""

import contextlib
import logging
import threading
import time
import uuid

from redis import RedisError
from rq import SimpleWorker
from rq.serializers import JSONSerializer

from fromnode.jobs.job import make_stage
from fromnode.jobs.redis_queue import WAITING, WORKERS, connect, present, queue_name, store_identity
from fromnode.jobs.runner import Runner
from fromnode.settings import Settings
from fromnode.storage.job_states import HOLD_SECONDS
from fromnode.storage.store import Store
from fromnode_graphs.scratch import remove_left_behind

_log = logging.getLogger(__name__)

# Shorter than a job's hold, so that a job which a dead worker left never seems to wait for that worker.
_PRESENT_SECONDS = 3.5


class _Host:
    """What the jobs of one `fromnode worker` share."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.identity = store_identity(store)
        self._place = settings.store or settings.data_dir
        self.runner = Runner(settings)
        self.redis = connect(settings.queue, 2)
        self.closing = threading.Event()

    def announce_until_closing(self) -> None:
        name, has_warned = f"{self.identity}:{uuid.uuid4().hex}", False
        while not self.closing.is_set():
            with contextlib.suppress(RedisError):
                self.redis.zadd(WORKERS, {name: time.time() + _PRESENT_SECONDS})
                served = {worker.partition(":")[0] for worker in present(self.redis, WORKERS)}
                is_stranded = not served.issuperset(present(self.redis, WAITING))
                if is_stranded and not has_warned:
                    _log.warning(
                        "Jobs wait on a server whose store is not this worker's (%s); pass both the same --store.",
                        self._place,
                    )
                has_warned = is_stranded
            self.closing.wait(1)
        with contextlib.suppress(RedisError):
            self.redis.zrem(WORKERS, name)


_hosts: list[_Host] = []


def perform(model_id: str, stage: str) -> None:
    """RQ calls this by name."""
    (host,) = _hosts
    # Two servers can submit one job at once. This keeps a second worker off it until the store shows the first's hold.
    claim = f"{queue_name(host.identity)}:claim:{model_id}:{stage}"
    if host.redis.set(claim, 1, nx=True, ex=HOLD_SECONDS):
        try:
            make_stage(host.store, host.runner, model_id, stage, host.closing.is_set)
        finally:
            with contextlib.suppress(RedisError):
                host.redis.delete(claim)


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
    remove_left_behind()
    announcer = threading.Thread(target=host.announce_until_closing, name="announcer", daemon=True)
    announcer.start()
    try:
        while not host.closing.is_set():
            try:
                redis = connect(settings.queue, None)
                worker = _Worker([queue_name(host.identity)], connection=redis, serializer=JSONSerializer)
                worker.max_connection_wait_time = 3
                worker.work(logging_level="WARNING")
            except RedisError as error:
                _log.warning("Redis does not answer (%s); trying again.", error)
            time.sleep(0 if host.closing.is_set() else 1)
    finally:
        host.closing.set()
        host.runner.close()
        announcer.join()
