"""The viewer and one model in a single HTML file."""

import base64
import functools
import gzip
import hashlib
import json
from collections.abc import Mapping

from fromnode.page.assets import WORKER_ADDRESS, joined_script, joined_styles
from fromnode.storage.derived import trace_json
from fromnode.storage.earlier_records import completed
from fromnode.storage.findings import stored_report
from fromnode.storage.packed import PackedGraph
from fromnode.storage.packing import parse
from fromnode.storage.store import Store
from fromnode_graphs.allowance import spend
from fromnode_graphs.schema import Model, Sources
from fromnode_graphs.sources.outgoing import outgoing

LOCAL_FILES = "local-files.js"
"""Beside a temporary page, so that the page alone can be passed on."""


@functools.cache
def _head(has_local_files: bool) -> str:
    worker = base64.b64encode(joined_script("layout/worker.js").encode()).decode()
    script = joined_script("standalone.js").replace(WORKER_ADDRESS, f'"data:text/javascript;base64,{worker}"')
    # Wherever the file is put, it has no server.
    script = script.replace("import.meta.url", '""')
    style = joined_styles()
    script_hash, style_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (script, style)
    )
    policy = f"default-src 'none'; script-src 'sha256-{script_hash}'{' file:' * has_local_files}; "
    policy += f"style-src 'sha256-{style_hash}'; worker-src data:; img-src data: blob:"
    local = f'<script src="{LOCAL_FILES}"></script>' * has_local_files
    return (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><title>fromnode</title>'
        f'<link rel="icon" href="data:,"><style>{style}</style>{local}<script type="module">{script}</script>'
    )


def _stored(store: Store, model_id: str) -> tuple[Model, dict[str, bytes], list[PackedGraph]]:
    model = completed(store, store.model(model_id))
    report = stored_report(store, model)
    model.available, model.siblings, model.files, model.measurement, model.shared = [], [], None, None, None
    documents = {f"numbers/{name}": store.reports.content(model_id, name) for name in model.numbers}
    documents["report"] = report
    for name in model.profiles or ():
        documents[f"profiles/{name}"] = profile = store.profiles.content(model_id, name)
        documents[f"profiles/{name}/trace"] = store.capped.run(trace_json, profile)
    if model.has_sources:
        sources = parse(Sources, store.records.sources(model_id), "source text")
        documents["sources"] = Sources(files={}, recorded=sources.recorded).to_json()
    graphs = []
    for stage in model.stages:
        if stage.status == "ready":
            graphs.append(store.stages.packed(model_id, stage.id))
        elif stage.status != "failed":
            stage.status, stage.error = "failed", "It was not ready when this file was saved; save the file again."
    return model, documents, graphs


def _by_route(graphs: list[PackedGraph]) -> dict[str, bytes]:
    return {f"stages/{graph.stage}/graph": graph.content() for graph in graphs}


def stored_documents(store: Store, model_id: str) -> tuple[Model, dict[str, bytes]]:
    """A model as it can be saved, and the documents that its page reads, by route."""
    model, reports, graphs = _stored(store, model_id)
    return model, reports | _by_route(graphs)


def _page_of(model: Model, reports: dict[str, bytes], graphs: list[PackedGraph], view: str) -> str:
    spend(4 * sum(map(len, reports.values())))
    return standalone_page(model, reports | _by_route(graphs), view)


def stored_page(store: Store, model_id: str, view: str) -> str:
    """The page of a stored model, made under the cap."""
    return store.capped.run(_page_of, *_stored(store, model_id), view)


def standalone_page(
    model: Model, documents: Mapping[str, bytes], view: str = "", *, has_local_files: bool = False
) -> str:
    names = model.paths or {}
    model = model.model_copy(update={"paths": {name: name for name in names.values()}})
    saved = {
        "model": json.loads(outgoing(model.to_json(), names)),
        "view": view,
        "documents": {
            route: base64.b64encode(gzip.compress(outgoing(content, names), mtime=0)).decode()
            for route, content in documents.items()
        },
    }
    # Nothing in the data may close its script element.
    data = json.dumps(saved).replace("<", "\\u003c")
    body = f'<script type="application/json" id="saved">{data}</script>'
    return f'<!doctype html><html lang="en"><head>{_head(has_local_files)}</head><body>{body}</body></html>'


def local_files_script(files: Mapping[str, str]) -> str:
    return f"globalThis.localFiles = JSON.parse({json.dumps(json.dumps(files))});"
