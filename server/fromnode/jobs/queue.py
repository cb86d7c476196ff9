"""What carries stages to workers. The store knows their states, so a queue may lose or repeat a job."""

import threading
from abc import ABC, abstractmethod

from fromnode.errors import BusyError
from fromnode.storage.job_states import JobStates, is_unfinished
from fromnode.storage.store import Store


class StageQueue(ABC):
    def __init__(self, store: Store) -> None:
        self._store = store

    def length(self) -> int:
        """How many jobs of any kind wait or run."""
        return len(self._store.jobs.listed())

    @abstractmethod
    def submit(self, model_id: str, stage: str) -> None:
        """Ignores a job that it already has."""

    @abstractmethod
    def line(self) -> list[tuple[str, str]]:
        """The model and name of each job that no worker has taken yet, the next first. Raises QueueStalledError."""

    @abstractmethod
    def check(self) -> None:
        """Raises StorageError if a service that it needs is away."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


class QueueStalledError(Exception):
    """No job can move on. It carries the reason, as a sentence."""


class Room:
    def __init__(self, jobs: JobStates, most: int) -> None:
        self._jobs = jobs
        self._most = most
        self.taking = threading.Lock()
        """Held from the check to the request, so that two requests do not both take the last place."""

    def check(self) -> None:
        listed = self._jobs.listed()
        # The list can still name jobs that have ended. Each costs a question, so only a full one is gone through.
        if len(listed) >= self._most and sum(is_unfinished(self._jobs.get(*job)) for job in listed) >= self._most:
            raise BusyError(f"The queue already holds {self._most} jobs; try again in a minute.")
