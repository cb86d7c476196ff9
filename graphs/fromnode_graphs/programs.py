"""The .pte files among a model's stages, and what each is called."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle, StageState


def by_file(graphs: Iterable[Graph]) -> list[list[Graph]]:
    """The stages of instructions, which are the methods, of each file."""
    files = defaultdict(list)
    for graph in graphs:
        if graph.program:
            files[graph.program.digest or graph.program.file].append(graph)
    return list(files.values())


def program_names(graphs: Iterable[Graph]) -> dict[str, str]:
    """By stage of instructions. Where there is only one file, nothing needs its name."""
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
        owners[graph.parent] |= owners[graph.stage]
    for graph in graphs:
        owners[graph.stage] = owners[graph.stage] or (owners[graph.parent] if graph.parent else set())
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
