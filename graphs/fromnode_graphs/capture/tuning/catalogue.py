"""The remedies, and the ops of a program that each is for."""

import importlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from fromnode_graphs.capture.trials import remedies
from fromnode_graphs.diff.costs import outside_ops
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.schema.graph import Graph, Node
from fromnode_graphs.targets import DELEGATE, op_stem

_COPIES = ("clone", "clone_dim_order", "expand", "alias", "to_dim_order", "to")
_MOVES = ("StaticTranspose", "StaticReshape", "StaticSlice", "Copy", "Concatenate")


class Site(NamedTuple):
    """One method: the program that was lowered, its stage, and the instructions that it became."""

    stages: Stages
    program: Any
    line: Sequence[Graph]
    """From that stage on."""
    ms: Mapping[str, float] | None
    """By instruction, if there is a profile."""

    def origins(self) -> dict[str, set[str]]:
        found = {it.id: {it.id} for it in self.line[0].nodes}
        for graph in self.line[1:]:
            before, found = found, defaultdict(set)
            for link in graph.links:
                found[link.node] |= before.get(link.origin, set())
        return defaultdict(set, found)

    def weight(self, node: Node) -> float:
        """Without a profile, the size of its results stands for its time."""
        if self.ms is not None:
            return self.ms.get(node.id, 0)
        return sum(math.prod(map(int, self.line[-1].values[it].shape or ())) for it in node.values)


def _outside_from(site: Site, names: set[str]) -> list[Node]:
    origins = site.origins()
    return [it for it in outside_ops(site.line[-1]) if origins[it.id] and origins[it.id] <= names]


def _by_rule(remedy: "Remedy", site: Site) -> list[Node]:
    ops = (it for it in site.program.graph.nodes if it.op == "call_function")
    return _outside_from(site, {it.name for it in ops if remedy.function(it)})


def _of_constants(_: "Remedy", site: Site) -> list[Node]:
    signature = site.program.graph_signature
    fixed = {
        *signature.inputs_to_parameters,
        *signature.inputs_to_lifted_tensor_constants,
        *signature.inputs_to_buffers,
    }
    for node in site.program.graph.nodes:
        if node.op == "call_function" and "quantize" not in str(node.target):
            fixed.update([node.name] * fixed.issuperset(it.name for it in node.all_input_nodes))
    return _outside_from(site, fixed)


def _copies(_: "Remedy", site: Site) -> list[Node]:
    graph = site.line[-1]

    def is_needless(node: Node) -> bool:
        source = [graph.values[it] for it in (node.operands or ())[:1]]
        return op_stem(node.target) in _COPIES and source == [graph.values[it] for it in node.values[:1]]

    return [*filter(is_needless, outside_ops(graph))]


def _idle(_: "Remedy", site: Site) -> list[Node]:
    graph, inside = site.line[-1], defaultdict(list)
    for node in (it for it in graph.nodes if it.op == "call_function"):
        inside[node.id.rpartition("/")[0]].append(op_stem(node.target))
    calls = (it for it in graph.nodes if it.target == DELEGATE)
    return [it for it in calls if inside[it.inputs[0]] and all(op.startswith(_MOVES) for op in inside[it.inputs[0]])]


def _all_if_no_backend(_: "Remedy", site: Site) -> list[Node]:
    program = site.line[-1].program
    is_plain = (
        program
        and not program.backends
        and all(it.startswith(("aten::", "dim_", "exec", "quant")) for it in program.kernels)
    )
    return outside_ops(site.line[-1]) if is_plain else []


def _all_by_rule(remedy: "Remedy", site: Site) -> list[Node]:
    """For ops that a backend may take as they are, and still run slowly."""
    names = {it.name for it in site.program.graph.nodes if it.op == "call_function" and remedy.function(it)}
    origins = site.origins()
    return [
        it
        for it in site.line[-1].nodes
        if it.op == "call_function" and it.target != DELEGATE and origins[it.id] & names
    ]


class Remedy(NamedTuple):
    name: str
    step: str
    """A field of `Remedies`."""
    finds: Callable[["Remedy", Site], list[Node]] = _by_rule
    needs: tuple[str, ...] = ()
    is_lossy: bool = False

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"{remedies.__name__}.{self.name}")

    @property
    def function(self) -> Callable[..., Any]:
        return getattr(self.module, self.name)  # type: ignore[no-any-return]

    @property
    def title(self) -> str:
        return self.module.__doc__ or self.name


# In the order in which they are applied.
REMEDIES = {
    it.name: it
    for it in (
        Remedy("attention", "on_ops"),
        Remedy("norms", "on_ops", needs=("constants",)),
        Remedy("scalar_operands", "on_ops"),
        Remedy("addmm_as_linear", "on_ops", _all_by_rule, needs=("constants",)),
        Remedy("splits", "on_ops"),
        Remedy("convolutions_1d", "on_ops", _all_by_rule, needs=("constants",)),
        Remedy("winograd", "on_ops", _all_by_rule, needs=("constants",)),
        Remedy("layouts", "on_ops"),
        Remedy("int8_embeddings", "on_ops", needs=("constants",), is_lossy=True),
        Remedy("constants", "on_program", _of_constants),
        Remedy("missing_partitioner", "on_arguments", _all_if_no_backend),
        Remedy("needless_copies", "on_edge", _copies),
        Remedy("idle_partitions", "on_partitioner", _idle),
    )
}


def with_needs(names: Iterable[str]) -> list[Remedy]:
    wanted = {it for name in names for it in (name, *REMEDIES[name].needs)}
    return [it for it in REMEDIES.values() if it.name in wanted]


class Lead(NamedTuple):
    """A remedy that a program points at."""

    remedy: Remedy
    nodes: list[NodeRef]
    weight: float
    """Of its ops outside the backend."""
    is_inside: bool
    """Whether it has ops inside too, which `weight` leaves out."""


def _lead(remedy: Remedy, sites: Sequence[Site]) -> Iterator[Lead]:
    found = [(site, node) for site in sites for node in remedy.finds(remedy, site)]
    found.sort(key=lambda it: -it[0].weight(it[1]))
    weight = sum(site.weight(node) for site, node in found if "/" not in node.id)
    if found:
        nodes = [NodeRef(stage=site.line[-1].stage, node=node.id) for site, node in found]
        yield Lead(remedy, nodes, weight, any("/" in it.node for it in nodes))


def leads_in(sites: Sequence[Site], *, lossy: bool) -> list[Lead]:
    """The most promising first, and those that cost accuracy last."""
    found = [lead for it in REMEDIES.values() if lossy or not it.is_lossy for lead in _lead(it, sites)]
    return sorted(found, key=lambda it: (it.remedy.is_lossy, -it.weight))
