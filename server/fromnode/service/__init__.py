"""What the routes, the commands and the Python API can do, without HTTP. `Service` puts the parts together."""

from fromnode.capped import Capped
from fromnode.errors import needs_extra
from fromnode.jobs.local_queue import LocalQueue
from fromnode.jobs.pool import WorkerPool
from fromnode.jobs.queue import Room, StageQueue
from fromnode.service.ancestries import Ancestries
from fromnode.service.answers import Answers
from fromnode.service.findings import Findings
from fromnode.service.measurements import Measurements
from fromnode.service.models import Models
from fromnode.service.pairs import Pairs
from fromnode.service.profiles import Profiles
from fromnode.service.sources import SourceTexts
from fromnode.service.stage_jobs import StageJobs
from fromnode.service.upkeep import Upkeep
from fromnode.service.uploads import Uploads
from fromnode.settings import GIB, Settings
from fromnode.storage.blobs import open_blobs
from fromnode.storage.sessions import Sessions
from fromnode.storage.shares import Shares, stored_token
from fromnode.storage.store import Store


def _open_queue(store: Store, pool: WorkerPool, settings: Settings) -> StageQueue:
    if not settings.queue:
        return LocalQueue(store, pool)
    with needs_extra("redis"):
        from fromnode.jobs.redis_queue import RedisQueue
    return RedisQueue(store, settings)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.capped = Capped(settings.reader_gib)
        self.store = store = Store(open_blobs(settings), settings.quota_gib * GIB, self.capped)
        self.shares = Shares(store)
        self.token = settings.token.strip() or (stored_token(store.blobs) if settings.is_shared else "")
        self.sessions = Sessions(store.blobs, self.token)
        # Beside a team's queue these workers only measure, which is too rare to keep torch in memory for.
        self._pool = WorkerPool(settings, stay_warm=not settings.queue)
        self.queue = _open_queue(store, self._pool, settings)
        room = Room(store.jobs, settings.max_queue)
        self.stages = StageJobs(store, self.queue, room)
        self.measurements = Measurements(store, self._pool, room)
        self.models = Models(store, self.shares, self.measurements, settings.expire_days)
        self.sources = SourceTexts(store, is_own_machine=not self.token)
        self.ancestries = Ancestries(store)
        self.findings = Findings(store)
        self.profiles = Profiles(store, self.stages)
        self.pairs = Pairs(store, self.stages)
        self.uploads = Uploads(store, self.stages, self.profiles, self.pairs, expires=bool(settings.expire_days))
        self.answers = Answers(store, self.queue, self._pool, guarded=bool(self.token))
        self._upkeep = Upkeep(store.blobs, self.sessions, self.models, self.stages, self.measurements)

    def start(self) -> None:
        """Warms a worker, and from now on looks after whatever is unfinished or too old."""
        self.queue.start()
        self._upkeep.start()

    def close(self) -> None:
        self._upkeep.stop()
        self._pool.close()
        self.queue.close()

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
