import pytest
import torch
from torch.fx.traceback import NodeSource

from fromnode_graphs.capture.live import Live, nodes_by_id
from fromnode_graphs.capture.watch.trail import Ground
from fromnode_graphs.expand import expand
from fromnode_graphs.provenance.links import find_links
from fromnode_graphs.read.pt2.expressions import readable


def traced():
    return torch.fx.symbolic_trace(lambda x: x.sin().cos())


def test_chain_100_deep_with_shared_branches_takes_linear_space():
    before, after, ground = traced(), traced(), Ground(keep_steps=False, aliases={})
    ground.stages.add("before", nodes_by_id(before))
    chain = [NodeSource(node) for node in before.graph.nodes if node.name in ("sin", "cos")]
    for level in range(99):
        pair = [NodeSource(None, f"pass {level}{side}") for side in "ab"]
        pair[0].from_node = pair[1].from_node = chain
        chain = pair
    list(after.graph.nodes)[1].meta["from_node"] = chain

    graph = ground.snapshot("after", Live(after))
    assert len(graph.sources) == 200
    assert expand(graph, {}).to_json().count(b'"pass_name"') < 400
    links = find_links(ground.snapshot("before", Live(before)), graph)
    assert [link.origin for link in links if link.node == "sin"] == ["sin", "cos"]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Mul(Integer(2), Add(Symbol('s0', positive=True, integer=True), Integer(-1)))", "2*(s0 - 1)"),
        ("FloorDiv(Symbol('s0'), Mul(Integer(2), Symbol('u1')))", "s0//(2*u1)"),
        ("GreaterThan(Max(Integer(1), Symbol('u0')), Integer(0))", "Max(1, u0) >= 0"),
        ("s0 - (s1 - 2)", "s0 - (s1 - 2)"),
    ],
)
def test_size_is_shown_as_arithmetic(written, shown):
    assert readable(written) == shown
