"""Two builds of one model as the stages of one pair, and which of their methods and stages are compared."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

from pydantic import BaseModel

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.methods import Method, by_program, methods_of
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.pairs.matches import Matching
from fromnode_graphs.programs import BUILDS, builds_among, in_build
from fromnode_graphs.schema.document import Span
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle, Sources
from fromnode_graphs.sources.paths import frames_in, source_names
from fromnode_graphs.stage_names import renamed

SECOND = "second"
OLD_FOLDER = "(old)/"
"""Where a pair keeps the old version of a source file that has changed."""


class Compared(NamedTuple):
    """A method in both builds, or in only one."""

    old: Method | None
    new: Method | None
    matching: Matching | None


def _in_pairs(old: list[Any], new: list[Any], name: Callable[[Any], object]) -> Iterator[tuple[Any, Any]]:
    """By name. If one is left on each side, it was renamed."""
    waiting = {name(it): it for it in old}
    pairs = [(waiting.pop(name(it), None), it) for it in new]
    if len(waiting) == 1 == sum(before is None for before, _ in pairs):
        pairs = [(before or waiting.popitem()[1], after) for before, after in pairs]
    yield from pairs
    yield from zip_longest(waiting.values(), ())


def _without_modules(graph: Graph) -> Graph:
    return graph.model_copy(update={"nodes": [it.model_copy(update={"module": ""}) for it in graph.nodes]})


def _matching(old: Method, new: Method) -> Matching:
    """At the stage nearest to the source that both have. A bare .pte has only its instructions, and no modules."""
    is_bare = [bool(it.line[-1].program) for it in (old, new)]
    if is_bare[0] != is_bare[1] and old.program and new.program:
        return Matching(_without_modules(old.last), _without_modules(new.last))
    if is_bare[0] != is_bare[1]:
        raise BadInputError(
            "One build is only a .pte and the other holds no instructions, so they have no stage in common; "
            "give the .pte of both."
        )
    return Matching(old.line[-1], new.line[-1])


def compared_methods(old: Stages, new: Stages) -> list[Compared]:
    programs = _in_pairs(by_program(methods_of(old)), by_program(methods_of(new)), lambda its: its[0].file)
    methods = (it for before, after in programs for it in _in_pairs(before or [], after or [], lambda it: it.name))
    found = [Compared(before, after, before and after and _matching(before, after)) for before, after in methods]
    if not any(it.matching and it.matching.are_related for it in found):
        raise BadInputError("These two files are unrelated, since most of their ops differ; open each on its own.")
    return found


def _with_files(document: Any, names: Mapping[str, str]) -> None:
    if isinstance(document, Span):
        document.file = names.get(document.file, document.file)
    parts = vars(document).values() if isinstance(document, BaseModel) else document
    for part in parts if isinstance(parts, Iterable) and not isinstance(parts, str) else ():
        _with_files(part, names)


def _contents(bundle: Bundle) -> dict[str, set[object]]:
    """What tells one version of each source file from another."""
    recorded = (bundle.sources and bundle.sources.recorded) or {}
    found: defaultdict[str, set[object]] = defaultdict(set)
    for frame in (it for graph in bundle.graphs for it in frames_in(graph) if not it.internal):
        found[frame.file].add(recorded[frame.file].digest if frame.file in recorded else (frame.line, frame.code))
    return found


def _keep_files_apart(old: Bundle, new: Bundle) -> Sources:
    before, after, short = _contents(old), _contents(new), source_names(old)
    names = {it: OLD_FOLDER + short.get(it, it) for it in before if before[it] != after.get(it, before[it])}
    _with_files([[*frames_in(graph)] for graph in old.graphs] + (old.profiles or []), names)
    first, second = (it.sources or Sources(files={}) for it in (old, new))
    recorded = {names.get(name, name): it for name, it in (first.recorded or {}).items()} | (second.recorded or {})
    files = {names.get(name, name): it for name, it in first.files.items()} | second.files
    return Sources(files=files, recorded=recorded or None)


def _as_build(bundle: Bundle, build: str, ids: Mapping[str, str]) -> Bundle:
    for step in (it for graph in bundle.graphs for it in graph.steps or ()):
        step.id = ids.get(step.id, step.id)
    for profile in bundle.profiles or ():
        for method in profile.methods:
            method.stage, method.program = ids[method.stage], in_build(build, method.program)
    methods = {it.stage: method.name for method in methods_of(Stages(bundle.graphs)) for it in method.line[:1]}
    return Bundle(
        titles={ids[it.stage]: f"{bundle.titles[it.stage]} ({build})" for it in bundle.graphs},
        graphs=[renamed(it, ids, it.method or methods.get(it.stage)) for it in bundle.graphs],
        numbers=[it.model_copy(update={"stage": ids[it.stage]}) for it in bundle.numbers if it.stage in ids],
        profiles=bundle.profiles,
    )


def side_by_side(old: Bundle, new: Bundle) -> Bundle:
    """Takes the two over. Their nodes are not matched yet."""
    sources = _keep_files_apart(old, new)
    ids = {it.stage: f"first-{it.stage}" if it.stage.startswith((SECOND, "first-")) else it.stage for it in old.graphs}
    old = _as_build(old, BUILDS[0], ids)
    ids = {it.stage: f"{SECOND}-{it.stage}" for it in new.graphs} | {new.graphs[0].stage: SECOND}
    ids |= {it.id: f"{it.id}-{SECOND}" for graph in new.graphs for it in graph.steps or ()}
    new = _as_build(new, BUILDS[1], ids)
    new.graphs[0].parent, new.graphs[0].matches = old.graphs[0].stage, []
    return Bundle(
        titles=old.titles | new.titles,
        graphs=old.graphs + new.graphs,
        numbers=old.numbers + new.numbers,
        sources=sources,
        profiles=[*(old.profiles or ()), *(new.profiles or ())] or None,
    )


def apart(graphs: Iterable[Graph]) -> tuple[Stages, Stages]:
    """Each build of a pair, as if it had come alone."""
    if len(builds := builds_among(graphs)) != len(BUILDS):
        raise BadInputError("This model is not two builds side by side; upload the two together, or pair them.")
    alone = {"parent": None, "matches": None}
    return Stages(builds[0]), Stages(it if it.matches is None else it.model_copy(update=alone) for it in builds[1])


def add_matches(pair: Bundle) -> None:
    """To each first stage of the new build, for the page to follow."""
    graphs = {it.stage: it for it in pair.graphs}
    for _, new, matching in compared_methods(*apart(pair.graphs)):
        if new and matching and matching.new.graph.stage == new.line[-1].stage:
            first = graphs[matching.new.graph.stage]
            first.parent, first.matches = matching.old.graph.stage, matching.matches()
