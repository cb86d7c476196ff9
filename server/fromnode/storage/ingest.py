"""Takes an upload into the store."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import IO

from fromnode.errors import DamagedError
from fromnode.storage.packing import unpack
from fromnode.storage.store import Store
from fromnode_graphs.errors import NotReadyError
from fromnode_graphs.read.upload import Member, find_members
from fromnode_graphs.schema import Model, ModelRef

_LONGEST_NAME = 200

# Reading is bound by the interpreter lock anyway, and one graph at a time bounds the server's memory.
_one_at_a_time = threading.Lock()


def clean_name(name: str) -> str:
    return "".join(letter for letter in name if letter.isprintable()).strip()[:_LONGEST_NAME] or "model.pt2"


def is_whole(store: Store, model_id: str) -> bool:
    """Whether the model is stored and undamaged. Reading a damaged derived stage also sets it aside."""
    if not store.records.has(model_id):
        return False
    try:
        held = store.records.get(model_id).stages
        for stage in held:
            store.stages.content(model_id, stage.id)
        if store.records.has_program(model_id):
            unpack(store.records.packed_program(model_id), "program")
    except DamagedError:
        return False
    for stage in store.model(model_id).stages[len(held) :]:
        with contextlib.suppress(DamagedError, NotReadyError):
            store.stages.content(model_id, stage.id)
    return True


def _add(store: Store, member: Member, name: str, siblings: list[ModelRef]) -> None:
    bundle = member.read()
    model = Model(id=member.id, name=name, created=time.time(), stages=bundle.states(), siblings=siblings)
    store.add(model, bundle, member.program)


def ingest(
    store: Store, file: IO[bytes], file_name: str, admit: Callable[[list[Member]], None] = lambda _: None
) -> tuple[list[str], bool]:
    """Stores each model of the file, unless `admit` raises. Returns their ids, and whether any was new."""
    file_name = clean_name(PureWindowsPath(file_name).name)
    with _one_at_a_time:
        members = find_members(file)
        several = len(members) > 1
        refs = [
            ModelRef(id=member.id, name=clean_name(f"{file_name}: {member.label}") if several else file_name)
            for member in members
        ]
        missing = [(member, ref) for member, ref in zip(members, refs, strict=True) if not is_whole(store, member.id)]
        admit(members)
        for member, ref in missing:
            _add(store, member, ref.name, refs if several else [])
    return [member.id for member in members], bool(missing)
