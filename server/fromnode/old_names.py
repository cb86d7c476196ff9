"""Where the modules and methods of version 0.1.0 are now, so that a program written against it keeps working.

Nothing in fromnode uses these names. `old_calls` has the two functions that needed more than a new address.
"""

import importlib
import sys
from collections import Counter
from importlib.machinery import ModuleSpec
from itertools import pairwise
from operator import attrgetter
from types import ModuleType
from typing import Any

MODULES = {
    "access": ["web.access"],
    "blobs": ["storage.blobs"],
    "client": ["web.client", "storage.weightless"],
    "guard": ["web.guard"],
    "http_errors": ["web.statuses"],
    "ingest": ["storage.ingest"],
    "measuring": ["comparing", "old_calls"],
    "metrics": ["web.metrics"],
    "s3_blobs": ["storage.s3_blobs"],
    "shares": ["storage.shares"],
    "standalone": ["page.standalone"],
    "static_files": ["page.assets"],
    "store": ["storage.store", "storage.packing", "storage.layout"],
}


class OldModules:
    """An import hook. A module that moved whole is the same object by both names; a split one gathers its parts."""

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        return ModuleSpec(name, self) if package == "fromnode" and old in MODULES else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        """The default will do."""

    def exec_module(self, module: ModuleType) -> None:
        parts = [importlib.import_module(f"fromnode.{new}") for new in MODULES[module.__name__.partition(".")[2]]]
        if len(parts) == 1:
            sys.modules[module.__name__] = parts[0]
        for part in reversed(parts):
            vars(module).update({name: value for name, value in vars(part).items() if not name.startswith("_")})


class _Moved:
    """A method that is now on one of the object's parts."""

    def __init__(self, path: str) -> None:
        self._find = attrgetter(path)

    def __get__(self, instance: object, _owner: type | None = None) -> Any:
        if instance is None:
            return lambda whole, *arguments, **named: self._find(whole)(*arguments, **named)
        return self._find(instance)


class OldServiceMethods:
    upload = _Moved("models.upload")
    pair = _Moved("models.pair")
    recent = _Moved("models.recent")
    rename = _Moved("models.rename")
    delete = _Moved("models.delete")
    request = _Moved("stages.request")
    cancel = _Moved("stages.cancel")
    wait = _Moved("stages.wait")
    sweep = _Moved("stages.sweep")
    ancestry = _Moved("ancestries.of")
    describe = _Moved("answers.describe")


class OldStoreMethods:
    model_ids = _Moved("records.ids")
    has = _Moved("records.has")
    record = _Moved("records.get")
    put_record = _Moved("records.put")
    has_program = _Moved("records.has_program")
    packed_program = _Moved("records.packed_program")
    add_numbers = _Moved("reports.add")
    numbers = _Moved("reports.content")
    state = _Moved("stages.state")
    finish = _Moved("stages.keep")
    ready_stage = _Moved("stages.require_ready")
    stage_content = _Moved("stages.content")
    graph = _Moved("stages.graph")

    def set_state(self: Any, model_id: str, state: Any) -> None:
        self.jobs.put(model_id, state.id, state)

    def pending(self: Any) -> list[tuple[str, str]]:
        return [(model_id, job) for model_id, job in self.jobs.listed() if job not in self.jobs.measurements(model_id)]

    def unmark(self: Any, model_id: str, stage: str) -> None:
        self.jobs.unlist(model_id, stage)

    def is_cancelled(self: Any, model_id: str, stage: str) -> bool:
        return bool(self.jobs.is_cancelled(model_id, stage))

    def set_cancelled(self: Any, model_id: str, stage: str, cancelled: bool) -> None:
        self.jobs.set_cancelled(model_id, stage, cancelled)


class OldMetricsAttributes:
    def _samples(self: Any, name: str) -> list[Any]:
        return [sample for family in self.collect() for sample in family.samples if sample.name == name]

    @property
    def requests(self) -> Counter[tuple[str, str]]:
        samples = self._samples("fromnode_requests_total")
        return Counter({(it.labels["route"], it.labels["status"]): int(it.value) for it in samples})

    @property
    def durations(self) -> list[int]:
        totals = [0, *(int(sample.value) for sample in self._samples("fromnode_request_seconds_bucket"))]
        return [after - before for before, after in pairwise(totals)]

    @property
    def seconds(self) -> float:
        return float(self._samples("fromnode_request_seconds_sum")[0].value)
