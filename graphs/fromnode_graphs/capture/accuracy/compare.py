"""Float against quantized, or exported against edge."""

import contextlib
import functools
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from executorch.exir import to_edge
from torch.export import ExportedProgram

from fromnode_graphs.capture.accuracy.fingerprint import fingerprint
from fromnode_graphs.capture.accuracy.harm import Simulation
from fromnode_graphs.capture.accuracy.run import copied, distances, non_finite, output_distances, run
from fromnode_graphs.capture.accuracy.tensors import Payloads, choose_inputs
from fromnode_graphs.capture.live import Live, nodes_by_id
from fromnode_graphs.capture.load.rebuild import SavedProgram
from fromnode_graphs.capture.lowering import follow_recipe
from fromnode_graphs.capture.recipe import EdgeOptions, Lowered, Report
from fromnode_graphs.capture.recipes import edge
from fromnode_graphs.errors import BadInputError, FromnodeError
from fromnode_graphs.pairs.pair import pair_models
from fromnode_graphs.pairs.values import COLUMNS, Pair, lowered_pairs, mark_drops, quantized_pairs
from fromnode_graphs.read import archive
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.schema.numbers import Fingerprinted, Numbers, Row
from fromnode_graphs.schema.trials import OutputDistance

_RANKING_SECONDS = 120


@dataclass
class ModelFile:
    saved: SavedProgram
    payloads: Payloads
    name: str = ""

    @classmethod
    def read(cls, path: Path, model_id: str) -> "ModelFile":
        with path.open("rb") as file:
            entries = archive.read_entries(file)
        entry = next(entry for index, entry in enumerate(entries) if archive.content_id(entries, index) == model_id)
        return cls(SavedProgram(entry.content), Payloads(path, entry.path), path.name)

    @functools.cached_property
    def weights(self) -> dict[str, torch.Tensor]:
        return self.payloads.weights()


class Side(NamedTuple):
    title: str
    program: ExportedProgram
    nodes: Mapping[str, torch.fx.Node]


class Compared(NamedTuple):
    rows: dict[str, Row]
    outputs: list[OutputDistance] | None
    """None if they differ in number or shape."""


def compare_nodes(earlier: Side, later: Side, pairs: dict[str, Pair], inputs: list[Any]) -> Compared:
    wanted = {earlier.nodes[pair.origin] for pair in pairs.values()}
    kept: dict[torch.fx.Node, Any] = {}
    outputs = run(
        earlier.program, inputs, lambda node, value: kept.__setitem__(node, copied(value)) if node in wanted else None
    )
    readers = defaultdict(list)
    for node_id, pair in pairs.items():
        readers[later.nodes[pair.read_at or node_id]].append((node_id, pair))
    rows = {}

    def compare(node: torch.fx.Node, actual: Any) -> None:
        for node_id, pair in readers.get(node, ()):
            expected = kept.get(earlier.nodes[pair.origin])
            if pair.item is not None and expected is not None:
                expected = expected[pair.item] if pair.item < len(expected) else None
            if (
                isinstance(expected, torch.Tensor)
                and isinstance(actual, torch.Tensor)
                and expected.shape == actual.shape
            ):
                found = [
                    f"{kind} in {side.title}"
                    for side, it in ((earlier, expected), (later, actual))
                    if (kind := non_finite(it))
                ]
                values = distances(expected, actual)
                rows[node_id] = Row(
                    node=node_id, against=pair.origin, values=values, non_finite=", ".join(found) or None
                )

    results = run(later.program, inputs, compare)
    with contextlib.suppress(ValueError):
        return Compared(rows, output_distances(outputs, results))
    return Compared(rows, None)


def _edge_side(file: ModelFile, report: Report) -> tuple[Side, Side, Graph, dict[str, Pair]]:
    weights = file.weights
    lowered: list[ExportedProgram] = []

    def lower(program: ExportedProgram, options: EdgeOptions, report: Report) -> Lowered:
        report("Lowering with the real weights")
        lowered.append(to_edge(program, compile_config=options.config()).exported_program())
        return Lowered(Live.of(lowered[-1]))

    graph = follow_recipe(replace(edge.RECIPE, lower=lower), lambda: file.saved.rebuild(weights), report)
    # Lowering may have changed the program that it was given.
    exported = file.saved.rebuild(weights)
    later = Side("edge", lowered[-1], nodes_by_id(lowered[-1].graph_module))
    return Side("exported", exported.program, exported.nodes), later, graph, lowered_pairs(file.saved.graph, graph)


def _quantized_side(files: list[ModelFile]) -> tuple[Side, Side, Graph, dict[str, Pair]]:
    alone = (Bundle(titles={it.saved.graph.stage: ""}, graphs=[it.saved.graph.model_copy(deep=True)]) for it in files)
    graph = pair_models(*alone)[0].graphs[1]
    if graph.matches is not None:
        raise BadInputError(
            "Neither file was quantized from the other, so no values should agree; give one file alone."
        )
    first, second = (file.saved.rebuild(file.weights) for file in files)
    sides = Side("float", first.program, first.nodes), Side("quantized", second.program, second.nodes)
    return *sides, graph, quantized_pairs(graph)


def compare_files(files: list[ModelFile], input_choice: str, report: Report) -> Numbers:
    report("Reading the weights")
    # Before anything runs, since a run can write to a weight.
    named = [Fingerprinted(name=file.name, fingerprint=fingerprint(file.weights)) for file in files]
    earlier, later, graph, pairs = _quantized_side(files) if len(files) == 2 else _edge_side(files[0], report)
    inputs, note = choose_inputs(earlier.program, files[0].payloads, input_choice)
    report("Running both graphs")
    rows, outputs = compare_nodes(earlier, later, pairs, inputs)
    mark_drops(graph, rows)
    harms, notes = None, [note]
    if len(files) == 2:
        report("Ranking the modules by their harm")
        roots = {it.node: it.origin for it in graph.links if it.evidence == "root"}
        try:
            simulation = Simulation(earlier.program, later.program, files[0].saved.graph, roots, graph.folded or {})
            simulation.rank([inputs], _RANKING_SECONDS)
            harms = simulation.harms()
        except FromnodeError as error:
            notes.append(f"The modules are not ranked, since {error}.")
    return Numbers(
        kind="accuracy",
        title=f"Accuracy, {earlier.title} against {later.title}",
        stage=graph.stage,
        columns=COLUMNS,
        rows=[rows[node.id] for node in graph.nodes if node.id in rows],
        notes=notes,
        harms=harms,
        float_stage=files[0].saved.graph.stage if harms else None,
        outputs=outputs,
        files=named,
        inputs=Fingerprinted(
            name=note.removeprefix("Inputs: ").removesuffix("."),
            fingerprint=fingerprint({str(place): value for place, value in enumerate(inputs)}),
        ),
        measured=time.time(),
    )
