"""The limit on how many jobs may wait or run."""

import threading

from fromnode.errors import BusyError
from fromnode.storage.job_states import JobStates, is_unfinished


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
