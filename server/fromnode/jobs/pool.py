"""The workers of this process: one thread for each, and a line of what waits for them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from fromnode.jobs.runner import Runner
from fromnode.jobs.worker_process import forks
from fromnode.settings import Settings

Result = TypeVar("Result")


class WorkerPool:
    def __init__(self, settings: Settings, *, stay_warm: bool) -> None:
        self.closing = threading.Event()
        self._stay_warm = stay_warm
        self._threads = ThreadPoolExecutor(settings.workers, "job")
        self._runners = [Runner(settings) for _ in range(settings.workers)]
        # Last in, first out: a second worker pays for importing torch only when the first is busy.
        self._idle = list(self._runners)
        self._line: list[tuple[str, str]] = []
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        with self._lock:
            # A job that came first is already starting one.
            if len(self._idle) == len(self._runners) and not self.closing.is_set():
                self._idle[-1].warm_up()

    def line(self) -> list[tuple[str, str]]:
        """The model and name of each job that no worker has taken yet, the next first."""
        return list(self._line)

    def add(self, model_id: str, job: str, run: Callable[[Runner], Result]) -> Future[Result]:
        """The future is cancelled if the pool closes before its turn."""

        def with_a_runner() -> Result:
            with self._lock:
                self._line.remove((model_id, job))
                runner = self._idle.pop()
            try:
                return run(runner)
            finally:
                if not self._stay_warm and not self._line:
                    runner.close()
                elif not forks() and not self.closing.is_set():
                    # Such a worker ends with its job, and the next one should not wait for torch.
                    runner.warm_up()
                with self._lock:
                    self._idle.append(runner)

        def leave_line(future: Future[Result]) -> None:
            if future.cancelled():
                with self._lock:
                    self._line.remove((model_id, job))

        with self._lock:
            self._line.append((model_id, job))
            if self.closing.is_set():
                future: Future[Result] = Future()
                future.cancel()
            else:
                future = self._threads.submit(with_a_runner)
        future.add_done_callback(leave_line)
        return future

    def close(self) -> None:
        with self._lock:
            self.closing.set()
        self._threads.shutdown(cancel_futures=True)
        for runner in self._runners:
            runner.close()
