"""Stages from the user's own objects: what `fromnode.show` and `fromnode.record` are made of."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch._guards import detect_fake_mode
from torch.export import ExportedProgram

from fromnode_graphs.capture.failures import explain
from fromnode_graphs.capture.live import Live, Start, graphs_in, nodes_by_id
from fromnode_graphs.capture.lowering import follow_recipe
from fromnode_graphs.capture.recipe import recipes
from fromnode_graphs.capture.watch.afterwards import link_afterwards
from fromnode_graphs.capture.watch.watcher import Watcher
from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.schema import Bundle, Graph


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


def bundle_of(stages: list[tuple[str, Any]]) -> Bundle:
    """The given objects as stages, each linked to the earlier one that it was made from."""
    titles: dict[str, str] = {}
    lives = {_new_stage(titles, title): live for title, value in stages for live in _graphs_of(title, value)}
    return Bundle(graphs=link_afterwards(lives), titles=titles)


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


def _forget_pending_sizes(program: ExportedProgram) -> None:
    """Lowering leaves the sizes that depend on data pending, on which the next lowering would fail."""
    mode = detect_fake_mode([node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")])
    if mode and mode.shape_env:
        mode.shape_env.pending_fresh_unbacked_symbols.clear()


def lowered_bundle(value: Any, recipe_id: str | None = None) -> Bundle:
    """One object alone. An exported program has no provenance until it is lowered, so it is, as an upload would be."""
    known = recipes()
    if recipe_id is not None and recipe_id not in known:
        raise BadInputError(f"There is no recipe {quoted(recipe_id)}; choose one of {', '.join(known)}.")
    bundle = bundle_of([(default_title(value), value)])
    if default_title(value) != "Exported":
        if recipe_id:
            raise BadInputError("A recipe starts from an exported program; pass what torch.export.export gave.")
        return bundle
    (exported,) = bundle.graphs

    def start() -> Start:
        _forget_pending_sizes(value)
        return Start(value, exported, nodes_by_id(value.graph_module))

    for recipe in [it for it in known.values() if it.kind.automatic or it.kind.id == recipe_id]:
        try:
            bundle.graphs.append(follow_recipe(recipe, start, lambda _step: None))
            bundle.titles[recipe.kind.id] = recipe.kind.title
        except Exception as error:  # noqa: BLE001 - ExecuTorch's refusals have no common class.
            exported.notices.append(f"There is no stage {recipe.kind.title}. {explain(error, exported, is_live=True)}")
    _forget_pending_sizes(value)
    return bundle


class Recording:
    def __init__(self) -> None:
        self._watcher = Watcher(keep_steps=True)
        self._titles: dict[str, str] = {}

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with self._watcher.watching():
            yield
        # Later code, such as to_executorch, can change these very graphs.
        for trail in self._watcher.trails:
            if trail.has_moved:
                trail.add_stage(self._watcher.new_stage_id())

    def name(self, title: str, value: Any) -> None:
        for live in _graphs_of(title, value):
            trail = self._watcher.observe(live)
            if trail.has_moved:
                trail.add_stage(self._watcher.new_stage_id())
            self._titles[trail.stages[-1].stage] = title

    def bundle(self) -> Bundle:
        if not self._watcher.trails:
            raise BadInputError("Nothing was recorded; export, transform or lower a program inside the with block.")
        graphs: list[Graph] = []
        for trail in self._watcher.trails:
            graphs += [*trail.stages, *([trail.as_stage(self._watcher.new_stage_id())] if trail.has_moved else [])]
        titles: dict[str, str] = {}
        ids = {
            graph.stage: _new_stage(titles, self._titles.get(graph.stage, "Final" if graph.parent else "Exported"))
            for graph in graphs
        }
        return Bundle(titles=titles, graphs=[_renamed(graph, ids) for graph in graphs])


def _renamed(graph: Graph, ids: dict[str, str]) -> Graph:
    sources = [it.model_copy(update={"stage": ids.get(it.stage or "", it.stage)}) for it in graph.sources]
    return graph.model_copy(
        update={"stage": ids[graph.stage], "parent": ids.get(graph.parent or ""), "sources": sources}
    )
