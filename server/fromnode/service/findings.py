"""A stored model's report and explanations. The reports of those that were asked about last are kept."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

from fromnode.errors import DamagedError
from fromnode.storage.store import Store
from fromnode.tasks.stages import explanation_json, report_json
from fromnode_graphs.errors import BadInputError, NotFoundError
from fromnode_graphs.kinds import PROGRAM
from fromnode_graphs.schema.model import Model

_KEPT = 16


def is_bare(store: Store, model: Model) -> bool:
    """Whether it is a .pt2 alone, so that what it would ship as is only fromnode's own lowering."""
    return not model.further and store.records.has_program(model.id)


def _contents(read: Callable[[str, str], bytes], model_id: str, ids: Sequence[str]) -> Iterator[bytes]:
    for its in ids:
        # One that is damaged or was just removed must not hide the other findings.
        with contextlib.suppress(DamagedError, NotFoundError):
            yield read(model_id, its)


def _stored_report(store: Store, model: Model, runtime: str) -> bytes:
    """Of the stages that are ready now."""
    has_program = store.records.has_program(model.id)
    states = {stage.id: stage for stage in model.stages}
    # Other stages that someone asks for must not change the report behind a link.
    wanted = [*(it.id for it in store.records.get(model.id).stages), *(("edge", PROGRAM) if has_program else ())]
    ready = [it for it in wanted if it in states and states[it].status == "ready"]
    graphs = [store.stages.packed(model.id, it) for it in ready]
    failures = {it: error for it in wanted if it in states and (error := states[it].error)}
    errors = {it: error for it, error in failures.items() if store.jobs.has_verdict(model.id, it)}
    missing = [it for it in wanted if it not in ready and it not in errors]
    profiles = [*_contents(store.profiles.content, model.id, model.profiles or ())]
    numbers = [it for it in _contents(store.numbers.content, model.id, model.numbers) if b'"accuracy"' in it[:64]]
    return store.capped.run(report_json, graphs, runtime, is_bare(store, model), errors, missing, profiles, numbers)


class Findings:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._remembered = functools.lru_cache(maxsize=_KEPT)(self._make)

    def report(self, model_id: str, runtime: str = "") -> bytes:
        model = self._store.model(model_id)
        stages = [(it.id, it.status, it.error) for it in model.stages]
        return self._remembered(model_id, runtime, (model.created, *(model.profiles or ()), *model.numbers, *stages))

    def explanation(self, model_id: str, log: bytes) -> bytes:
        store, model = self._store, self._store.model(model_id)
        bare, held = is_bare(store, model), [stage.id for stage in store.records.get(model_id).stages]
        for stage in model.stages:
            # The .pte is not this .pt2's, so a line of that would be a wrong answer.
            if stage.error and stage.id in (model.further or ()) and store.jobs.has_verdict(model_id, stage.id):
                raise BadInputError(stage.error)
        # What a bare .pt2 would ship as need not be what the user shipped.
        wanted = {*held, "edge", *(model.further or ())}
        ready = [stage for stage in model.stages if stage.id in wanted and stage.status == "ready"]
        graphs = {stage.id: store.stages.packed(model_id, stage.id) for stage in ready}
        # A stage with matches shows that these are two builds.
        programs = [graphs[it.id] for it in ready if not {"instructions", "matches"}.isdisjoint(it.holds or ())]
        return store.capped.run(explanation_json, log, programs, list(graphs.values()), bare)

    def _make(self, model_id: str, runtime: str, _state: tuple[object, ...]) -> bytes:
        return _stored_report(self._store, self._store.model(model_id), runtime)
