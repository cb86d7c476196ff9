"""Names for source files that say nothing of where they lie, since that often names their owner."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from fromnode_graphs.schema.graph import Frame, Graph
from fromnode_graphs.schema.model import Bundle

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[/\\]")
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/", re.DOTALL)
# Such as /scratch or /home/NAME. The folders inside them can be named for people.
_SHALLOWEST_PROJECT = 3


def is_absolute(path: str) -> bool:
    return bool(_ABSOLUTE.match(path))


def in_package(path: str) -> str | None:
    """From the name of its installed package on."""
    path = path.replace("\\", "/")
    return path[found.end() :] if (found := _INSTALLED.match(path)) else None


def lone_name(path: str) -> str:
    """For a file about which nothing else is known."""
    return in_package(path) or (path.replace("\\", "/").rpartition("/")[2] if is_absolute(path) else path)


def kept_distinct(names: Mapping[str, str]) -> dict[str, str]:
    """Files that would share a name each get a numbered folder."""
    bearers = defaultdict(list)
    for path in sorted(names):
        bearers[names[path]].append(path)
    return {
        path: f"({number})/{name}" if paths[1:] else name
        for name, paths in bearers.items()
        for number, path in enumerate(paths, 1)
    }


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """For the files of one model. Its project is taken to be the outermost folder that holds one of them."""
    # The code that torch generates for each graph has no file.
    parts = {path: path.replace("\\", "/").split("/") for path in paths if not path.startswith("<")}
    own = {path: it for path, it in parts.items() if is_absolute(path) and not in_package(path)}
    projects = {tuple(it[:-1]) for it in own.values() if len(it) > _SHALLOWEST_PROJECT + 1}

    def name_of(path: str) -> str:
        depths = range(min(len(own.get(path, ())), 64))
        depth = next((depth for depth in depths if tuple(own[path][:depth]) in projects), None)
        return lone_name(path) if depth is None else "/".join(own[path][depth:])

    return kept_distinct({path: name_of(path) for path in parts})


def frames_in(graph: Graph) -> Iterator[Frame]:
    yield from graph.frames
    yield from graph.failure.frames if graph.failure else ()
    yield from (frame for size in graph.fixed_sizes or () for frame in size.frames)


def source_names(bundle: Bundle) -> dict[str, str]:
    return short_names({frame.file for graph in bundle.graphs for frame in frames_in(graph)})
