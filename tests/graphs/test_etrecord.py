import importlib
import io

import pytest
import torch
from executorch import exir
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools.etrecord import generate_etrecord, parse_etrecord
from executorch.devtools.inspector._inspector_utils import propagate_back_debug_handle

import fromnode
from fromnode_graphs.delegation import gaps_of
from fromnode_graphs.derived import with_derived
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.provenance.places import Places
from tests.support.archives import program_of, zipped
from tests.support.awkward import applied
from tests.support.library import Opened, lowered, members, opened
from tests.support.oracle import fx_nodes
from tests.support.programs import quantized
from tests.support.records import edge_only_record, etrecord


@pytest.mark.parametrize("name", ["conv", "llama_layer", "decomposed", "exported_twice"])
def test_handles_equal_those_that_the_inspector_reads(tmp_path, name):
    path = tmp_path / "etrecord.bin"
    path.write_bytes(etrecord(forward=name))
    model = opened(path.read_bytes())
    assert list(model.graphs) == ["exported", "edge"]

    record = parse_etrecord(str(path))
    assert propagate_back_debug_handle(record.exported_program, record.export_graph_id, record.edge_dialect_program)
    served = {stage: model.nodes(stage) for stage in ("exported", "edge")}
    for stage, program in (("exported", record.exported_program), ("edge", record.edge_dialect_program)):
        theirs = [node.meta.get("debug_handle") for node in program.graph.nodes if node.op == "call_function"]
        assert [
            n.get("debug_handle") for n in served[stage].values() if n["op"] == "call_function" and "/" not in n["id"]
        ] == theirs
    linked = {link["node"] for link in model.links()}
    assert {name for name, node in served["edge"].items() if node["op"] == "call_function"} <= linked
    assert len(served["edge"]) == len(fx_nodes(record.edge_dialect_program))


def test_methods_are_one_model_and_only_forward_has_an_exported_graph():
    (member,) = members(etrecord(decode="tied", forward="conv"))
    stages = [(graph.stage, graph.method) for graph in member.read().graphs]
    assert stages == [("exported", "forward"), ("edge", "forward"), ("edge-2", "decode")]
    assert "aten_addmm_default" in Opened.of(member.read()).nodes("edge-2")


def test_edge_only_record_opens_and_empty_one_is_named():
    assert "no exported program" in opened(edge_only_record()).stage("edge")["notices"][0]
    with pytest.raises(BadInputError, match="ETRecord holds no edge graph"):
        members(zipped({"ETRECORD_V0": ""}))


@pytest.mark.parametrize("dtype", [torch.uint16, torch.float8_e5m2, torch.float8_e4m3fn], ids=str)
def test_dtypes_that_executorch_numbers_otherwise(dtype):
    saved = io.BytesIO()
    exir.save(applied(lambda x: x.to(dtype), torch.ones(2)), saved)
    model, name = lowered(saved.getvalue()), str(dtype).removeprefix("torch.")
    assert ["dtype", name] in model.nodes("exported")["to"]["args"]
    assert [model.nodes(stage)["output"]["outputs"][0]["dtype"] for stage in ("exported", "edge")] == [name] * 2


def test_extra_recorded_modules_are_models_of_their_own():
    saved, edge = io.BytesIO(), exir.to_edge(program_of("tied"))
    extra = {"before quantizing": program_of("planted")}
    generate_etrecord(
        saved, edge, exir.to_edge(program_of("tied")).to_executorch(), extra_recorded_export_modules=extra
    )
    found = {member.label: member for member in members(saved.getvalue())}
    assert list(found) == ["forward", *parse_etrecord(saved).graph_map]
    assert "erf" in Opened.of(found["before quantizing/forward"].read()).nodes("exported")


class Interrupted(torch.nn.Module):
    """XNNPACK takes neither of the two ops between the layers, though the quantizer gives them scales."""

    def __init__(self):
        super().__init__()
        self.first, self.second, self.third = (torch.nn.Linear(8, 8) for _ in range(3))

    def forward(self, x):
        x = self.first(x)
        x = x.unsqueeze(0).expand(2, 4, 8)
        x = self.second(x)
        x = x.select(0, 1)
        return self.third(x)


def test_quantized_record_has_the_breaks_of_its_recording_and_no_delegated_line_outside():
    importlib.import_module("executorch.extension.pybindings.portable_lib")
    importlib.import_module("executorch.kernels.quantized")
    with fromnode.record() as run:
        program = quantized(Interrupted().eval(), torch.rand(4, 8))
        lowering = exir.to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()], generate_etrecord=True)
        lowering.to_executorch().get_etrecord().save(saved := io.BytesIO())

    def outside(graphs):
        stages, last = Stages(graphs), graphs[-1]
        ops = [it for it in last.nodes if it.not_delegated and "quantize" not in it.target]
        return {line.code for it in ops for line in stages.lines(last, it.id)}, set(gaps_of(last).values())

    assert outside([*opened(saved.getvalue()).graphs.values()]) == outside(run.bundle().graphs)
    assert outside(run.bundle().graphs)[1] == {1, 2}


def test_what_a_record_does_not_follow_is_not_called_removed():
    graphs = [*opened(etrecord(forward="branch")).graphs.values()]
    inside = [node.id for node in graphs[0].nodes if "/" in node.id and node.op == "call_function"]
    assert inside and set(with_derived(graphs[1], Places(graphs)).derived.untraced) >= set(inside)
