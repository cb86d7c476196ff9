"""A model's source, as each caller may see it."""

from fromnode.storage.store import Store
from fromnode.tasks.packed import parse
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.schema.model import Sources
from fromnode_graphs.sources.code import text_digest

_MOST_MODELS = 32


class SourceTexts:
    def __init__(self, store: Store, *, is_own_machine: bool) -> None:
        self._store = store
        self._is_own_machine = is_own_machine
        self._lent: dict[str, Sources] = {}

    def _stored(self, model_id: str) -> Sources:
        return parse(Sources, self._store.records.sources(model_id), "source text")

    def get(self, model_id: str, *, for_reader: bool) -> Sources:
        sources = self._stored(model_id)
        if for_reader:
            sources.files = {}
        elif lent := self._lent.get(model_id):
            sources.files, sources.changed = lent.files | sources.files, lent.changed
        return sources

    def lend(self, model_id: str, found: Sources) -> None:
        """Keeps the files that a command read from this machine's disk, in memory alone."""
        if not self._is_own_machine:
            raise BadInputError(
                "Others can use this server, so it takes no source files; drop them on the page instead."
            )
        recorded = self._stored(model_id).recorded or {}
        self._lent.pop(model_id, None)
        self._lent[model_id] = Sources(
            files={
                name: it
                for name, it in found.files.items()
                if name in recorded and recorded[name].digest == text_digest(it)
            },
            changed=[name for name in found.changed or () if name in recorded] or None,
        )
        for oldest in list(self._lent)[:-_MOST_MODELS]:
            self._lent.pop(oldest, None)
