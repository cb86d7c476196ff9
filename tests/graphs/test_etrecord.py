import io

import pytest
import torch
from executorch import exir
from executorch.devtools.etrecord import generate_etrecord, parse_etrecord
from executorch.devtools.inspector._inspector_utils import propagate_back_debug_handle

from fromnode_graphs.errors import BadInputError
from tests.support.archives import program_of, zipped
from tests.support.awkward import applied
from tests.support.library import Opened, lowered, members, opened
from tests.support.oracle import fx_nodes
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
