"""The frontend's files: inside the package when installed, beside it in a checkout.

The page gets its ES modules joined into one script. Asked for one by one, they cost more than drawing the graph.
"""

import functools
import re
import zlib
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]

STATIC = (
    _PACKAGE / "static" if (_PACKAGE / "static").is_dir() else _PACKAGE.parents[1] / "frontend" / "static"
).resolve()
WORKER_ADDRESS = 'import.meta.resolve("./worker.js")'

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".pt2": "application/zip"}
# The frontend keeps to these two forms: named imports, and exported declarations.
_IMPORT = re.compile(r'^import (\{[\w\s,]*\}) from "([^"]+)";', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|class|function|async function) (\w+))", re.MULTILINE)


def joined_script(entry: str) -> str:
    """A module and all that it imports, each in a scope of its own. The entry's exports are `entry`."""
    scopes: dict[Path, str] = {}
    parts = []

    def add(path: Path) -> str:
        if path not in scopes:
            source = path.read_text(encoding="utf-8")
            source = _IMPORT.sub(lambda match: f"const {match[1]} = {add((path.parent / match[2]).resolve())};", source)
            scopes[path] = f"module{len(scopes)}"
            exports = ", ".join(_EXPORT.findall(source))
            parts.append(
                f"const {scopes[path]} = (() => {{\n{_EXPORT.sub('', source)}return {{ {exports} }};\n}})();\n"
            )
        return scopes[path]

    last = add(STATIC / entry)
    return "".join(parts) + f"const entry = {last};\n"


def joined_styles() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(STATIC.glob("styles/*.css")))


@functools.cache
def assets() -> dict[str, tuple[bytes, str, str]]:
    """Each file's content, type and ETag."""
    files = {
        path.relative_to(STATIC).as_posix(): path.read_bytes() for path in STATIC.rglob("*") if path.suffix in _TYPES
    }
    files["page.js"] = joined_script("main.js").encode()
    files["worker.js"] = joined_script("layout/worker.js").encode()
    files["page.css"] = joined_styles().encode()
    return {name: (content, _TYPES[Path(name).suffix], f'"{zlib.crc32(content):x}"') for name, content in files.items()}


def page(way_up: str) -> str:
    """Every address in the page is relative, so that it works under any path prefix."""
    return (STATIC / "index.html").read_text(encoding="utf-8").replace('="static/', f'="{way_up}static/')
