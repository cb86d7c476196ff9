"""A model's stages: which there are, and their graphs."""

from fromnode.capped import Capped
from fromnode.errors import DamagedError
from fromnode.storage import layout
from fromnode.storage.blobs import Blobs
from fromnode.storage.job_states import JobStates
from fromnode.storage.records import Records
from fromnode.storage.upgrade import Upgrade
from fromnode.tasks.packed import PackedGraph, verify
from fromnode_graphs.errors import NotFoundError, NotReadyError, quoted
from fromnode_graphs.kinds import kind_of
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import StageState


class Stages:
    def __init__(self, blobs: Blobs, records: Records, jobs: JobStates, capped: Capped) -> None:
        self._blobs = blobs
        self._records = records
        self._jobs = jobs
        self.upgrade = Upgrade(blobs, records, self._stored, capped)

    def state(self, model_id: str, stage: str, names: set[str] | None = None) -> StageState | None:
        """The state of a stage that a worker makes, or None if nobody has asked for it."""
        job = self._jobs.get(model_id, stage, names)
        if job is None or not (kind := kind_of(stage)):
            return None
        return kind.state(job.status, error=job.error, cancelled=job.cancelled, step=job.step, started=job.started)

    def put(self, model_id: str, graph: PackedGraph) -> None:
        """Stores a stage that the file itself holds."""
        self._blobs.put(layout.key(model_id, layout.graph(graph.stage)), graph.packed)

    def keep(self, model_id: str, stage: str, packed: bytes) -> None:
        """Stores what a worker made. It is never replaced: a shared link must show what its sender saw."""
        self._blobs.put(layout.key(model_id, layout.graph(stage)), packed, replace=False)

    def require_ready(self, model_id: str, stage: str) -> StageState:
        state = next((state for state in self._records.get(model_id).stages if state.id == stage), None)
        if state is None and self.can_be_made(model_id, stage):
            state = self.state(model_id, stage)
        if state is None:
            raise NotFoundError(f"This model has no stage {quoted(stage)}; get the model to see its stages.")
        if state.status == "failed":
            raise NotReadyError(state.error)
        if state.status != "ready":
            raise NotReadyError(f"The {stage} stage is still being made; wait until its status is ready.")
        return state

    def can_be_made(self, model_id: str, stage: str) -> bool:
        return kind_of(stage) is not None and self._records.has_program(model_id)

    def packed(self, model_id: str, stage: str) -> PackedGraph:
        """To be opened under `Capped.run`."""
        return self.upgrade.graph(model_id, self._stored(model_id, stage))

    def _stored(self, model_id: str, stage: str) -> PackedGraph:
        """A damaged stage is set aside, so that it can be made again."""
        self.require_ready(model_id, stage)
        key = layout.key(model_id, layout.graph(stage))
        try:
            return PackedGraph(stage, verify(self._blobs.get(key), f"{stage} stage"))
        except DamagedError as error:
            if self.can_be_made(model_id, stage):
                self._jobs.fail(model_id, stage, str(error))
                self._blobs.delete(key)
            raise

    def graph(self, model_id: str, stage: str) -> Graph:
        """Parsed in this process, with no cap."""
        return self.packed(model_id, stage).open()
