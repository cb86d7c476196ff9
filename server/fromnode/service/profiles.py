"""Placing an ETDump on a stored model."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import IO

from fromnode.service.stage_jobs import StageJobs
from fromnode.storage.dumps import Named
from fromnode.storage.packed import PackedGraph
from fromnode.storage.profiled import on_stages
from fromnode.storage.quota import one_upload
from fromnode.storage.store import Store
from fromnode.storage.weightless import blaming
from fromnode_graphs.errors import NotReadyError
from fromnode_graphs.schema import Model, Profile, StageState
from fromnode_graphs.timing.profile import OtherProgramError, which_method

# Less than a client waits for an answer.
_PATIENCE_SECONDS = 240


def _require_other_runs(documents: Sequence[bytes]) -> None:
    """The methods of an ETRecord are placed one by one, and two that come to the very same times took the same runs."""
    names = defaultdict(list)
    for method in (
        it for document in documents if documents[1:] for it in Profile.model_validate_json(document).methods
    ):
        names[method.runs, method.ms, method.min_ms, method.max_ms].append(method.name)
    if alike := next((its for its in names.values() if its[1:]), None):
        raise which_method(alike)


class Profiles:
    def __init__(self, store: Store, stages: StageJobs) -> None:
        self._store = store
        self._stages = stages

    def _shipped(self, record: Model) -> list[PackedGraph]:
        """Only what the files prove: a bare .pt2 need not have shipped as fromnode would lower it."""
        deadline = time.monotonic() + _PATIENCE_SECONDS

        def check_patience(_: StageState) -> None:
            if time.monotonic() > deadline:
                raise NotReadyError("The .pte is still being linked to its .pt2; add the ETDump once that is done.")

        if record.further:
            self._stages.wait(record.id, check_patience, only=record.further)
        wanted = [*(stage.id for stage in record.stages), *(record.further or ())]
        return [self._store.stages.packed(record.id, stage) for stage in wanted]

    def _place(self, model_id: str, dump: IO[bytes], name: str, ticks: str | None, method: str | None) -> bytes:
        record = self._store.records.get(model_id)
        # An ETRecord that comes alone is one model for each method.
        options = {"ticks": ticks, "method": method, "skip_others": bool(record.siblings)}
        return self._store.capped.run(on_stages, dump, name, self._shipped(record), options)

    def add(
        self, model_id: str, dump: IO[bytes], name: str, ticks: str | None, method: str | None
    ) -> tuple[str, bytes]:
        """The profile's id and document. The dump itself is not kept."""
        profile = self._place(model_id, dump, name, ticks, method)
        return self._store.profiles.add_json(model_id, profile), profile

    def add_all(
        self, first: Model, dumps: Sequence[Named], ticks: str | None = None, method: str | None = None
    ) -> list[bytes]:
        """Adds each dump to every model of an upload that it fits, and gives the documents. A refusal adds none."""
        if not dumps:
            return []
        models = [self._store.records.get(it.id) for it in first.siblings] or [first]
        models = [it for it in models if any(stage.method == method for stage in it.stages) and method] or models
        placed: list[tuple[str, bytes]] = []
        for dump, name in dumps:
            refusals, first_placed = [], len(placed)
            with blaming(name, len(dumps)):
                for model in models:
                    try:
                        placed.append((model.id, self._place(model.id, dump, name, ticks, method)))
                    except OtherProgramError as refusal:
                        refusals.append(refusal)
                if len(refusals) == len(models):
                    raise refusals[0]
                _require_other_runs([profile for _, profile in placed[first_placed:]])
        with one_upload():
            for model_id, profile in placed:
                self._store.profiles.add_json(model_id, profile)
        return [profile for _, profile in placed]
