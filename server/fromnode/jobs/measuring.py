"""What a worker is told in order to measure accuracy, and the check of what it answers."""

import gzip
from collections.abc import Sequence
from pathlib import Path

from fromnode.storage.store import Store
from fromnode.tasks.stages import link_ends
from fromnode.tasks.uploads import program_ids
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.schema.numbers import Numbers


def _ids_in(store: Store, path: Path) -> set[str]:
    with path.open("rb") as file:
        return store.capped.run(program_ids, file)


def measuring_order(store: Store, model_id: str, paths: Sequence[Path], inputs: str) -> dict[str, str]:
    """`paths` are the whole files behind the model, in any order."""
    model = store.records.get(model_id)
    if not model.files and not store.records.has_program(model_id):
        raise BadInputError("An ETRecord or a recording cannot be measured; open the .pt2 itself and measure that.")
    held = {member: path for path in paths for member in _ids_in(store, path)}
    # Links are not resolved, since the report names each file as the user does.
    order = {"inputs": inputs if inputs in ("example", "random") else str(Path(inputs).absolute())}
    for role, wanted in zip(("first", "second"), model.files or [model.id], strict=False):
        if wanted not in held:
            count = "both whole .pt2 files" if model.files else "the whole .pt2 file"
            raise BadInputError(f"These files do not hold this model's graphs; give {count} that it was opened from.")
        order |= {role: str(held[wanted].absolute()), f"{role}_id": wanted}
    if not model.files:
        store.stages.require_ready(model_id, "edge")
    return order


def checked_report(store: Store, model_id: str, packed: bytes) -> Numbers:
    numbers = Numbers.model_validate_json(gzip.decompress(packed))
    if not store.records.get(model_id).files:
        stored = store.capped.run(link_ends, store.stages.packed(model_id, "edge"))
        if not all((row.node, row.against) in stored for row in numbers.rows):
            raise BadInputError(
                "The stored edge graph is from other library versions; delete the model and upload it again."
            )
    return numbers
