"""Runs the frontend's pure modules under Node's test runner."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from fromnode.settings import Settings
from fromnode.storage.blobs import open_blobs
from fromnode.storage.store import Store
from fromnode.tasks.packed import pack_graphs
from tests.support.files import SAMPLES
from tests.support.scripts import bundle_of


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The stages of a frozen store and a frozen recording, as today's server gives them."""
    folder = tmp_path_factory.mktemp("served")
    zipfile.ZipFile(SAMPLES / "store-1.zip").extractall(folder / "store")
    store = Store(open_blobs(Settings(data_dir=folder / "store")))
    models = {
        "cond": [store.stages.packed(store.records.ids()[0], stage) for stage in ("exported", "edge")],
        "recording": pack_graphs(bundle_of(SAMPLES / "recording-1.fromnode").graphs),
    }
    stages = {name: [json.loads(it.content()) for it in graphs] for name, graphs in models.items()}
    (folder / "stages.json").write_text(json.dumps(stages))
    return os.environ | {"SERVED_STAGES": str(folder / "stages.json")}


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.test.js")), ids=lambda path: path.name)
def test_frontend_properties(path, served):
    result = subprocess.run(["node", "--test-reporter=tap", path], capture_output=True, text=True, env=served)
    assert result.returncode == 0, result.stdout[-6000:]
    assert re.search(r"^# pass [1-9]", result.stdout, re.MULTILINE)
