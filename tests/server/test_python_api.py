import json
import os
import pty
import subprocess
import sys

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge, to_edge_transform_and_lower
from executorch.exir.dialects._ops import ops
from executorch.exir.pass_base import ExportPass
from torch.fx.passes.infra.pass_base import PassBase, PassResult

import fromnode
from tests.support import commands
from tests.support.archives import entries_of, sample, unlowerable, zipped
from tests.support.files import SAMPLES
from tests.support.oracle import outline
from tests.support.programs import IMAGE, PROGRAMS, conv_net, quantized, then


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


def forgets_in_place(module):
    (old,) = module.graph.find_nodes(op="call_function", target=ops.edge.aten.tanh.default)
    with module.graph.inserting_before(old):
        new = module.graph.call_function(ops.edge.aten.cos.default, old.args)
    new.meta["val"] = old.meta["val"]
    old.replace_all_uses_with(new)
    module.graph.erase_node(old)
    return PassResult(module, True)


def recorded(*passes):
    program = then(lambda x: x.sigmoid().tanh())
    with fromnode.record() as run:
        to_edge(program).transform(list(passes))
    return run


def origins(graph, target):
    (node,) = [node for node in graph.nodes if node.target == target]
    return {link.origin for link in graph.links if link.node == node.id}


def test_import_does_not_import_torch():
    code = "import sys, fromnode; fromnode.show, fromnode.record; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_fused_op_shows_both_origins_also_on_the_server(server, tmp_path):
    model_id = server.upload(recorded(Fuse()).save(tmp_path / "run.fromnode").read_bytes())
    links = [link for link in server.links(model_id, to="final") if "exp" in link["node"]]
    assert {link["origin"]: link["evidence"] for link in links} == {"sigmoid": "observed", "tanh": "from_node"}
    assert server.nodes(model_id, "final")[links[0]["node"]]["created_by"] == "Fuse"


@pytest.mark.parametrize(
    ("culprit", "name", "lost"),
    [(Forgetful(), "Forgetful", "provenance"), (forgets_in_place, "forgets_in_place", "stack trace")],
)
def test_check_names_the_pass_that_forgot(tmp_path, culprit, name, lost):
    path = recorded(ExportPass(), culprit, ExportPass()).save(tmp_path / "run.fromnode")
    result = commands.fromnode("check", path, "--json")
    assert result.returncode == 1
    assert [(loss["lost"], loss["pass_name"]) for loss in json.loads(result.stdout)["losses"]] == [(lost, name)]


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


def test_hooks_are_undone_after_an_exception():
    def hooked():
        from executorch.exir.backend.backend_api import to_backend

        return PassBase.__call__, torch.export.export, torch.export.ExportedProgram.run_decompositions, to_backend

    before = hooked()
    with pytest.raises(ZeroDivisionError), fromnode.record():
        assert all(now is not then for now, then in zip(hooked(), before, strict=True))
        raise ZeroDivisionError
    assert hooked() == before


@pytest.mark.parametrize(
    ("old", "new"),
    [('"stage":"final"', '"stage":"../x"'), ('"stack":0', '"stack":99'), ('"origin":"tanh"', '"origin":"x1"')],
)
def test_damaged_recording_is_refused(server, tmp_path, old, new):
    entries = entries_of(recorded().save(tmp_path / "run.fromnode").read_bytes())
    response = server.post(zipped({name: text.decode().replace(old, new) for name, text in entries.items()}))
    assert (response.status_code, "damaged" in response.json()["detail"]) == (422, True)


def test_trace_prints_a_lineage_with_progress_on_a_terminal(tmp_path):
    (tmp_path / "m.pt2").write_bytes(sample("multi_output"))
    screen, terminal = pty.openpty()
    result = commands.fromnode(
        "trace", tmp_path / "m.pt2", "aten_addmm_default", capture_output=False, stdout=subprocess.PIPE, stderr=terminal
    )
    assert "came from  exported:linear  aten.linear.default  [from_node]" in result.stdout
    assert "return self.function(self.proj(x))" in result.stdout
    assert b"Edge: " in os.read(screen, 4096)


def test_failed_stage_exits_with_2_but_the_page_is_written(tmp_path):
    (tmp_path / "m.pt2").write_bytes(unlowerable())
    result = commands.fromnode("export", tmp_path / "m.pt2", "-o", tmp_path / "view.html", "--json")
    assert (result.returncode, json.loads(result.stdout)["stages"][1]["status"]) == (2, "failed")
    assert "from_file" in result.stderr and (tmp_path / "view.html").exists()


def test_recording_of_format_1_opens_whole(server):
    model_id = server.upload((SAMPLES / "recording-1.fromnode").read_bytes())
    assert {"node": "aten_sigmoid_default", "origin": "silu", "evidence": "from_node"} in server.links(
        model_id, to="final"
    )
    assert server.get(model_id, "/stages/final/graph")["steps"][0]["title"] == "run_decompositions"
