"""All the files of one request, which the quota takes together or not at all."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from fromnode.service.models import Models
from fromnode.service.profiles import Profiles
from fromnode.storage.attached import id_of
from fromnode.storage.dumps import Named, split_files
from fromnode.storage.quota import one_upload
from fromnode.storage.store import Store
from fromnode.storage.weightless import blaming
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.schema import Model


class Uploads:
    def __init__(self, store: Store, models: Models, profiles: Profiles) -> None:
        self._store = store
        self._models = models
        self._profiles = profiles

    def together(self, named: Sequence[Named], ticks: str | None, method: str | None) -> tuple[Model, bool]:
        """The model, and whether it is new. Its `profiles` begin with the dumps among the files, in their order."""
        files, dumps = split_files(named)
        with one_upload():
            model, created = self._models.upload_together(files)
            added = [id_of(profile) for profile in self._profiles.add_all(model, dumps, ticks, method)]
        if added:
            model = self._store.model(model.id)
            held = model.profiles or []
            model.profiles = [it for it in dict.fromkeys([*added, *held]) if it in held] or None
        return model, created

    def side_by_side(self, files: Sequence[Named]) -> tuple[Model, bool]:
        """Each of two files as a model, and their pair. Returns the pair, and whether either file is new."""
        if len(files) != 2:
            raise BadInputError(f"A pair is two files, and this is {len(files)}; send two .pt2 files.")
        uploaded = []
        with one_upload():
            for file, name in files:
                with blaming(PureWindowsPath(name).name, len(files)):
                    uploaded.append(self._models.upload(file, name))
            return self._models.pair(*(model.id for model, _ in uploaded)), any(created for _, created in uploaded)
