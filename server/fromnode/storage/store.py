"""Models, their stages and the state of each. docs/architecture.md gives the layout."""

import gzip
import hashlib
import re
import zlib
from typing import TypeVar

from pydantic import ValidationError

from fromnode.storage.blobs import Blobs
from fromnode.errors import DamagedError, StorageError
from fromnode_graphs.errors import NotFoundError, NotReadyError, quoted
from fromnode_graphs.kinds import stage_kinds
from fromnode_graphs.schema import FORMAT, Bundle, Document, Graph, Model, Numbers, Offer, StageState

Stored = TypeVar("Stored", bound=Document)

_MODEL_ID = re.compile(r"[0-9a-f]{24}")


def pack(content: bytes) -> bytes:
    # gzip's checksum is also how damage is noticed.
    return gzip.compress(content, compresslevel=1, mtime=0)


def _key(model_id: str, name: str) -> str:
    if not _MODEL_ID.fullmatch(model_id):
        raise no_such_model()
    return f"models/{model_id}/{name}"


def no_such_model() -> NotFoundError:
    return NotFoundError("This server has no such model; check the link, or upload the file here.")


def _damaged(what: str) -> DamagedError:
    return DamagedError(f"The stored {what} is damaged; upload the file again to repair it.")


def unpack(packed: bytes | None, what: str) -> bytes:
    try:
        if packed:
            return gzip.decompress(packed)
    except (OSError, EOFError, zlib.error):
        pass
    raise _damaged(what)


def parse(kind: type[Stored], content: bytes, what: str) -> Stored:
    try:
        document = kind.model_validate_json(content)
    except ValidationError:
        raise _damaged(what) from None
    if getattr(document, "format", FORMAT) > FORMAT:
        raise NotReadyError(f"The stored {what} was written by a newer fromnode; upgrade this server to open it.")
    return document


class Store:
    def __init__(self, blobs: Blobs, quota_bytes: float = 0) -> None:
        self.blobs = blobs
        self._quota_bytes = quota_bytes
        # States that a full disk refused, so that a failed job never looks as if it were still running.
        self._unsaved: dict[tuple[str, str], StageState] = {}

    def model_ids(self) -> list[str]:
        return [name for name in self.blobs.names("models") if _MODEL_ID.fullmatch(name) and self.has(name)]

    def has(self, model_id: str) -> bool:
        return self.blobs.exists(_key(model_id, "model.json"))

    def add(self, model: Model, bundle: Bundle, program: bytes | None) -> None:
        """`model.stages` are those that the file itself holds. The record goes last: it makes the model exist."""
        self._check_quota()
        if program is not None:
            self.blobs.put(_key(model.id, "program.json.gz"), pack(program))
        for numbers in bundle.numbers:
            self.add_numbers(model.id, numbers)
        for graph in bundle.graphs:
            self.blobs.put(self._stage_key(model.id, graph.stage), pack(graph.to_json()))
        self.put_record(model)

    def record(self, model_id: str) -> Model:
        content = self.blobs.get(_key(model_id, "model.json"))
        if content is None:
            raise no_such_model()
        return parse(Model, content, "record of this model")

    def put_record(self, model: Model) -> None:
        self.blobs.put(_key(model.id, "model.json"), model.to_json())

    def model(self, model_id: str) -> Model:
        return self.with_states(self.record(model_id))

    def with_states(self, model: Model) -> Model:
        """Adds to a record the present state of every stage that was asked for."""
        # One listing, since each question to a bucket is a round trip.
        keys = self.blobs.keys(_key(model.id, ""))
        for kind in stage_kinds().values() if "program.json.gz" in keys else ():
            if state := self._state(model.id, kind.id, keys):
                model.stages.append(state)
            else:
                model.available.append(Offer(id=kind.id, title=kind.title, holds=kind.holds))
        model.numbers = sorted(
            key.removeprefix("numbers/").partition(".")[0] for key in keys if key.startswith("numbers/")
        )
        return model

    def _check_quota(self) -> None:
        if self._quota_bytes and self.blobs.size() >= self._quota_bytes:
            raise StorageError("The store has reached its quota; delete some models, or raise --quota-gib.")

    def add_numbers(self, model_id: str, numbers: Numbers) -> str:
        """Named by content, like everything that a link can point to."""
        self._check_quota()
        content = numbers.to_json()
        numbers_id = hashlib.sha256(content).hexdigest()[:12]
        self.blobs.put(_key(model_id, f"numbers/{numbers_id}.json.gz"), pack(content))
        return numbers_id

    def numbers(self, model_id: str, numbers_id: str) -> bytes:
        return unpack(self.blobs.get(self._numbers_key(model_id, numbers_id)), "table of numbers")

    def delete_numbers(self, model_id: str, numbers_id: str) -> None:
        self.blobs.delete(self._numbers_key(model_id, numbers_id))

    def _numbers_key(self, model_id: str, numbers_id: str) -> str:
        if numbers_id not in self.model(model_id).numbers:
            raise NotFoundError("This model has no such numbers; get the model to see which it has.")
        return _key(model_id, f"numbers/{numbers_id}.json.gz")

    def delete(self, model_id: str) -> None:
        self.blobs.delete(_key(model_id, "model.json"))
        self.blobs.delete_folder(_key(model_id, ""))

    def has_program(self, model_id: str) -> bool:
        return self.blobs.exists(_key(model_id, "program.json.gz"))

    def packed_program(self, model_id: str) -> bytes | None:
        return self.blobs.get(_key(model_id, "program.json.gz"))

    def state(self, model_id: str, stage: str) -> StageState | None:
        """The state of a stage that a worker makes, or None if nobody has asked for it."""
        return self._state(model_id, stage, self.blobs.keys(_key(model_id, "")))

    def _state(self, model_id: str, stage: str, keys: set[str]) -> StageState | None:
        state = stage_kinds()[stage].state
        if f"stages/{stage}.json.gz" in keys:
            return state("ready")
        if f"states/{stage}.cancelled" in keys:
            return state("failed", error="This stage was cancelled; retry it to make it.")
        if unsaved := self._unsaved.get((model_id, stage)):
            self.set_state(model_id, unsaved)
            return unsaved
        if f"states/{stage}.json" not in keys:
            return None
        content = self.blobs.get(_key(model_id, f"states/{stage}.json"))
        try:
            return None if content is None else StageState.model_validate_json(content)
        except ValidationError:
            return state("failed", error="The stored state of this stage is damaged; retry it.")

    def set_state(self, model_id: str, state: StageState) -> None:
        try:
            self.blobs.put(_key(model_id, f"states/{state.id}.json"), state.to_json())
            if state.status == "pending":
                self.blobs.put(f"pending/{model_id}.{state.id}", b"")
            self._unsaved.pop((model_id, state.id), None)
        except StorageError:
            self._unsaved[model_id, state.id] = state

    def pending(self) -> list[tuple[str, str]]:
        """The model and stage of each job that may be unfinished, without a walk through every model."""
        marks = (name.partition(".") for name in self.blobs.names("pending"))
        return [
            (model_id, stage)
            for model_id, _, stage in marks
            if _MODEL_ID.fullmatch(model_id) and stage in stage_kinds()
        ]

    def unmark(self, model_id: str, stage: str) -> None:
        self.blobs.delete(f"pending/{model_id}.{stage}")

    def is_cancelled(self, model_id: str, stage: str) -> bool:
        return self.blobs.exists(_key(model_id, f"states/{stage}.cancelled"))

    def set_cancelled(self, model_id: str, stage: str, cancelled: bool) -> None:
        # A mark of its own, which a worker's progress cannot overwrite.
        key = _key(model_id, f"states/{stage}.cancelled")
        if cancelled:
            self.blobs.put(key, b"")
        else:
            self.blobs.delete(key)

    def finish(self, model_id: str, stage: str, packed: bytes) -> None:
        # Never replaced: a shared link must show what its sender saw.
        self.blobs.put(self._stage_key(model_id, stage), packed, replace=False)

    def ready_stage(self, model_id: str, stage: str) -> StageState:
        state = next((state for state in self.model(model_id).stages if state.id == stage), None)
        if state is None:
            raise NotFoundError(f"This model has no stage {quoted(stage)}; get the model to see its stages.")
        if state.status == "failed":
            raise NotReadyError(state.error)
        if state.status != "ready":
            raise NotReadyError(f"The {stage} stage is still being made; wait until its status is ready.")
        return state

    def stage_content(self, model_id: str, stage: str) -> tuple[bytes, bytes]:
        """A stage's document, packed and unpacked. A damaged one is set aside, so that it can be made again."""
        self.ready_stage(model_id, stage)
        key = self._stage_key(model_id, stage)
        packed = self.blobs.get(key) or b""
        try:
            return packed, unpack(packed, f"{stage} stage")
        except DamagedError as error:
            if stage in stage_kinds() and self.has_program(model_id):
                self.set_state(model_id, stage_kinds()[stage].state("failed", error=str(error)))
                self.blobs.delete(key)
            raise

    def graph(self, model_id: str, stage: str) -> Graph:
        return parse(Graph, self.stage_content(model_id, stage)[1], f"{stage} stage")

    @staticmethod
    def _stage_key(model_id: str, stage: str) -> str:
        return _key(model_id, f"stages/{stage}.json.gz")
