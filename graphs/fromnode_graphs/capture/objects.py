"""Stages from the user's own objects: what `fromnode.show` is made of."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch._guards import detect_fake_mode
from torch.export import ExportedProgram

from fromnode_graphs.capture.failures import explain
from fromnode_graphs.capture.live import Start, graphs_of, nodes_by_id
from fromnode_graphs.capture.lowering import follow_recipe
from fromnode_graphs.capture.recipe import recipes
from fromnode_graphs.capture.watch.afterwards import link_afterwards
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.kinds import chosen_kind
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.stage_names import StageNames


def bundle_of(stages: list[tuple[str, Any]]) -> Bundle:
    """The given objects as stages, each linked to the earlier one that it was made from."""
    names = StageNames()
    lives = {names.add(title, live.method): live for title, value in stages for live in graphs_of(title, value)}
    graphs = link_afterwards(lives)
    for graph in graphs:
        graph.method = lives[graph.stage].method
    return Bundle(graphs=graphs, titles=names.titles)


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


def lowered_bundle(value: Any, recipe_id: str | None = None, options: Mapping[str, object] | None = None) -> Bundle:
    """One object alone. An exported program has no provenance until it is lowered, so it is, as an upload would be."""
    known = recipes()
    wanted = {stage: recipe for stage, recipe in known.items() if recipe.kind.automatic}
    if recipe_id is not None or options:
        kind = chosen_kind(next(iter(wanted)) if recipe_id is None else recipe_id, options or {})
        wanted[kind.id] = known[kind.recipe].making(kind)
    bundle = bundle_of([(default_title(value), value)])
    if default_title(value) != "Exported":
        if recipe_id or options:
            raise BadInputError("A recipe starts from an exported program; pass what torch.export.export gave.")
        return bundle
    (exported,) = bundle.graphs

    def start() -> Start:
        _forget_pending_sizes(value)
        return Start(value, exported, nodes_by_id(value.graph_module))

    for recipe in wanted.values():
        try:
            bundle.graphs.append(follow_recipe(recipe, start, lambda _step: None))
            bundle.titles[recipe.kind.id] = recipe.kind.title
        except Exception as error:  # noqa: BLE001 - ExecuTorch's refusals have no common class.
            exported.notices.append(f"There is no stage {recipe.kind.title}. {explain(error, exported, is_live=True)}")
    _forget_pending_sizes(value)
    return bundle
