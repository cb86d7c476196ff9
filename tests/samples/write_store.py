"""Leaves a job in each state in a store: python write_store.py MODEL.pt2 RECORDING FOLDER

It is written against version 0.1.0, which wrote store-1-jobs.zip with it. The tests also run it as it stands.
"""

import io
import json
import sys
import time
import zipfile
from pathlib import Path

from fromnode.client import without_weights

from fromnode.service import Service
from fromnode.settings import Settings
from fromnode_graphs.kinds import stage_kinds


def another(archive, tag):
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        (name,) = old.namelist()
        new.writestr(name, json.dumps(json.loads(old.read(name)) | {"torch_version": tag}))
    return io.BytesIO(file.getvalue())


if __name__ == "__main__":
    model, recording, folder = map(Path, sys.argv[1:])
    edge = stage_kinds()["edge"]
    left = {
        "pending": edge.state("pending"),
        "running": edge.state("running", step="Running to_edge", started=time.time()),
        "failed": edge.state("failed", error="It went wrong; retry it."),
        "cancelled": edge.state("pending"),
    }
    with Service(Settings(data_dir=folder)) as service:
        store, ids = service.store, {}
        for name, state in left.items():
            ids[name] = service.upload(another(without_weights(model), name), name, lower=False)[0].id
            store.set_state(ids[name], edge.state("pending"))
            store.set_state(ids[name], state)
            assert store.state(model_id=ids[name], stage="edge").status == state.status
        service.cancel(ids["cancelled"], "edge")
        store.unmark(ids["failed"], "edge")
        assert store.is_cancelled(ids["cancelled"], "edge") and (ids["pending"], "edge") in store.pending()
        service.rename(service.pair(ids["failed"], ids["cancelled"]).id, "pair")
        with recording.open("rb") as file:
            print(service.shares.share(service.upload(file, "recording")[0].id))
