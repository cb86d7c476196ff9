"""The queue that needs no service: threads in the server, each watching one worker."""

import logging
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

from fromnode.settings import Settings
from fromnode.storage.store import Store
from fromnode.jobs.job import is_unfinished, run_job
from fromnode.jobs.runner import Runner
from fromnode_graphs.kinds import stage_kinds

_log = logging.getLogger(__name__)


class LocalQueue:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._threads = ThreadPoolExecutor(settings.workers, "job")
        # Last in, first out: a second worker pays for importing torch only when the first is busy.
        self._idle: queue.LifoQueue[Runner] = queue.LifoQueue()
        for _ in range(settings.workers):
            self._idle.put(Runner(settings))
        self._jobs: set[tuple[str, str]] = set()
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def start(self) -> None:
        runner = self._idle.get()
        runner.warm_up()
        self._idle.put(runner)

    def check(self) -> None:
        """There is no service that could be away."""

    def length(self) -> int:
        return len(self._jobs)

    def submit(self, model_id: str, stage: str) -> None:
        with self._lock:
            if (model_id, stage) not in self._jobs and not self._closing.is_set():
                self._jobs.add((model_id, stage))
                self._threads.submit(self._run, model_id, stage)

    def _run(self, model_id: str, stage: str) -> None:
        runner = self._idle.get()
        try:
            run_job(self._store, runner, model_id, stage, self._closing.is_set)
        except Exception:  # noqa: BLE001 - logged, and the stage must not be left running.
            _log.exception("The %s stage of %s failed", stage, model_id)
            runner.close()
            failed = stage_kinds()[stage].state("failed", error="The server failed while making this stage; retry it.")
            self._store.set_state(model_id, failed)
        finally:
            self._idle.put(runner)
            with self._lock:
                self._jobs.discard((model_id, stage))
        # A retry can arrive while a cancelled job is still winding down.
        if is_unfinished(self._store, model_id, stage):
            self.submit(model_id, stage)

    def close(self) -> None:
        with self._lock:
            self._closing.set()
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().close()
