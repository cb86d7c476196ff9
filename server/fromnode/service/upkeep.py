"""What a server does unasked: finding lost jobs, and deleting what is too old or was left behind."""

import itertools
import logging
import threading

from fromnode.service.measurements import Measurements
from fromnode.service.models import Models
from fromnode.service.stage_jobs import StageJobs
from fromnode.storage.blobs import Blobs
from fromnode.storage.sessions import Sessions
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.scratch import remove_left_behind

_log = logging.getLogger(__name__)

_SWEEP_SECONDS = 3
_SWEEPS_PER_HOUR = 3600 // _SWEEP_SECONDS


class Upkeep:
    def __init__(
        self, blobs: Blobs, sessions: Sessions, models: Models, stages: StageJobs, measurements: Measurements
    ) -> None:
        self._blobs = blobs
        self._sessions = sessions
        self._models = models
        self._stages = stages
        self._measurements = measurements
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._repeat, name="upkeep", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _repeat(self) -> None:
        for turn in itertools.count():
            try:
                remove_left_behind()
                if turn % _SWEEPS_PER_HOUR == 0:
                    self._expire_or_resume_each_model()
                    self._blobs.delete_unfinished()
                    self._sessions.forget_lapsed()
                self._stages.sweep()
                self._measurements.drop_unwanted()
            except (FromnodeError, OSError) as error:
                _log.warning("Upkeep failed, and will be tried again: %s", error)
            if self._stopping.wait(_SWEEP_SECONDS):
                return

    def _expire_or_resume_each_model(self) -> None:
        for record in self._models.records():
            if self._models.has_expired(record):
                self._models.delete(record.id)
            else:
                self._stages.resume(record.id)
