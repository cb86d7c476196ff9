"""`fromnode trace`"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fromnode.commands.flags import command, flag
from fromnode.commands.offline import file_flags, opened_model, require_ready
from fromnode.commands.terminal import printable
from fromnode.local import Local
from fromnode_graphs.errors import NotFoundError, quoted
from fromnode_graphs.expand import origin_lines
from fromnode_graphs.findings.device.calls import Calls
from fromnode_graphs.findings.methods import methods_of
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.findings.text import OR_BELOW, counted, underlined
from fromnode_graphs.provenance.places import Places, by_line, may_be_caller
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.schema.graph import Graph

_MARGIN = " " * 13


def _stage_of(graphs: dict[str, Graph], stage: str, node: str) -> str:
    holders = [name for name, graph in graphs.items() if stage in ("", name) and any(n.id == node for n in graph.nodes)]
    if not holders:
        inside = [f"{name}:{n.id}" for name in graphs for n in graphs[name].nodes if n.id.endswith(f"/{node}")]
        if inside:
            raise NotFoundError(f"This node is inside a partition or a branch; write {' or '.join(inside[:5])}.")
        raise NotFoundError(f"No stage has a node {quoted(node)}; open the file in the viewer to search for it.")
    if len(holders) > 1:
        raise NotFoundError(
            f"Several stages have this node; write {' or '.join(f'{name}:{node}' for name in holders)}."
        )
    return holders[0]


def _instruction(graphs: dict[str, Graph], number: int, method: str | None) -> tuple[str, str]:
    stages = Stages(graph for graph in graphs.values() if not graph.program or graph.program.file)
    found = {
        one.label: call.place
        for one in methods_of(stages)
        for call in Calls(stages, [one], is_bare=False).numbered(number)
        if call.place.nodes and (method is None or one.is_called(method))
    }
    if not found:
        raise NotFoundError(f"This file holds no instruction {number}; give the recording or ETRecord of that build.")
    if len(found) > 1:
        names = " or ".join(map(quoted, found))
        raise NotFoundError(f"Several methods have this instruction; pass --method with {names}.")
    ((graph, nodes),) = found.values()
    # An ETRecord has a node for the instruction itself only in its stage of partitions.
    twins = (it for it in graphs.values() if it.parent == graph.stage and it.delegation and it.delegation.noted)
    if twin := next(twins, None):
        return twin.stage, str(number)
    if nodes[1:]:
        names = " or ".join(f"{graph.stage}:{node.id}" for node in nodes[:8])
        raise NotFoundError(
            f"An ETRecord knows this instruction only by a handle that several ops carry; write {names}."
        )
    return graph.stage, nodes[0].id


@command
@click.argument("files", nargs=-1, required=True, type=Path, metavar="FILE...")
@file_flags
@click.argument("node")
@flag("--method", metavar="NAME", help="whose instruction, if several methods have it")
def run(
    files: Sequence[Path],
    as_json: bool,
    label: str | None,
    stages: list[str],
    node: str,
    method: str | None,
    **limits: Any,
) -> int:
    """Print where a node came from, and what it became.

    NODE is STAGE:ID, an id that only one stage has, or an instruction as the runtime writes it, such as 0:6733.
    """
    stage, _, node_id = node.rpartition(":")
    with opened_model(Local(files, limits, label=label), stages) as (service, model):
        if service.store.stages.can_be_made(model.id, stage):
            model = Local(files).make(service, model.id, [stage])
        require_ready(model)
        graphs = {state.id: service.store.stages.graph(model.id, state.id) for state in model.stages}
        if stage.isdecimal() and stage not in graphs and node_id.isdecimal():
            stage, node_id = _instruction(graphs, int(node_id), method)
        stage = _stage_of(graphs, stage, node_id)
        lineage = service.ancestries.of(model.id).lineage(stage, node_id)

    graph = graphs[stage]
    nodes = {(name, it.id): it for name in graphs for it in graphs[name].nodes}
    found = nodes[stage, node_id]
    place = Places(graphs.values()).of(stage).nodes[node_id]
    theirs, line = origin_lines(place), place.lead
    if as_json:
        about = {
            "stage": stage,
            "node": node_id,
            "target": found.target,
            "source_line": line and line.model_dump(exclude_none=True),
        }
        print(
            json.dumps(
                about | {"origin_lines": [it.model_dump(exclude_none=True) for it in theirs]} | lineage.model_dump(),
                indent=1,
            )
        )
        return 0

    def described(ref: NodeRef, links_of: str, end: str) -> str:
        evidence = [link.evidence for link in graphs[links_of].links if {link.node, link.origin} == {ref.node, end}]
        how = evidence[0] if evidence else "through another stage"
        return f"{ref.stage}:{ref.node}  {nodes[ref.stage, ref.node].target}  [{how}]"

    lines = [f"{stage}:{node_id}  {found.target}"]
    lines += [f"  came from  {described(ref, stage, node_id)}" for ref in reversed(lineage.ancestors)]
    if graph.parent and not lineage.ancestors:
        lines.append(f"  created by {found.created_by}" if found.created_by else "  origin unknown")
    lines += [f"  became     {described(ref, ref.stage, node_id)}" for ref in lineage.descendants]
    lines += [
        f"  removed    in {later.stage}, by {later.removed_by[node_id]}"
        for later in graphs.values()
        if later.parent == stage and node_id in later.removed_by
    ]
    lines += [
        f"  conflict   its metadata names {graph.parent}:{conflict.named}, which it did not come from"
        for conflict in graph.conflicts or ()
        if conflict.node == node_id
    ]
    for it in theirs:
        lines.append(
            f"  source     {it.line.file}:{it.line.line} in {it.line.function}, of its origin {it.stage}:{it.node}"
        )
        lines += underlined(it.line, _MARGIN)
    if (line := place.own) and all(it.line != line for it in theirs):
        label = "borrowed" if place.is_borrowed else "source"
        lines += [f"  {label:<11}{line.file}:{line.line} in {line.function}", *underlined(line, _MARGIN)]
    if any(map(may_be_caller, place.lines)):
        lines.append(f"{_MARGIN}({OR_BELOW})")
    for caller in by_line(filter(None, (it.caller for it in Stages(graphs.values()).lines(graph, node_id)))):
        lines += [f"  from your  {caller.file}:{caller.line}", *underlined(caller, _MARGIN)]
    lines.append(
        f"  dataflow   {counted(len(lineage.upstream), 'node')} upstream, {len(lineage.downstream)} downstream"
    )
    print("\n".join(map(printable, lines)))
    return 0
