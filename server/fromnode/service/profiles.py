"""Placing an ETDump on a stored model."""

from collections.abc import Sequence

from fromnode.files import Named, blaming
from fromnode.service.stage_jobs import StageJobs
from fromnode.storage.quota import one_upload
from fromnode.storage.store import Store
from fromnode.tasks.dumps import on_stages
from fromnode.tasks.packed import PackedGraph
from fromnode_graphs.schema.model import Model


class Profiles:
    def __init__(self, store: Store, stages: StageJobs) -> None:
        self._store = store
        self._stages = stages

    def _shipped(self, record: Model) -> list[PackedGraph]:
        """Only what the files prove: a bare .pt2 need not have shipped as fromnode would lower it."""
        self._stages.wait_briefly(record.id, record.further or ())
        wanted = [*(stage.id for stage in record.stages), *(record.further or ())]
        return [self._store.stages.packed(record.id, stage) for stage in wanted]

    def _place(self, record: Model, dump: Named, ticks: str | None, method: str | None) -> bytes:
        options = {"ticks": ticks, "method": method}
        return self._store.capped.run(on_stages, dump.file, dump.name, self._shipped(record), options)

    def add_all(self, model: Model, dumps: Sequence[Named], ticks: str | None, method: str | None) -> list[str]:
        """The ids of the dumps' profiles. The dumps themselves are not kept, and a refusal adds none."""
        record, placed = self._store.records.get(model.id), []
        for dump in dumps:
            with blaming(dump.name, len(dumps)):
                placed.append(self._place(record, dump, ticks, method))
        with one_upload():
            return [self._store.profiles.add(model.id, profile) for profile in placed]

    def with_first(self, model_id: str, first: Sequence[str]) -> Model:
        """The model, with these ahead of its other profiles."""
        model = self._store.model(model_id)
        held = model.profiles or []
        model.profiles = [it for it in dict.fromkeys([*first, *held]) if it in held] or None
        return model
