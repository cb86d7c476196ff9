"""The frontend's files: inside the package when installed, beside it in a checkout."""

import functools
import zlib
from pathlib import Path

from fromnode.page.modules import join_modules

_PACKAGE = Path(__file__).parents[1]

STATIC = (
    _PACKAGE / "static" if (_PACKAGE / "static").is_dir() else _PACKAGE.parents[1] / "frontend" / "static"
).resolve()
WORKER_ADDRESS = 'import.meta.resolve("./worker.js")'

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".pt2": "application/zip"}
# A later layer's rules win over an earlier one's.
_STYLED_LAYERS = ("ui", "pane", "shell", "features")

Asset = tuple[bytes, str, str]
"""A file's content, type and ETag."""


def joined_script(entry: str) -> str:
    """A module and all that it imports, as one script. The entry's exports are `entry`."""
    return join_modules(STATIC, entry)


def joined_styles() -> str:
    sheets = (path for layer in _STYLED_LAYERS for path in sorted((STATIC / layer).rglob("*.css")))
    return "".join(path.read_text(encoding="utf-8") for path in sheets)


def _asset(name: str, content: bytes) -> Asset:
    return content, _TYPES[Path(name).suffix], f'"{zlib.crc32(content):x}"'


@functools.cache
def joined_assets() -> dict[str, Asset]:
    """The files that exist only once joined."""
    texts = {
        "ahead.js": joined_script("ahead.js"),
        "page.js": joined_script("main.js"),
        "worker.js": joined_script("layout/worker.js"),
        "page.css": joined_styles(),
    }
    return {name: _asset(name, text.encode()) for name, text in texts.items()}


def page(way_up: str) -> str:
    """Every address in the page is relative, so that it works under any path prefix."""
    return (STATIC / "index.html").read_text(encoding="utf-8").replace('="static/', f'="{way_up}static/')
