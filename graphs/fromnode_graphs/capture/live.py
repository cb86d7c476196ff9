"""Stages from the user's own objects: what `fromnode.show` and `fromnode.record` are made of."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from executorch.exir import to_edge
from torch.export import ExportedProgram

from fromnode_graphs import handles
from fromnode_graphs.capture.delegates import explain_refusals, link_delegates
from fromnode_graphs.capture.fates import BETWEEN_PASSES
from fromnode_graphs.capture.hooks import graphs_in, watching
from fromnode_graphs.capture.lowering import gist, library_versions
from fromnode_graphs.capture.recorder import Line, Recorder
from fromnode_graphs.capture.snapshot import Live, Places, Snapshot
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.history import fold
from fromnode_graphs.links import find_links
from fromnode_graphs.schema import Bundle, Graph
from fromnode_graphs.targets import DELEGATE


def _graphs_of(title: str, value: Any) -> list[Live]:
    if found := graphs_in(value):
        return found
    raise BadInputError(
        f"The stage {title!r} is a {type(value).__name__}, which holds no graph; "
        "pass an ExportedProgram, an EdgeProgramManager or an fx GraphModule."
    )


def _new_stage(titles: dict[str, str], title: str) -> str:
    wish = re.sub(r"[^a-z0-9_]+", "-", title.lower()).strip("-")[:40].removeprefix("step-") or "stage"
    number = 1
    while (stage := wish if number == 1 else f"{wish}-{number}") in titles:
        number += 1
    titles[stage] = title if number == 1 else f"{title} {number}"
    return stage


def _finish(graphs: list[Graph], titles: dict[str, str]) -> Bundle:
    stages = {graph.stage: graph for graph in graphs}
    for graph in graphs:
        graph.versions = library_versions()
        if any(node.target == DELEGATE for node in graph.nodes):
            explain_refusals(graph, "The partitioner")
        if graph.parent and any(node.debug_handle for node in graph.nodes):
            graph.parent_handles = handles.carry_back(stages[graph.parent], graph)
    return Bundle(titles=titles, graphs=graphs)


def _copies(earlier: Mapping[str, torch.fx.Node], later: Mapping[str, torch.fx.Node]) -> dict[str, list[str]]:
    """`node_copy` leaves no chain, but its copy holds the very same fake tensor as the original."""

    def key(node: torch.fx.Node) -> tuple[int, str] | None:
        value = node.meta.get("val")
        return (
            (id(value), str(node.target))
            if node.op == "call_function"
            and (isinstance(value, torch.Tensor) or (isinstance(value, tuple | list) and value))
            else None
        )

    counts = Counter(map(key, earlier.values()))
    originals = {key(node): node_id for node_id, node in earlier.items() if key(node) and counts[key(node)] == 1}
    return {node_id: [originals[key(node)]] for node_id, node in later.items() if key(node) in originals}


def _link_to_nearest(graph: Graph, nodes: Mapping[str, torch.fx.Node], shown: list[tuple[Graph, Snapshot]]) -> None:
    """The parent is the stage that explains the most ops. Signatures alone would join unrelated programs."""
    best = 0
    for earlier, snapshot in shown:
        links = find_links(earlier, graph, _copies(snapshot.live, nodes))
        links += handles.find_handle_links(earlier, graph, links)
        explained = len({link.node for link in links if link.evidence != "signature"})
        if explained and explained >= best:
            best, graph.parent, graph.links = explained, earlier.stage, links
    link_delegates(graph)


def bundle_of(stages: list[tuple[str, Any]]) -> Bundle:
    """The given objects as stages, each linked to the earlier one that it was made from."""
    places = Places()
    titles: dict[str, str] = {}
    shown: list[tuple[Graph, Snapshot]] = []
    for title, value in stages:
        for live in _graphs_of(title, value):
            snapshot = Snapshot(_new_stage(titles, title), places)
            graph = snapshot.take(live)
            _link_to_nearest(graph, snapshot.live, shown)
            for node_id, node in snapshot.live.items():
                places.add(node, graph.stage, node_id)
            shown.append((graph, snapshot))
    return _finish([graph for graph, _ in shown], titles)


def save_program(program: Any, path: Path) -> None:
    if not isinstance(program, ExportedProgram):
        raise BadInputError(
            f"A {type(program).__name__} cannot be compared; pass an ExportedProgram or the path of a .pt2."
        )
    torch.export.save(program, path)


def default_title(value: Any) -> str:
    if isinstance(value, ExportedProgram):
        return "Edge" if value.dialect == "EDGE" else "Exported"
    return "Edge" if hasattr(value, "methods") else "Graph"


def lowered_bundle(value: Any) -> Bundle:
    """One object alone. An exported program has no provenance until it is lowered, so it is."""
    if default_title(value) != "Exported":
        return bundle_of([(default_title(value), value)])
    try:
        edge = to_edge(value)
    except Exception as error:  # noqa: BLE001 - ExecuTorch's refusals have no common class.
        bundle = bundle_of([("Exported", value)])
        bundle.graphs[0].notices.append(
            f"to_edge fails on this program ({gist(error)}); lower it yourself and pass both."
        )
        return bundle
    return bundle_of([("Exported", value), ("Edge", edge)])


class Recording:
    def __init__(self) -> None:
        self._recorder = Recorder()
        self._named: list[tuple[Line, int, str]] = []

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with watching(self._recorder, user_steps=True):
            yield

    def name(self, title: str, value: Any) -> None:
        for live in _graphs_of(title, value):
            line = self._recorder.observe(live, BETWEEN_PASSES)
            self._named.append((line, len(line.steps), title))

    def bundle(self) -> Bundle:
        if not self._recorder.lines:
            raise BadInputError("Nothing was recorded; export, transform or lower a program inside the with block.")
        titles: dict[str, str] = {}
        graphs: list[Graph] = []
        renamed: dict[str, str] = {}
        for line in self._recorder.lines:
            cuts = {len(line.steps): "Final", 0: "Exported"} | {
                at: title for owner, at, title in self._named if owner is line
            }
            start = 0
            for end, title in sorted(cuts.items()):
                stage = _new_stage(titles, title)
                if end:
                    folded = fold(stage, line.steps[start - 1][1] if start else line.base, line.steps[start:end])
                    folded.parent = graphs[-1].stage
                    renamed[line.steps[end - 1][1].stage] = stage
                    graphs.append(folded)
                else:
                    renamed[line.base.stage] = stage
                    graphs.append(line.base.model_copy(update={"stage": stage}, deep=True))
                start = end
        for graph in graphs:
            graph.sources = [s.model_copy(update={"stage": renamed.get(s.stage or "", s.stage)}) for s in graph.sources]
        return _finish(graphs, titles)
