"""What a model's record says of its source files and programs, for one that was written before records said so."""

import contextlib
import functools
import gzip
import io
from collections.abc import Sequence

from fromnode.storage.packed import PackedGraph
from fromnode.storage.store import Store
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.programs import programs_by_stage
from fromnode_graphs.schema import Model
from fromnode_graphs.sources.outgoing import files_named
from fromnode_graphs.sources.paths import short_names


def _programs_of(graphs: Sequence[PackedGraph]) -> dict[str, str]:
    return programs_by_stage([packed.open() for packed in graphs])


@functools.lru_cache(maxsize=1024)
def _found_in(store: Store, model_id: str, has_several: bool) -> tuple[dict[str, str], dict[str, str]]:
    graphs = [store.stages.packed(model_id, stage.id) for stage in store.records.get(model_id).stages]
    files = set()
    for graph in graphs:
        with gzip.GzipFile(fileobj=io.BytesIO(graph.packed)) as stream:
            files |= files_named(iter(functools.partial(stream.read, 2**20), b""))
    return short_names(files), store.capped.run(_programs_of, graphs) if has_several else {}


def completed(store: Store, model: Model) -> Model:
    if model.paths is None:
        has_several = sum("instructions" in (stage.holds or ()) for stage in model.stages) > 1
        # Asking for the graph says what is wrong with it.
        with contextlib.suppress(FromnodeError):
            model.paths, programs = _found_in(store, model.id, has_several)
            for stage in model.stages:
                stage.program = programs.get(stage.id)
    return model
