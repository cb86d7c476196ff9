"""Decides the origin of each node of a stage. Equal names are never evidence."""

from collections.abc import Mapping

from fromnode_graphs.builder import LIFTED_SCALAR, outer_weight, split_id
from fromnode_graphs.schema.graph import Evidence, Graph, Link, Node
from fromnode_graphs.targets import DELEGATE, GETITEM

_WEIGHTS = ("parameter", "buffer", "constant")
# These passes of Inductor note an op that does nothing in the chain of its input, which does not stand for it.
_ELIMINATING = ("remove_noop_ops", "remove_no_ops", "remove_redundant_views", "remove_identity")


def chain_origins(graph: Graph, stage: str) -> list[tuple[str, ...]]:
    """For each entry of `graph.sources`, the nodes of `stage` at which its branches first reach that stage."""
    origins: list[tuple[str, ...]] = []
    for source in graph.sources:
        if source.stage == stage and source.node is not None:
            origins.append((source.node,))
        elif source.pass_name in _ELIMINATING and source.action == ["replace"]:
            origins.append(())
        else:
            origins.append(tuple(dict.fromkeys(node for parent in source.parents for node in origins[parent])))
    return origins


def _by_chain(earlier: Graph, later: Graph) -> dict[str, list[str]]:
    origins = chain_origins(later, earlier.stage)
    ops = {node.id for node in earlier.nodes if node.op != "output"}
    return {
        node.id: [it for it in dict.fromkeys(o for index in node.sources for o in origins[index]) if it in ops]
        if node.sources
        else []
        for node in later.nodes
    }


def _bodies_by_caller(graph: Graph) -> dict[str, list[str]]:
    prefixes = {node.id: f"{split_id(node.id)[0]}{node.target}/" for node in graph.nodes if node.role == "body"}
    if not prefixes:
        return {}
    called = {node.id: [prefixes[name] for name in node.inputs if name in prefixes] for node in graph.nodes}
    return {caller: bodies for caller, bodies in called.items() if bodies}


def _matching_bodies(earlier: Graph, later: Graph, origins: dict[str, list[str]]) -> dict[str, str]:
    """Lowering renames subgraphs, so they are paired through the node that calls them."""
    earlier_bodies = _bodies_by_caller(earlier)
    targets = {node.id: node.target for node in earlier.nodes if node.id in earlier_bodies}
    later_bodies = _bodies_by_caller(later)
    matches = {"": ""}
    for node in later.nodes if later_bodies else ():
        callers = [origin for origin in origins[node.id] if targets.get(origin) == node.target]
        if len(callers) == 1 and len(later_bodies.get(node.id, ())) == len(earlier_bodies[callers[0]]):
            matches.update(zip(later_bodies[node.id], earlier_bodies[callers[0]], strict=True))
    return matches


def _signatures(graph: Graph) -> dict[str, dict[str, Node]]:
    by_body: dict[str, dict[str, Node]] = {}
    for node in graph.nodes:
        if node.signature:
            by_body.setdefault(split_id(node.id)[0], {})[node.signature] = node
    return by_body


def _input_count(signature: dict[str, Node]) -> int:
    return sum(node.role == "input" for node in signature.values())


def _by_signature(earlier: Graph, later: Graph, bodies: dict[str, str]) -> dict[str, str]:
    earlier_signatures = _signatures(earlier)
    # A weight keeps its name when a partition takes it in.
    weights = {
        key: node
        for signature in earlier_signatures.values()
        for key, node in signature.items()
        if node.role in _WEIGHTS
    }
    found = {}
    for body, signature in _signatures(later).items():
        before = earlier_signatures.get(bodies[body], {}) if body in bodies else {}
        # Inputs are known by position, which means nothing once one was added or dropped.
        same_inputs = _input_count(before) == _input_count(signature)
        for key, node in signature.items():
            if key in before and (same_inputs or node.role != "input"):
                found[node.id] = before[key].id
            elif weight := weights.get(key) or weights.get(outer_weight(key)):
                found[node.id] = weight.id
    return found


def _chain_is_trusted(node: Node) -> bool:
    # Re-tracing gives a parameter the chain of its first user, and a subgraph's inputs that of its caller.
    # A lifted scalar is the exception: its chain names the op that held it.
    if node.signature is None:
        return node.op != "placeholder"
    return node.signature.startswith(f"constant:{LIFTED_SCALAR}")


def _without_inlined_callers(earlier: Graph, origins: dict[str, list[str]]) -> dict[str, list[str]]:
    """An op of a `no_grad` region carries the chain of the whole region. Its op in the body says more."""
    bodies = {caller: tuple(prefixes) for caller, prefixes in _bodies_by_caller(earlier).items()}
    return (
        {
            node_id: [
                it for it in found if it not in bodies or not any(other.startswith(bodies[it]) for other in found)
            ]
            for node_id, found in origins.items()
        }
        if bodies
        else origins
    )


def find_links(earlier: Graph, later: Graph, observed: Mapping[str, list[str]] | None = None) -> list[Link]:
    """`observed` holds the origins that a watched pass showed, for the nodes that it showed any."""
    chained = _by_chain(earlier, later)
    observed = observed or {}
    origins = {
        node_id: [*dict.fromkeys([*found, *observed.get(node_id, ())])] if found else observed.get(node_id, [])
        for node_id, found in chained.items()
    }
    origins = _without_inlined_callers(earlier, origins)
    signed = _by_signature(earlier, later, _matching_bodies(earlier, later, origins))
    delegates = {node.id for node in later.nodes if node.target == DELEGATE}
    links = []
    for node in later.nodes:
        other: Evidence = "observed"
        # torch writes a `getitem` afresh, with no metadata, where it defines a size that depends on data.
        if node.target == GETITEM and not origins[node.id] and node.inputs and node.inputs[0] not in delegates:
            origins[node.id], other = origins[node.inputs[0]], "unpacks"
        if node.id in signed:
            links.append(Link(node=node.id, origin=signed[node.id], evidence="signature"))
        elif _chain_is_trusted(node):
            links += [
                Link(node=node.id, origin=origin, evidence="from_node" if origin in chained[node.id] else other)
                for origin in origins[node.id]
            ]
    return links
