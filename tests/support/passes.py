"""Passes as users write them, good and careless, and a recording of a small program through them."""

from executorch.exir import to_edge
from executorch.exir.dialects._ops import ops
from executorch.exir.pass_base import ExportPass
from torch.fx.passes.infra.pass_base import PassBase, PassResult

import fromnode
from tests.support.programs import then


class Fuse(PassBase):
    """Turns sigmoid and tanh into one exp, keeping only the metadata of the second."""

    def call(self, module):
        (first,) = module.graph.find_nodes(op="call_function", target=ops.edge.aten.sigmoid.default)
        (second,) = first.users
        with module.graph.inserting_before(second):
            fused = module.graph.call_function(ops.edge.aten.exp.default, first.args)
        fused.meta = dict(second.meta)
        second.replace_all_uses_with(fused)
        module.graph.eliminate_dead_code()
        return PassResult(module, True)


class Forgetful(ExportPass):
    def call(self, module):
        result = super().call(module)
        (node,) = result.graph_module.graph.find_nodes(op="call_function", target=ops.edge.aten.tanh.default)
        node.meta = {"val": node.meta["val"]}
        return result


def _tanh_to_cos(module, metadata):
    (old,) = module.graph.find_nodes(op="call_function", target=ops.edge.aten.tanh.default)
    with module.graph.inserting_before(old):
        new = module.graph.call_function(ops.edge.aten.cos.default, old.args)
    new.meta = metadata(old)
    old.replace_all_uses_with(new)
    module.graph.erase_node(old)
    return PassResult(module, True)


def forgets_in_place(module):
    return _tanh_to_cos(module, lambda tanh: {"val": tanh.meta["val"]})


def borrows_metadata(module):
    return _tanh_to_cos(module, lambda tanh: dict(tanh.args[0].meta))


def shares_metadata(module):
    return _tanh_to_cos(module, lambda tanh: tanh.args[0].meta)


def recorded(*passes):
    program = then(lambda x: x.sigmoid().tanh())
    with fromnode.record() as run:
        to_edge(program).transform(list(passes))
    return run


def origins(graph, target):
    (node,) = [node for node in graph.nodes if node.target == target]
    return {link.origin for link in graph.links if link.node == node.id}
