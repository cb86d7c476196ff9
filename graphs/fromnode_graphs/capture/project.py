"""What a recording holds of the user's source: paths from their project, and only the statements that matter."""

import linecache
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from fromnode_graphs import limits
from fromnode_graphs.pairs.quantized import is_quantizing
from fromnode_graphs.schema.graph import Frame, Graph
from fromnode_graphs.schema.model import Bundle, SourceFile, Sources
from fromnode_graphs.sources.code import Code, statements, text_digest, without_comments
from fromnode_graphs.sources.outgoing import outgoing_text
from fromnode_graphs.sources.paths import frames_in, in_package, kept_distinct
from fromnode_graphs.versions import installed

_MARKS = (".git", "pyproject.toml", "setup.py")


class Project:
    """Where the running program lies."""

    def __init__(self, start: Path) -> None:
        """`start` is its directory before it changed that."""
        self._start = start

    def _folders(self) -> Iterator[Path]:
        """The project's root, and then those from which Python imports, the deepest first."""
        script = getattr(sys.modules["__main__"], "__file__", None)
        home = Path(self._start, script).parent if script and not in_package(script) else self._start
        # Above that, a folder can be one that holds those of several users.
        roots = (it for it in (home, *home.parents) if len(it.parts) > 2 and it not in Path.home().parents)
        yield from [it for it in roots if any((it / mark).exists() for mark in _MARKS)][:1]
        importing = {home, *(Path(self._start, it) for it in sys.path if isinstance(it, str))}
        yield from sorted((it for it in importing if it not in Path.home().parents), key=lambda it: -len(it.parts))

    def names(self, files: set[str]) -> dict[str, str]:
        folders = [it.resolve() for it in self._folders()]

        def name_of(file: str) -> str:
            if file.startswith("<") or in_package(file):
                return in_package(file) or file
            path = Path(self._start, file).resolve()
            folder = next((it for it in folders if path.is_relative_to(it)), path.parent)
            return path.relative_to(folder).as_posix()

        return kept_distinct({file: name_of(file) for file in files})


def model_libraries(graphs: list[Graph]) -> dict[str, str]:
    """The versions of the installed packages whose code made ops or quantized them."""
    names = {(in_package(it.file) or "").partition("/")[0] for graph in graphs for it in graph.frames if it.library}
    names |= {"torchao" for graph in graphs if any(map(is_quantizing, graph.nodes))}
    return {name: version for name in sorted(names) if name and (version := installed(name))}


def _texts(frames: list[Frame]) -> dict[str, str]:
    """A file that has changed since its lines were recorded is left out."""
    changed = {it.file for it in frames if it.code and it.code not in linecache.getline(it.file, it.line)}
    texts = {file: "".join(linecache.getlines(file)) for file in sorted({it.file for it in frames} - changed)}
    room, kept = limits.SOURCE_BYTES, {}
    for file, text in sorted(texts.items(), key=lambda entry: len(entry[1])):
        if text and (room := room - len(text)) >= 0:
            kept[file] = text
    return kept


def for_others(bundle: Bundle, project: Project, code: Code) -> tuple[Bundle, dict[str, str]]:
    """The bundle as it is saved, and beside it the whole text of each of its files."""
    frames = [frame for graph in bundle.graphs for frame in frames_in(graph)]
    names, with_code = project.names({it.file for it in frames}), code is not Code.NONE

    def short(listed: list[Frame]) -> list[Frame]:
        changes = ({"file": names[it.file], "code": without_comments(it.code) * with_code} for it in listed)
        return [it.model_copy(update=change) for it, change in zip(listed, changes, strict=True)]

    def shortened(graph: Graph) -> Graph:
        graph = graph.model_copy(update={"frames": short(graph.frames)})
        graph.notices = [outgoing_text(it, names, with_code=with_code) for it in graph.notices]
        sizes = [it.model_copy(update={"frames": short(it.frames)}) for it in graph.fixed_sizes or ()]
        graph.fixed_sizes = sizes or None
        if failure := graph.failure:
            text = outgoing_text(failure.text, names, with_code=with_code)
            graph.failure = failure.model_copy(update={"text": text, "frames": short(failure.frames)})
        return graph

    numbers = defaultdict(set)
    for frame in frames:
        numbers[frame.file].add(frame.line)
    texts = _texts([it for it in frames if not it.internal])
    recorded = {
        names[file]: SourceFile(digest=text_digest(text), lines=statements(text, numbers[file]) if with_code else {})
        for file, text in texts.items()
    }
    whole = {names[file]: text for file, text in texts.items()}
    sources = Sources(files=whole if code is Code.WHOLE_FILES else {}, recorded=recorded or None)
    return bundle.model_copy(update={"graphs": [*map(shortened, bundle.graphs)], "sources": sources}), whole
