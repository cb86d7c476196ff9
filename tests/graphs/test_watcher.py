import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge, to_edge_transform_and_lower
from executorch.exir.backend.utils import WhyNoPartition
from torch.fx.passes.infra.pass_base import PassBase

import fromnode
from tests.support.oracle import outline
from tests.support.passes import origins
from tests.support.programs import IMAGE, PROGRAMS, conv_net, quantized, then


def test_copied_node_keeps_its_stack_trace_and_origin():
    program = then(torch.tanh)
    graph, copies = torch.fx.Graph(), {}
    for node in program.graph.nodes:
        copies[node] = graph.node_copy(node, copies.get)
    copy = fromnode.show(program, torch.fx.GraphModule({}, graph), browser=False).bundle().graphs[1]
    (tanh,) = [node for node in copy.nodes if node.name == "tanh"]
    assert copy.frames[copy.stacks[tanh.stack][0]].code == "return self.function(self.proj(x))"
    assert origins(copy, "aten.tanh.default") == {"tanh"}


def test_show_takes_each_kind_of_object():
    program = PROGRAMS["planted"]()
    stages = {"Exported": program, "Unflattened": torch.export.unflatten(program), "Edge": to_edge(program)}
    stages |= {"Module": program.module(), "Unrelated": torch.fx.symbolic_trace(conv_net())}
    graphs = {graph.stage: graph for graph in fromnode.show(stages, browser=False).bundle().graphs}
    assert {"first/linear", "second/linear_1"} <= {node.id for node in graphs["unflattened"].nodes}
    for stage in ("unflattened", "edge", "module"):
        assert origins(graphs[stage], "aten.erf.default") == {"erf"}
    assert (graphs["unrelated"].parent, graphs["unrelated"].links) == (None, [])
    with pytest.raises(Exception, match="holds no graph"):
        fromnode.show(conv_net(), browser=False)


def test_whole_pipeline_is_recorded_and_left_unchanged():
    def pipeline():
        return to_edge_transform_and_lower(quantized(conv_net().eval(), IMAGE), partitioner=[XnnpackPartitioner()])

    with fromnode.record() as run:
        watched = pipeline()
    assert outline(watched.exported_program()) == outline(pipeline().exported_program())
    _, final = run.bundle().graphs
    assert {"prepare_pt2e", "convert_pt2e", "run_decompositions", "to_backend"} <= {step.title for step in final.steps}
    assert "conv2d" in origins(final, "aten.convolution.default")


def hooked():
    from executorch.exir.backend.backend_api import to_backend

    methods = PassBase.__call__, torch.export.ExportedProgram.run_decompositions
    return *methods, torch.export.export.__code__, to_backend, tuple(torch.fx.proxy._COPY_META_FIELDS)


def test_hooks_are_undone_after_an_exception():
    before = hooked()
    with pytest.raises(ZeroDivisionError), fromnode.record():
        assert all(now != then for now, then in zip(hooked(), before, strict=True))
        raise ZeroDivisionError
    assert hooked() == before


def test_two_threads_record_at_once_each_its_own_and_leave_no_hook():
    before = hooked(), WhyNoPartition.__call__
    programs = {"sin": then(torch.sin), "erf": then(torch.erf)}
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    # The first to come is the first to leave, which is the order that nested blocks never have.
    def first():
        with fromnode.record() as run:
            first_in.set()
            assert second_in.wait(60)
            to_edge(programs["sin"])
        first_out.set()
        return run

    def second():
        assert first_in.wait(60)
        with fromnode.record() as run:
            second_in.set()
            assert first_out.wait(60)
            to_edge_transform_and_lower(programs["erf"], partitioner=[XnnpackPartitioner()])
        return run

    with ThreadPoolExecutor(2) as pool:
        runs = [future.result() for future in [pool.submit(first), pool.submit(second)]]
    assert (hooked(), WhyNoPartition.__call__) == before
    for run, name in zip(runs, programs, strict=True):
        _, final = run.bundle().graphs
        assert origins(final, f"aten.{name}.default") == {name}


def test_recording_is_not_changed_by_what_happens_after_its_block():
    with fromnode.record() as run:
        edge = to_edge(then(torch.sin))
    edge.to_executorch()
    assert origins(run.bundle().graphs[1], "aten.sin.default") == {"sin"}
    assert run.bundle().graphs[1].holds() == ["steps"]
