"""Two stored models as a third, which holds a copy of their stages."""

import contextlib
import functools
import hashlib

from fromnode.files import clean_name
from fromnode.service.findings import is_bare
from fromnode.service.stage_jobs import StageJobs
from fromnode.storage.store import Store
from fromnode.tasks.packed import PackedModel, pack
from fromnode.tasks.pairs import diff_json, paired
from fromnode_graphs.errors import BadInputError, FromnodeError, LoweringError
from fromnode_graphs.kinds import PROGRAM
from fromnode_graphs.schema.model import Model

_KEPT = 8


class Pairs:
    def __init__(self, store: Store, stages: StageJobs) -> None:
        self._store, self._stages = store, stages
        self._diffs = functools.lru_cache(maxsize=_KEPT)(self._make_diff)

    def build(self, model_id: str, *, estimated: bool) -> PackedModel:
        """What its files prove. With `estimated`, a bare .pt2 comes with the program that it is lowered to."""
        store, record = self._store, self._store.records.get(model_id)
        further = [PROGRAM] if estimated and is_bare(store, record) else record.further or []
        for stage in further:
            self._stages.request(model_id, stage)
        model = self._stages.wait_briefly(model_id, further)
        states = [it for it in model.stages if it.id in (*(stage.id for stage in record.stages), *further)]
        if error := next((it.error for it in states if it.error), None):
            raise LoweringError(f"{model.name!r}: {error}")
        return PackedModel(
            states=states,
            graphs=[store.stages.packed(model_id, it.id) for it in states],
            numbers=[],
            program=None,
            sources=pack(store.records.sources(model_id)) if record.has_sources else None,
            profiles={it: store.profiles.content(model_id, it) for it in model.profiles or ()},
        )

    def add(self, first_id: str, second_id: str, *, estimated: bool = False) -> Model:
        """A float program beside its quantized one, or two builds side by side. Asked again, it only ever grows."""
        store, models = self._store, [self._store.records.get(it) for it in (first_id, second_id)]
        if any(it.files for it in models):
            raise BadInputError("One of these is a pair already; pair the models that it was made of.")
        builds = [self.build(it.id, estimated=estimated) for it in models]
        content, swapped = store.capped.run(paired, builds[0], builds[1])
        first, second = reversed(models) if swapped else models
        pair_id = hashlib.sha256(f"pair {first.id} {second.id}".encode()).hexdigest()[:24]
        if self._whole_stages(pair_id) <= len(content.states):
            name = clean_name(f"{first.name} and {second.name}")
            store.add_packed([(content.record(pair_id, name, files=[first.id, second.id]), content)])
        return store.model(pair_id)

    def _whole_stages(self, pair_id: str) -> int:
        with contextlib.suppress(FromnodeError):
            return len([self._store.stages.packed(pair_id, it.id) for it in self._store.records.get(pair_id).stages])
        return 0

    def add_estimates(self, pair_id: str) -> Model:
        if not (files := self._store.records.get(pair_id).files):
            raise BadInputError("This model is not a pair; ask for its program stage instead.")
        return self.add(files[0], files[1], estimated=True)

    def diff(self, pair_id: str) -> bytes:
        model = self._store.model(pair_id)
        builds = {it.program for it in model.stages if "instructions" in (it.holds or ())}
        can_estimate = len(builds) < 2 and any(map(self._store.records.has_program, model.files or ()))
        stages, profiles = tuple(it.id for it in model.stages), tuple(model.profiles or ())
        return self._diffs(pair_id, model.created, stages, profiles, can_estimate)

    def _make_diff(
        self, pair_id: str, _created: float, stages: tuple[str, ...], profiles: tuple[str, ...], can_estimate: bool
    ) -> bytes:
        store = self._store
        graphs = [store.stages.packed(pair_id, it) for it in stages]
        return store.capped.run(
            diff_json, graphs, [store.profiles.content(pair_id, it) for it in profiles], can_estimate
        )
