"""A user's program, written against version 0.1.0: python program_0_1_0.py MODEL.pt2 FOLDER URL"""

import io
import json
import sys
from pathlib import Path

import fromnode.static_files
from fastapi.testclient import TestClient
from fromnode.blobs import DirectoryBlobs
from fromnode.client import Client, without_weights
from fromnode.measuring import compare_paths, measure
from fromnode.standalone import standalone_page, stored_documents
from fromnode.store import Store, pack, unpack

from fromnode import cli
from fromnode.app import create_app
from fromnode.service import Service
from fromnode.settings import Settings

path, folder, url = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
assert (fromnode.static_files.STATIC / "index.html").exists()

with Service(Settings(data_dir=folder, workers=1)) as service:
    model, created = service.upload(io.BytesIO(without_weights(path)), "mine.pt2")
    assert created and service.queue.length() == 1
    assert [stage.status for stage in service.wait(model.id).stages] == ["ready", "ready"]
    assert service.ancestry(model.id, "edge").links("exported", "edge")
    steps = []
    numbers = measure(service, model.id, [path], "random", steps.append)
    assert steps and numbers.rows and service.store.model(model.id).numbers == []
    assert compare_paths(service, [path], "random") == (model.id, numbers)
    assert service.describe(service.recent(1)[0]).access == "open"

store = Store(DirectoryBlobs(folder))
assert isinstance(service.store, Store) and store.model_ids() == [model.id] and Store.has(store, model.id)
assert json.loads(store.numbers(model.id, store.model(model.id).numbers[0]))["kind"] == "accuracy"
assert unpack(pack(store.stage_content(model.id, "edge")[1]), "stage") == store.graph(model.id, "edge").to_json()
assert standalone_page(*stored_documents(store, model.id)).startswith("<!doctype html>")

app = create_app(Settings(data_dir=folder))
assert TestClient(app, "http://localhost").get(f"/api/models/{model.id}").json()["name"] == "mine.pt2"
metrics = app.state.metrics
assert (metrics.requests, sum(metrics.durations), metrics.seconds > 0) == ({("get_model", "200"): 1}, 1, True)

client = Client(url)
assert client.is_fromnode() and client.upload('a "name"', without_weights(path))["id"] == model.id
assert client.call(f"/api/models/{model.id}/share", b"") == {"url": f"m/{model.id}"}

options = cli.parser_for("push").parse_args([str(path), "--to", url, "--json"])
assert (options.file, options.json, options.token) == (path, True, "")
assert (options.run(options), cli.main(["push", str(path)]), cli.printable("\x1b")) == (0, cli.FAILED, "\\x1b")
