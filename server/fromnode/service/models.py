"""Listing, renaming and deleting models."""

import contextlib
import time

from fromnode.files import clean_name, printable_name
from fromnode.service.measurements import Measurements
from fromnode.storage.shares import Shares
from fromnode.storage.store import Store
from fromnode_graphs.errors import BadInputError, FromnodeError
from fromnode_graphs.schema.model import Model


class Models:
    def __init__(self, store: Store, shares: Shares, measurements: Measurements, expire_days: float) -> None:
        self._expire_days = expire_days
        self._store = store
        self._shares = shares
        self._measurements = measurements

    def has_expired(self, record: Model) -> bool:
        days = self._expire_days
        return bool(days) and self._store.records.is_older(record, time.time() - days * 86_400)

    def records(self) -> list[Model]:
        """Every model as it was uploaded, newest first."""
        records = []
        for model_id in self._store.records.ids():
            # One damaged or just deleted record must not hide the others.
            with contextlib.suppress(FromnodeError):
                records.append(self._store.records.get(model_id))
        return sorted(records, key=lambda record: -record.created)

    def recent(self, limit: int | None) -> list[Model]:
        return [self._store.with_states(record) for record in self.records()[:limit]]

    def rename(self, model_id: str, name: str) -> Model:
        if not printable_name(name):
            raise BadInputError("A model's name cannot be blank; type at least one visible character.")
        self._store.records.put(self._store.records.get(model_id).model_copy(update={"name": clean_name(name)}))
        return self._store.model(model_id)

    def delete(self, model_id: str) -> None:
        self._shares.revoke(model_id)
        self._store.delete(model_id)
        self._measurements.drop_unwanted()
