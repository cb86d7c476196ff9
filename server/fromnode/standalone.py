"""The viewer and one model in a single HTML file."""

import base64
import functools
import gzip
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from fromnode.static_files import STATIC
from fromnode.store import Store
from fromnode_graphs.schema import Model

_IMPORT = re.compile(r'(?<=from )"(\.\.?/[^"]+\.js)"(?=;)')
_WORKER = re.compile(r'import\.meta\.resolve\("([^"]+)"\)')
_STYLE_SHEET = re.compile(r'rel="stylesheet" href="static/([^"]+)"')
# In JSON text, where a backslash stands doubled.
_HOME = re.compile(
    rb"(?<![\w/.~-])(?:(?:[A-Za-z]:)?(?:(?:/|\\\\)[\w.$-]+){0,4}?(?:/|\\\\)(?:home|[Uu]sers)(?:/|\\\\)[^/\\\"]+|/root)"
    rb"(?=/|\\\\)"
)


def without_home(document: bytes) -> bytes:
    """Writes every home directory in a JSON document as `~`."""
    own = json.dumps(f"{Path.home()}/", ensure_ascii=False)[:-1].encode()
    return _HOME.sub(b"~", document.replace(own, b'"~/') if len(own) > 3 else document)


def _data_url(script: str) -> str:
    return "data:text/javascript;base64," + base64.b64encode(script.encode()).decode()


def _self_contained(path: Path) -> str:
    """A worker cannot see the page's import map, so it carries its imports inside it."""
    source = path.read_text(encoding="utf-8")
    return _data_url(_IMPORT.sub(lambda match: f'"{_self_contained(path.parent / match[1])}"', source))


def _name(path: Path) -> str:
    return f"fromnode/{path.resolve().relative_to(STATIC.resolve()).as_posix()}"


def _mapped(path: Path) -> str:
    source = _IMPORT.sub(lambda match: f'"{_name(path.parent / match[1])}"', path.read_text(encoding="utf-8"))
    return _data_url(_WORKER.sub(lambda match: f'"{_self_contained(path.parent / match[1])}"', source))


@functools.cache
def _head() -> str:
    imports = json.dumps({"imports": {_name(path): _mapped(path) for path in sorted(STATIC.rglob("*.js"))}})
    sheets = _STYLE_SHEET.findall((STATIC / "index.html").read_text(encoding="utf-8"))
    style = "".join((STATIC / sheet).read_text(encoding="utf-8") for sheet in sheets)
    start = 'import "fromnode/standalone.js";'
    imports_hash, start_hash, style_hash = (
        f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
        for text in (imports, start, style)
    )
    policy = (
        f"default-src 'none'; script-src data: {imports_hash} {start_hash}; style-src {style_hash}; img-src data: blob:"
    )
    return (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><title>fromnode</title>'
        f'<link rel="icon" href="data:,"><style>{style}</style>'
        f'<script type="importmap">{imports}</script><script type="module">{start}</script>'
    )


def stored_documents(store: Store, model_id: str) -> tuple[Model, dict[str, bytes]]:
    """A model as it can be saved, and the documents that its page reads, by route."""
    model = store.model(model_id)
    model.available = []
    documents = {f"numbers/{name}": store.numbers(model_id, name) for name in model.numbers}
    for stage in model.stages:
        if stage.status == "ready":
            documents[f"stages/{stage.id}/graph"] = store.stage_content(model_id, stage.id)[1]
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
