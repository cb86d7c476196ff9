"""Print where a node came from, and what it became."""

import argparse
import json

from fromnode.cli import printable
from fromnode.commands.offline import add_file_arguments, open_file, require_ready, scratch_service
from fromnode_graphs.errors import NotFoundError, quoted
from fromnode_graphs.expand import source_line
from fromnode_graphs.kinds import stage_kinds
from fromnode_graphs.schema import Graph, NodeRef


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.add_argument("node", metavar="NODE", help="STAGE:ID, or an id that only one stage has")


def _stage_of(graphs: dict[str, Graph], stage: str, node: str) -> str:
    holders = [name for name, graph in graphs.items() if stage in ("", name) and any(n.id == node for n in graph.nodes)]
    if not holders:
        raise NotFoundError(f"No stage has a node {quoted(node)}; open the file in the viewer to search for it.")
    if len(holders) > 1:
        raise NotFoundError(
            f"Several stages have this node; write {' or '.join(f'{name}:{node}' for name in holders)}."
        )
    return holders[0]


def run(options: argparse.Namespace) -> int:
    stage, _, node_id = options.node.rpartition(":")
    with scratch_service(options) as service:
        model = open_file(service, options)
        if stage in stage_kinds() and service.store.has_program(model.id):
            model = open_file(service, options, [stage])
        require_ready(model)
        graphs = {state.id: service.store.graph(model.id, state.id) for state in model.stages}
        stage = _stage_of(graphs, stage, node_id)
        lineage = service.ancestry(model.id).lineage(stage, node_id)

    graph = graphs[stage]
    nodes = {(name, node.id): node for name in graphs for node in graphs[name].nodes}
    node = nodes[stage, node_id]
    line = source_line([] if node.stack is None else [graph.frames[index] for index in graph.stacks[node.stack]])
    if options.json:
        about = {"stage": stage, "node": node_id, "target": node.target, "source_line": line and line.model_dump()}
        print(json.dumps(about | lineage.model_dump(), indent=1))
        return 0

    def described(ref: NodeRef, links_of: str, end: str) -> str:
        evidence = [link.evidence for link in graphs[links_of].links if {link.node, link.origin} == {ref.node, end}]
        how = evidence[0] if evidence else "through another stage"
        return f"{ref.stage}:{ref.node}  {nodes[ref.stage, ref.node].target}  [{how}]"

    lines = [f"{stage}:{node_id}  {node.target}"]
    lines += [f"  came from  {described(ref, stage, node_id)}" for ref in reversed(lineage.ancestors)]
    if graph.parent and not lineage.ancestors:
        lines.append(f"  created by {node.created_by}" if node.created_by else "  origin unknown")
    lines += [f"  became     {described(ref, ref.stage, node_id)}" for ref in lineage.descendants]
    lines += [
        f"  removed    in {later.stage}, by {later.removed_by[node_id]}"
        for later in graphs.values()
        if later.parent == stage and node_id in later.removed_by
    ]
    if line:
        lines += [f"  source     {line.file}:{line.line} in {line.function}", f"             {line.code}"]
    lines.append(f"  dataflow   {len(lineage.upstream)} nodes upstream, {len(lineage.downstream)} downstream")
    print("\n".join(map(printable, lines)))
    return 0
