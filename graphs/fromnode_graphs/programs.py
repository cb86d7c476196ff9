"""The .pte files among a model's stages, and what each is called."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle, StageState

BUILDS = ("old", "new")


def builds_among(graphs: Iterable[Graph]) -> list[list[Graph]]:
    """One, or the two of a pair. The new one begins at the first stage that is matched with another."""
    listed = list(graphs)
    start = next((at for at, it in enumerate(listed) if it.matches is not None), None)
    return [listed] if start is None else [listed[:start], listed[start:]]


def made_from(graph: Graph) -> str | None:
    """Its parent, unless that is only the stage of another build that it is matched with."""
    return graph.parent if graph.matches is None else None


def in_build(build: str, program: str | None) -> str:
    return f"{build} {program}" if program else build


def by_file(graphs: Iterable[Graph]) -> list[list[Graph]]:
    """The stages of instructions, which are the methods, of each file."""
    files = defaultdict(list)
    for graph in graphs:
        if graph.program:
            files[graph.program.digest or graph.program.file].append(graph)
    return list(files.values())


def program_names(graphs: Iterable[Graph]) -> dict[str, str]:
    """By the last stage of each method. Where there is only one file, nothing needs its name."""
    builds = builds_among(graphs)
    if not builds[1:]:
        return _file_names(builds[0])
    names: dict[str, str] = {}
    for build, its in zip(BUILDS, builds, strict=True):
        own = _file_names(its)
        names |= {it.stage: in_build(build, own.get(it.stage)) for it in last_stages(its)}
    return names


def last_stages(graphs: Sequence[Graph]) -> list[Graph]:
    """Of one build: those of instructions, or else those from which no other was made."""
    parents = {made_from(it) for it in graphs}
    return [it for it in graphs if it.program] or [it for it in graphs if it.stage not in parents]


def _file_names(graphs: Iterable[Graph]) -> dict[str, str]:
    files = by_file(graphs)
    names: dict[str, str] = {}
    for number, methods in enumerate(files if files[1:] else (), 1):
        name = methods[0].program and methods[0].program.name
        names |= {graph.stage: name or f"program {number}" for graph in methods}
    return names


def method_label(method: str, program: str | None) -> str:
    """What tells a method from those of the model's other files. The page's graph/format.js writes it alike."""
    return f"{program}: {method}" if program else method


def programs_by_stage(graphs: Sequence[Graph]) -> dict[str, str]:
    """Also for the stages before the instructions, and for any that goes on from those. Shared ones are left out."""
    owners: defaultdict[str | None, set[str]] = defaultdict(set)
    for stage, name in program_names(graphs).items():
        owners[stage].add(name)
    for graph in reversed(graphs):
        owners[made_from(graph)] |= owners[graph.stage]
    for graph in graphs:
        owners[graph.stage] = owners[graph.stage] or (owners[graph.parent] if made_from(graph) else set())
    return {graph.stage: min(owners[graph.stage]) for graph in graphs if len(owners[graph.stage]) == 1}


def stage_states(bundle: Bundle) -> list[StageState]:
    programs = programs_by_stage(bundle.graphs)
    return [
        StageState(
            id=it.stage,
            title=bundle.titles[it.stage],
            status="ready",
            parent=it.parent,
            holds=it.holds(),
            method=it.method,
            program=programs.get(it.stage),
        )
        for it in bundle.graphs
    ]
