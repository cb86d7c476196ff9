"""The viewer and one model in a single HTML file."""

import base64
import functools
import gzip
import hashlib
import json
from collections.abc import Mapping

from fromnode.page.assets import WORKER_ADDRESS, joined_script, joined_styles
from fromnode.tasks.packed import PackedModel, id_of, unpack
from fromnode.tasks.stages import trace_json
from fromnode_graphs.allowance import spend
from fromnode_graphs.schema.model import Model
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


def standalone_page(
    model: Model, content: PackedModel, answers: Mapping[str, bytes], view: str, has_local_files: bool = False
) -> str:
    """It holds whatever `content` does, so whole source files only if the caller has left them in.

    `answers` holds its report and any diff, by route.
    """
    names = model.paths or {}
    documents = {**answers} | {f"stages/{graph.stage}/graph": graph.content() for graph in content.graphs}
    documents |= {f"numbers/{id_of(it)}": it for it in content.numbers}
    for its_id, profile in content.profiles.items():
        documents |= {f"profiles/{its_id}": profile, f"profiles/{its_id}/trace": trace_json(profile)}
    documents |= {"sources": unpack(content.sources, "source text")} if content.sources else {}
    spend(2 * sum(map(len, documents.values())))
    alone = {
        "available": [],
        "siblings": [],
        "files": None,
        "measurement": None,
        "shared": None,
        "numbers": [*map(id_of, content.numbers)],
        "profiles": [*content.profiles] or None,
        "paths": {name: name for name in names.values()},
    }
    saved = {
        "model": json.loads(outgoing(model.model_copy(update=alone).to_json(), names)),
        "view": view,
        "documents": {
            route: base64.b64encode(gzip.compress(outgoing(document, names), mtime=0)).decode()
            for route, document in documents.items()
        },
    }
    # Nothing in the data may close its script element.
    data = json.dumps(saved).replace("<", "\\u003c")
    body = f'<script type="application/json" id="saved">{data}</script>'
    return f'<!doctype html><html lang="en"><head>{_head(has_local_files)}</head><body>{body}</body></html>'


def local_files_script(files: Mapping[str, str]) -> str:
    return f"globalThis.localFiles = JSON.parse({json.dumps(json.dumps(files))});"
