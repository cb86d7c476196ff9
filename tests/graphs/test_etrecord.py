import pytest
from executorch.devtools.etrecord import parse_etrecord
from executorch.devtools.inspector._inspector_utils import propagate_back_debug_handle

from tests.support.archives import zipped
from tests.support.oracle import fx_nodes
from tests.support.records import edge_only_record, etrecord


@pytest.mark.parametrize("name", ["conv", "llama", "decomposed", "exported_twice"])
def test_handles_equal_those_that_the_inspector_reads(server, tmp_path, name):
    path = tmp_path / "etrecord.bin"
    path.write_bytes(etrecord(forward=name))
    model = server.post(path.read_bytes()).json()
    assert [(stage["id"], stage["status"]) for stage in model["stages"]] == [("exported", "ready"), ("edge", "ready")]

    record = parse_etrecord(str(path))
    assert propagate_back_debug_handle(record.exported_program, record.export_graph_id, record.edge_dialect_program)
    served = {stage: server.nodes(model["id"], stage) for stage in ("exported", "edge")}
    for stage, program in (("exported", record.exported_program), ("edge", record.edge_dialect_program)):
        theirs = [node.meta.get("debug_handle") for node in program.graph.nodes if node.op == "call_function"]
        assert [
            n.get("debug_handle") for n in served[stage].values() if n["op"] == "call_function" and "/" not in n["id"]
        ] == theirs
    linked = {link["node"] for link in server.links(model["id"])}
    assert {name for name, node in served["edge"].items() if node["op"] == "call_function"} <= linked
    assert len(served["edge"]) == len(fx_nodes(record.edge_dialect_program))


def test_each_method_is_a_model_and_only_forward_has_an_exported_graph(server):
    first, second = (
        server.get(it["id"]) for it in server.post(etrecord(decode="tied", forward="conv")).json()["siblings"]
    )
    assert (first["name"], len(first["stages"])) == ("model.pt2: forward", 2)
    assert (second["name"], len(second["stages"])) == ("model.pt2: decode", 1)
    assert "aten_addmm_default" in server.nodes(second["id"], "edge")


def test_edge_only_record_opens_and_empty_one_is_named(server):
    stage = server.get(server.upload(edge_only_record()), "/stages/edge")
    assert "no exported program" in stage["notices"][0]
    assert "ETRecord holds no edge graph" in server.post(zipped({"ETRECORD_V0": ""})).json()["detail"]
