"""The frontend's files: inside the package when installed, beside it in a checkout."""

import functools
import zlib
from pathlib import Path

_PACKAGE = Path(__file__).parent

STATIC = _PACKAGE / "static" if (_PACKAGE / "static").is_dir() else _PACKAGE.parents[1] / "frontend" / "static"

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".pt2": "application/zip"}
# The layout's worker loads these for itself, and only a saved page uses the last.
_NOT_PRELOADED = ("layout/worker.js", "standalone.js")


@functools.cache
def assets() -> dict[str, tuple[bytes, str, str]]:
    """Each file's content, type and ETag. Kept in memory, since a page asks for some seventy at once."""
    found = {}
    for path in sorted(STATIC.rglob("*")):
        if path.suffix in _TYPES:
            content = path.read_bytes()
            found[path.relative_to(STATIC).as_posix()] = content, _TYPES[path.suffix], f'"{zlib.crc32(content):x}"'
    return found


@functools.cache
def page(way_up: str) -> str:
    """Every address in the page is relative, so that it works under any path prefix."""
    # Without these the browser finds each level of imports only after loading the one before.
    modules = [name for name in assets() if name.endswith(".js") and name not in _NOT_PRELOADED]
    preloads = "".join(f'<link rel="modulepreload" href="static/{name}">' for name in modules)
    html = (STATIC / "index.html").read_text(encoding="utf-8").replace("</head>", preloads + "</head>")
    return html.replace('="static/', f'="{way_up}static/')
