"""Takes an upload into the store."""

import contextlib
import threading
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import IO

from fromnode.errors import DamagedError
from fromnode.storage import layout
from fromnode.storage.packing import verify
from fromnode.storage.store import Store
from fromnode.storage.uploaded import Uploaded, read_upload
from fromnode_graphs.errors import NotReadyError
from fromnode_graphs.schema import ModelRef

_LONGEST_NAME = 200

# Of several uploads of one file at once, only one makes the model.
_storing = threading.Lock()


def printable_name(name: str) -> str:
    return "".join(letter for letter in name if letter.isprintable()).strip()[:_LONGEST_NAME]


def clean_name(name: str) -> str:
    return printable_name(name) or "model.pt2"


def is_whole(store: Store, model_id: str) -> bool:
    """Whether the model is stored and undamaged. Reading a damaged derived stage also sets it aside."""
    if not store.records.has(model_id):
        return False
    try:
        held = store.records.get(model_id).stages
        for stage in held:
            store.stages.packed(model_id, stage.id)
        store.records.sources(model_id)
        if store.records.has_program(model_id):
            verify(store.records.packed_program(model_id), "program")
    except DamagedError:
        return False
    for stage in store.model(model_id).stages[len(held) :]:
        with contextlib.suppress(DamagedError, NotReadyError):
            store.stages.packed(model_id, stage.id)
    return True


def _read(store: Store, file: IO[bytes]) -> list[Uploaded]:
    """Each model of the file, with its content unless the store has that whole."""
    stored = set(store.blobs.names(layout.MODELS))
    found = store.capped.run(read_upload, file, stored)
    if damaged := {it.id for it in found if not it.content and not is_whole(store, it.id)}:
        return store.capped.run(read_upload, file, stored - damaged)
    return found


def ingest(
    store: Store, file: IO[bytes], file_name: str, admit: Callable[[list[Uploaded]], None] = lambda _: None
) -> tuple[list[str], bool]:
    """Stores every model of the file or none, unless `admit` raises. Returns their ids, and whether any was new."""
    file_name = clean_name(PureWindowsPath(file_name).name)
    found = _read(store, file)
    several = len(found) > 1
    refs = [ModelRef(id=it.id, name=clean_name(f"{file_name}: {it.label}") if several else file_name) for it in found]
    with _storing:
        admit(found)
        missing = [
            (it.content.record(ref.id, ref.name, siblings=refs if several else []), it.content)
            for it, ref in zip(found, refs, strict=True)
            if it.content and not is_whole(store, it.id)
        ]
        store.add_packed(missing)
    return [it.id for it in found], bool(missing)
