"""What stock torch and ExecuTorch make of a file. Shares no code with fromnode.

Each exported node is tagged in meta["custom"] before lowering; the tag reaches its descendants by another
road than from_node does.
"""

import io
import operator
import re
from collections import Counter

import torch
from executorch.devtools.inspector._inspector_utils import propagate_back_debug_handle
from executorch.exir import EdgeCompileConfig, to_edge

REGIONS = ("higher_order.wrap_with_set_grad_enabled", "higher_order.wrap_with_autocast")


def fx_nodes(program):
    return {
        (f"{path.replace('.', '/')}/" if path else "") + node.name: node
        for path, module in program.graph_module.named_modules()
        if isinstance(module, torch.fx.GraphModule)
        for node in module.graph.nodes
    }


def _target(node):
    if node.op != "call_function":
        return None
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        return f"higher_order.{node.target.__name__}"
    if getattr(operator, node.target.__name__, None) is node.target:
        return f"operator.{node.target.__name__}"
    if not hasattr(node.target, "_schema"):
        return f"{node.target.__module__}.{node.target.__name__}"
    return str(node.target if isinstance(node.target, torch._ops.OpOverload) else node.target._op)


def _shapes(value):
    if isinstance(value, tuple | list):
        return [shape for item in value for shape in _shapes(item)]
    if isinstance(value, torch.Tensor):
        return [(str(value.dtype)[6:], [str(size) if str(size).isdigit() else None for size in value.shape])]
    return []


def outline(program):
    return {
        node_id: (node.op, _target(node), [used.name for used in node.all_input_nodes], _shapes(node.meta.get("val")))
        for node_id, node in fx_nodes(program).items()
    }


def served_outline(nodes):
    return {
        node_id: (
            node["op"],
            node["target"] if node["op"] == "call_function" else None,
            [used.rpartition("/")[2] for used in node["inputs"]],
            [
                (value["dtype"], [size if size.isdigit() else None for size in value["shape"]])
                for value in node["outputs"]
                if "shape" in value
            ],
        )
        for node_id, node in nodes.items()
    }


def _signature(program):
    specs = program.graph_signature.input_specs
    names = [node.name for node in program.graph.nodes if node.op == "placeholder"]
    users = iter(range(len(specs)))
    return {name: spec.target or next(users) for name, spec in zip(names, specs, strict=True)}


class Stock:
    def __init__(self, archive, **config):
        self.program = torch.export.load(io.BytesIO(archive) if isinstance(archive, bytes) else archive)
        self.exported = outline(self.program)
        self.inputs = {place: name for name, place in _signature(self.program).items()}
        for node_id, node in fx_nodes(self.program).items():
            node.meta["custom"] = {"origin": node_id}
        self.edge_program = to_edge(self.program, compile_config=EdgeCompileConfig(**config)).exported_program()
        self.edge = fx_nodes(self.edge_program)

    def carried_handles(self):
        """ExecuTorch's handles for the exported graph, or None where it gives up."""
        if not propagate_back_debug_handle(self.program, id(self.program.graph), self.edge_program):
            return None
        return {node_id: node.meta.get("debug_handle") for node_id, node in fx_nodes(self.program).items()}


def assert_same_graphs(model, stock):
    assert served_outline(model.nodes("exported")) == stock.exported
    edge = model.nodes("edge")
    assert served_outline(edge) == outline(stock.edge_program)
    assert [name for name in edge if "/" not in name] == [node.name for node in stock.edge_program.graph.nodes]


def assert_links_agree(model, stock):
    """Checks every link, and that only size arithmetic and runtime asserts lack one. Returns the counts."""
    links = model.links()
    signature = _signature(stock.edge_program)
    for link in links:
        node = stock.edge[link["node"]]
        if signature.get(link["node"]) in stock.inputs:
            assert link == {"node": node.name, "origin": stock.inputs[signature[node.name]], "evidence": "signature"}
        elif node.op == "output" or (node.op == "placeholder" and "/" in link["node"]):
            assert (link["evidence"], stock.exported[link["origin"]][0]) == ("signature", node.op)
            assert stock.exported[link["origin"]][3][-1:] == _shapes(node.meta.get("val"))[-1:] or node.op == "output"
        else:
            tag = node.meta["custom"]["origin"]
            # The tag of an op in a no_grad region is the region's. live_oracle.py checks which op of its body it is.
            if stock.exported[tag][1] in REGIONS:
                assert (link["evidence"], stock.exported[link["origin"]][0]) == ("observed", "call_function")
            else:
                assert (link["origin"], link["evidence"]) == (tag, "from_node"), link
            assert node.op != "placeholder" or node.name.startswith("_lifted_tensor_constant")
    unlinked = stock.edge.keys() - {link["node"] for link in links}
    assert [name for name in unlinked if _shapes(stock.edge[name].meta.get("val"))] == []
    return Counter(link["evidence"] for link in links) + Counter({"no origin": len(unlinked)})


def assert_same_handles(model, stock):
    """Returns whether ExecuTorch could carry the handles back itself."""
    edge, exported = model.nodes("edge"), model.nodes("exported")
    ops = {node_id: node for node_id, node in stock.edge.items() if node.op not in ("placeholder", "output")}
    theirs = {node_id: node.meta["debug_handle"] for node_id, node in ops.items() if "debug_handle" in node.meta}
    assert {node_id: edge[node_id].get("debug_handle") for node_id in theirs} == theirs
    # What ExecuTorch skips is numbered after its last handle: one number for each tag, and no tag has two.
    skipped = {(ops[name].meta["custom"]["origin"], edge[name]["debug_handle"]) for name in ops.keys() - theirs.keys()}
    last = max(theirs.values(), default=0)
    assert sorted(handle for _, handle in skipped) == [*range(last + 1, last + 1 + len(dict(skipped)))]
    for link in model.links():
        if "debug_handle" in edge[link["node"]] and link["evidence"] == "from_node":
            assert exported[link["origin"]]["debug_handle"] == edge[link["node"]]["debug_handle"]
    carried = stock.carried_handles()
    if carried is not None:
        # ExecuTorch never enters a while_loop.
        reached = [node_id for node_id in exported if not re.match(r"while_loop_\w+/", node_id)]
        assert [exported[node_id].get("debug_handle") for node_id in reached] == [
            carried[node_id] for node_id in reached
        ]
    return carried is not None
