"""What the routes can do, without HTTP."""

import contextlib
import functools
import hashlib
import itertools
import logging
import threading
import time
from collections.abc import Callable
from typing import IO, TYPE_CHECKING

from fromnode.storage.blobs import open_blobs
from fromnode.errors import BusyError, needs_extra
from fromnode.storage.ingest import clean_name, ingest, is_whole
from fromnode.settings import GIB, Settings
from fromnode.storage.shares import Shares, stored_token
from fromnode.storage.store import Store
from fromnode.jobs.job import is_unfinished
from fromnode.jobs.local_queue import LocalQueue
from fromnode_graphs.errors import FromnodeError, NotFoundError, quoted
from fromnode_graphs.kinds import stage_kinds
from fromnode_graphs.pairs.pair import pair_graphs
from fromnode_graphs.schema import Model, StageState

if TYPE_CHECKING:
    from fromnode.jobs.redis_queue import RedisQueue
    from fromnode_graphs.lineage import Ancestry

_log = logging.getLogger(__name__)

_SWEEP_SECONDS = 3
_SWEEPS_PER_EXPIRY = 1200


def _open_queue(store: Store, settings: Settings) -> "LocalQueue | RedisQueue":
    if not settings.queue:
        return LocalQueue(store, settings)
    with needs_extra("redis"):
        from fromnode.jobs.redis_queue import RedisQueue
    return RedisQueue(store, settings)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(open_blobs(settings), settings.quota_gib * GIB)
        self.queue = _open_queue(self.store, settings)
        self.shares = Shares(self.store)
        self.token = settings.token or (stored_token(self.store.blobs) if settings.is_shared else "")
        self._closing = threading.Event()
        self._requesting = threading.Lock()
        self._indexing = threading.Lock()
        self._cached_ancestry = functools.lru_cache(maxsize=4)(self._build_ancestry)

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.set()
        self.queue.close()

    def wait(self, model_id: str, on_progress: Callable[[StageState], None] = lambda _: None) -> Model:
        """The model, once none of its stages is being made."""
        while True:
            model = self.store.model(model_id)
            busy = [stage for stage in model.stages if stage.status in ("pending", "running")]
            if not busy:
                return model
            on_progress(busy[0])
            time.sleep(0.1)

    def start(self) -> None:
        """Warms a worker, and from now on looks after whatever is unfinished or too old."""
        self.queue.start()
        threading.Thread(target=self._keep_house, name="housekeeping", daemon=True).start()

    def _keep_house(self) -> None:
        for turn in itertools.count():
            try:
                if turn % _SWEEPS_PER_EXPIRY == 0:
                    self._walk_models()
                if self.settings.queue:
                    self.sweep()
            except (FromnodeError, OSError) as error:
                _log.warning("Housekeeping failed: %s", error)
            if self._closing.wait(_SWEEP_SECONDS):
                return

    def _walk_models(self) -> None:
        oldest = time.time() - self.settings.expire_days * 86_400 if self.settings.expire_days else 0
        for model in self.recent(None):
            if model.created < oldest:
                self.delete(model.id)
                continue
            unfinished = [stage.id for stage in model.stages if stage.status in ("pending", "running")]
            # A server can die between storing a model and asking for its edge stage.
            for stage in [*unfinished, *(offer.id for offer in model.available if stage_kinds()[offer.id].automatic)]:
                self._ensure(model.id, stage, retry=False)

    def sweep(self) -> None:
        """Submits every unfinished stage again. The queue ignores those that it still has."""
        for model_id, stage in self.store.pending():
            if is_unfinished(self.store, model_id, stage):
                self.queue.submit(model_id, stage)
            else:
                self.store.unmark(model_id, stage)

    def describe(self, model: Model, share_key: str | None = None) -> Model:
        """A model as one caller may see it. A link's holder learns of no other model."""
        if share_key:
            return model.model_copy(
                update={"id": share_key, "access": "reader", "siblings": [], "available": [], "files": None}
            )
        return model.model_copy(update={"access": "member" if self.token else "open"})

    def pair(self, first_id: str, second_id: str) -> Model:
        """Two uploads as one model: a float program beside its quantized one, or two exports side by side."""
        models = [self.store.model(model_id) for model_id in (first_id, second_id)]
        bundle, swapped = pair_graphs(*(self.store.graph(model.id, model.stages[0].id) for model in models))
        first, second = reversed(models) if swapped else models
        pair_id = hashlib.sha256(f"pair {first.id} {second.id}".encode()).hexdigest()[:24]
        if not is_whole(self.store, pair_id):
            name = clean_name(f"{first.name} and {second.name}")
            model = Model(
                id=pair_id, name=name, created=time.time(), stages=bundle.states(), files=[first.id, second.id]
            )
            self.store.add(model, bundle, None)
        return self.store.model(pair_id)

    def upload(self, file: IO[bytes], file_name: str, *, lower: bool = True) -> tuple[Model, bool]:
        """The file's first model, and whether it is new."""
        self._check_room()
        model_ids, created = ingest(self.store, file, file_name)
        for model_id in filter(self.store.has_program, model_ids):
            for kind in stage_kinds().values():
                if kind.automatic and lower:
                    self._ensure(model_id, kind.id)
        return self.store.model(model_ids[0]), created

    def recent(self, limit: int | None) -> list[Model]:
        models = []
        for model_id in self.store.model_ids():
            # One damaged or just deleted record must not hide the others.
            with contextlib.suppress(FromnodeError):
                models.append(self.store.record(model_id))
        models.sort(key=lambda model: -model.created)
        return [self.store.with_states(model) for model in models[:limit]]

    def rename(self, model_id: str, name: str) -> Model:
        self.store.put_record(self.store.record(model_id).model_copy(update={"name": clean_name(name)}))
        return self.store.model(model_id)

    def delete(self, model_id: str) -> None:
        self.shares.revoke(model_id)
        self.store.delete(model_id)

    def request(self, model_id: str, stage: str) -> Model:
        """Asks for a stage, or retries a failed one. A stage that is ready is left as it is."""
        self._check_derived(model_id, stage)
        self._check_room()
        self._ensure(model_id, stage)
        return self.store.model(model_id)

    def cancel(self, model_id: str, stage: str) -> Model:
        self._check_derived(model_id, stage)
        if is_unfinished(self.store, model_id, stage):
            self.store.set_cancelled(model_id, stage, True)
        return self.store.model(model_id)

    def ancestry(self, model_id: str, *needed: str) -> "Ancestry":
        model = self.store.model(model_id)
        ready = tuple(stage.id for stage in model.stages if stage.status == "ready")
        for stage in {*needed} - {*ready}:
            self.store.ready_stage(model_id, stage)
        with self._indexing:
            return self._cached_ancestry(model_id, model.created, ready)

    def _build_ancestry(self, model_id: str, _created: float, stages: tuple[str, ...]) -> "Ancestry":
        # networkx is slow to import, and the first paint does not need it.
        from fromnode_graphs.lineage import Ancestry

        return Ancestry(self.store.graph(model_id, stage) for stage in stages)

    def _check_derived(self, model_id: str, stage: str) -> None:
        self.store.record(model_id)
        if stage not in stage_kinds() or not self.store.has_program(model_id):
            raise NotFoundError(
                f"No stage {quoted(stage)} can be made from this model; get the model to see which can."
            )

    def _check_room(self) -> None:
        if self.queue.length() >= self.settings.max_queue:
            raise BusyError(f"The queue already holds {self.settings.max_queue} jobs; try again in a minute.")

    def _ensure(self, model_id: str, stage: str, *, retry: bool = True) -> None:
        with self._requesting:
            state = self.store.state(model_id, stage)
            if state is None or (retry and state.status == "failed"):
                self._enqueue(model_id, stage)
            elif state.status in ("pending", "running"):
                self.queue.submit(model_id, stage)

    def _enqueue(self, model_id: str, stage: str) -> None:
        self.store.set_cancelled(model_id, stage, False)
        self.store.set_state(model_id, stage_kinds()[stage].state("pending"))
        self.queue.submit(model_id, stage)
