"""Takes a set of files into the store, whole or not at all."""

import contextlib
import io
import threading

from fromnode.errors import DamagedError
from fromnode.files import Files, Named, blaming, clean_name, sort_files
from fromnode.service.pairs import Pairs
from fromnode.service.profiles import Profiles
from fromnode.service.stage_jobs import StageJobs
from fromnode.storage import layout
from fromnode.storage.quota import one_upload
from fromnode.storage.store import Store
from fromnode.tasks.packed import verify
from fromnode.tasks.uploads import Uploaded, is_a_record, read_upload
from fromnode_graphs.errors import BadInputError, NotReadyError
from fromnode_graphs.schema.model import Model, ModelRef

# Of several uploads of one file at once, only one makes the model.
_storing = threading.Lock()


class Uploads:
    def __init__(self, store: Store, stages: StageJobs, profiles: Profiles, pairs: Pairs, *, expires: bool) -> None:
        self._store = store
        self._stages = stages
        self._profiles = profiles
        self._pairs = pairs
        self._expires = expires

    def add(self, files: Files, ticks: str | None = None, method: str | None = None) -> tuple[Model, bool]:
        """The model, and whether it is new. Its `profiles` begin with the dumps among the files, in their order."""
        with one_upload():
            model, created = self.add_models(files)
            added = self._profiles.add_all(model, files.dumps, ticks, method)
        return self._profiles.with_first(model.id, added) if added else model, created

    def add_models(self, files: Files, *, lower: bool = True) -> tuple[Model, bool]:
        """The pair, or else the archive's first model, and whether any is new."""
        models, found = files.models(), []
        with one_upload():
            for named in models:
                with blaming(named.name, len(models)):
                    found.append(self._add_archive(named, lower))
            model = self.pair(*(it for it, _ in found)) if files.is_pair else self._store.model(found[0][0])
        return model, any(created for _, created in found)

    def add_origin(self, model_id: str, named: Named) -> Model:
        """A stored .pte with its recording or ETRecord, as a new model. Any other file is a model of its own."""
        store, given = self._store, [named]
        record = store.records.get(model_id)
        if store.capped.run(is_a_record, named.file):
            if not (shipped := store.records.shipped(model_id)):
                raise BadInputError("Too little of this .pte is stored to prove a pair; drop both files together.")
            given.append(Named(io.BytesIO(shipped), record.name))
        return self.add(sort_files(given, store.capped))[0]

    def pair(self, first_id: str, second_id: str) -> Model:
        pair = self._pairs.add(first_id, second_id)
        self._renew(pair.id)
        return pair

    def _add_archive(self, named: Named, lower: bool) -> tuple[str, bool]:
        """Stores every model of the archive or none. Returns the id of the first, and whether any was new."""
        name, found = clean_name(named.name), self._read(named)
        refs = [ModelRef(id=it.id, name=clean_name(f"{name}: {it.label}") if found[1:] else name) for it in found]
        with _storing:
            self._stages.check_room_to_lower(it.id for it in found if lower and it.has_program)
            missing = [
                (it.content.record(ref.id, ref.name, siblings=refs if found[1:] else []), it.content)
                for it, ref in zip(found, refs, strict=True)
                if it.content and not self._is_whole(it.id)
            ]
            self._store.add_packed(missing)
        for it in found:
            self._renew(it.id)
            if lower and it.has_program:
                self._stages.lower(it.id)
        return found[0].id, bool(missing)

    def _read(self, named: Named) -> list[Uploaded]:
        """Each model of the archive, with its content unless the store has that whole."""
        capped, stored = self._store.capped, set(self._store.blobs.names(layout.MODELS))
        found = capped.run(read_upload, named.file, stored)
        if damaged := {it.id for it in found if not it.content and not self._is_whole(it.id)}:
            return capped.run(read_upload, named.file, stored - damaged)
        return found

    def _is_whole(self, model_id: str) -> bool:
        """Whether the model is stored and undamaged. Reading a damaged derived stage also sets it aside."""
        store = self._store
        if not store.records.has(model_id):
            return False
        try:
            held = store.records.get(model_id).stages
            for stage in held:
                store.stages.packed(model_id, stage.id)
            store.records.sources(model_id)
            store.records.shipped(model_id)
            if store.records.has_program(model_id):
                verify(store.records.packed_program(model_id), "program")
        except DamagedError:
            return False
        for stage in store.model(model_id).stages[len(held) :]:
            with contextlib.suppress(DamagedError, NotReadyError):
                store.stages.packed(model_id, stage.id)
        return True

    def _renew(self, model_id: str) -> None:
        if self._expires:
            self._store.records.renew(model_id)
