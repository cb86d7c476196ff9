"""Each method of a model, with the stages that say most about it."""

from dataclasses import dataclass

from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.programs import builds_among, last_stages, method_label, program_names
from fromnode_graphs.read.pte.instructions import in_control_flow
from fromnode_graphs.schema.answers import MethodFigures
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.targets import DELEGATE


@dataclass(frozen=True)
class Method:
    name: str
    line: list[Graph]
    """Its last stage, and then each that it descends from."""
    file: str | None = None
    """The name of its .pte, if the model has several."""

    @property
    def label(self) -> str:
        return method_label(self.name, self.file)

    def is_called(self, name: str | None) -> bool:
        """By its own name, its file's, or both."""
        return bool(name) and name in (self.name, self.file, self.label)

    @property
    def last(self) -> Graph:
        return self.line[0]

    @property
    def program(self) -> Graph | None:
        return self.last if self.last.program else None

    def figures(self) -> MethodFigures:
        figures, last = MethodFigures(name=self.name, program=self.file), self.last
        if last.delegation:
            figures.partitions, figures.delegated_ops = last.delegation.partitions, last.delegation.delegated
        elif last.program:
            hidden = in_control_flow(last)
            figures.partitions = sum(it.target == DELEGATE and it.instruction not in hidden for it in last.nodes)
            figures.delegated_ops = None if figures.partitions else 0
        elif last.noted:
            figures.partitions = figures.delegated_ops = 0
        if last.program:
            figures.instructions, figures.kernels = last.program.instructions, last.program.kernels
            figures.measured, figures.trial = last.program.measured, last.program.trial
            attempts = last.program.trial.attempts if last.program.trial else ()
            figures.memory_bytes = max(filter(None, (it.memory_bytes for it in attempts)), default=None)
        if last.plan:
            figures.arena_bytes = last.plan.bytes_on(host=True)
            figures.device_arena_bytes = last.plan.bytes_on(host=False) or None
        return figures


def methods_of(stages: Stages) -> list[Method]:
    graphs = list(stages.graphs.values())
    files = program_names(graphs)
    found: dict[str, Method] = {}
    for end in (it for build in builds_among(graphs) for it in last_stages(build)):
        line = stages.with_ancestors(end)
        name = next((graph.method for graph in line if graph.method), "forward")
        method = Method(name, line, files.get(end.stage))
        found.setdefault(method.label, method)
    return list(found.values())


def by_program(methods: list[Method]) -> list[list[Method]]:
    return [[it for it in methods if it.file == file] for file in dict.fromkeys(it.file for it in methods)]
