"""The viewer and one model in a single HTML file."""

import base64
import functools
import gzip
import hashlib
import json
from collections.abc import Mapping

from fromnode.page.assets import WORKER_ADDRESS, joined_script, joined_styles
from fromnode.page.homes import without_home
from fromnode.storage.store import Store
from fromnode_graphs.schema import Model


@functools.cache
def _head() -> str:
    worker = base64.b64encode(joined_script("layout/worker.js").encode()).decode()
    script = joined_script("standalone.js").replace(WORKER_ADDRESS, f'"data:text/javascript;base64,{worker}"')
    # Wherever the file is put, it has no server.
    script = script.replace("import.meta.url", '""')
    style = joined_styles()
    script_hash, style_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (script, style)
    )
    policy = f"default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; "
    policy += "worker-src data:; img-src data: blob:"
    return (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><title>fromnode</title>'
        f'<link rel="icon" href="data:,"><style>{style}</style><script type="module">{script}</script>'
    )


def stored_documents(store: Store, model_id: str) -> tuple[Model, dict[str, bytes]]:
    """A model as it can be saved, and the documents that its page reads, by route."""
    model = store.model(model_id)
    model.available, model.siblings, model.files, model.measurement, model.shared = [], [], None, None, None
    documents = {f"numbers/{name}": store.reports.content(model_id, name) for name in model.numbers}
    for stage in model.stages:
        if stage.status == "ready":
            documents[f"stages/{stage.id}/graph"] = store.stages.content(model_id, stage.id)[1]
        elif stage.status != "failed":
            stage.status, stage.error = "failed", "It was not ready when this file was saved; save the file again."
    return model, documents


def standalone_page(model: Model, documents: Mapping[str, bytes], view: str = "") -> str:
    saved = {
        "model": json.loads(without_home(model.to_json())),
        "view": view,
        "documents": {
            route: base64.b64encode(gzip.compress(without_home(content), mtime=0)).decode()
            for route, content in documents.items()
        },
    }
    # Nothing in the data may close its script element.
    data = json.dumps(saved).replace("<", "\\u003c")
    body = f'<script type="application/json" id="saved">{data}</script>'
    return f'<!doctype html><html lang="en"><head>{_head()}</head><body>{body}</body></html>'
