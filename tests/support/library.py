"""The library alone, in this process: what a server would answer, without one."""

import functools
import io
import json
from dataclasses import dataclass

from fromnode_graphs.capture.jobs import make_stage
from fromnode_graphs.expand import expand
from fromnode_graphs.provenance.lineage import Ancestry
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema.graph import Graph


@dataclass(eq=False)
class Opened:
    """One model: its stages by id, as they read back from JSON."""

    graphs: dict
    program: bytes | None = None

    @classmethod
    def of(cls, bundle, program=None):
        return cls({graph.stage: Graph.model_validate_json(graph.to_json()) for graph in bundle.graphs}, program)

    def make(self, stage):
        if stage not in self.graphs:
            self.graphs[stage] = Graph.model_validate_json(make_stage(self.program, stage, lambda _: None).to_json())
        return self

    def stored(self, stage):
        return json.loads(self.graphs[stage].to_json())

    def stage(self, stage):
        child = next((graph for graph in self.graphs.values() if graph.parent == stage), None)
        return json.loads(
            expand(self.graphs[stage], child.parent_handles if child else {}, self.graphs.values()).to_json()
        )

    def nodes(self, stage):
        return {node["id"]: node for node in self.stage(stage)["nodes"]}

    def links(self, origins="exported", to="edge"):
        return [json.loads(link.to_json()) for link in Ancestry(self.graphs.values()).links(origins, to)]

    def origins(self, to="edge"):
        found = {}
        for link in self.graphs[to].links:
            found.setdefault(link.node, set()).add(link.origin)
        return found


def members(archive):
    return find_members(io.BytesIO(archive))


@functools.cache
def _opened(archive):
    member = members(archive)[0]
    return Opened.of(member.read(), member.program)


def opened(archive, *stages):
    """The archive's first model, with these stages made. Each is made once in a process."""
    model = _opened(archive)
    for stage in stages:
        model.make(stage)
    return Opened(
        {
            name: graph
            for name, graph in model.graphs.items()
            if name in stages or not model.program or not graph.parent
        },
        model.program,
    )


def lowered(archive, *stages):
    return opened(archive, "edge", *stages)
