"""Each kind of file shows its exported graph, lowers, and links every op. docs/files.md has the same table."""

import json

import pytest

from tests.support.archives import edited, nodes_of, sample
from tests.support.files import KINDS, REZIPPED, lookalikes, several_models

# Lowering writes these afresh, with no chain.
SIZE_CHECKS = ("aten.sym_", "aten._assert", "operator.ge", "operator.le", "operator.mul", "operator.eq")


@pytest.mark.parametrize("name", KINDS)
def test_file_opens_lowers_and_links(server, name):
    kind = KINDS[name]
    model_id = server.lowered(kind.make())
    exported, edge = (server.get(model_id, f"/stages/{stage}") for stage in ("exported", "edge"))
    assert [text for text in kind.shows if text not in json.dumps(exported, ensure_ascii=False)] == []
    assert kind.notice in " ".join(exported["notices"] + edge["notices"])
    origins = {node["id"]: node for node in exported["nodes"]}
    linked = {link["node"]: origins[link["origin"]] for link in server.links(model_id)}
    for node in edge["nodes"]:
        if node["id"] not in linked:
            assert node["target"].startswith(SIZE_CHECKS), node["id"]
        elif node.get("role") in ("parameter", "buffer", "input"):
            assert linked[node["id"]]["signature"] == node["signature"]
        elif node["target"] == "aten.sigmoid.default":
            assert linked[node["id"]]["target"] in ("aten.silu.default", "aten.sigmoid.default")


@pytest.mark.parametrize("name", REZIPPED)
def test_rezipped_archive_is_the_same_model(server, name):
    assert server.upload(REZIPPED[name]()) == server.upload(sample("conv"))


def test_each_model_of_an_archive_is_lowered(server):
    siblings = server.get(server.upload(several_models(), "pair.pt2"))["siblings"]
    assert [model["name"].rpartition(": ")[2] for model in siblings] == ["decoder", "encoder"]
    for model, op in zip(siblings, ("aten_addmm_default", "aten_convolution_default"), strict=True):
        server.settled(model["id"])
        assert op in server.nodes(model["id"], "edge")


def test_stand_in_keeps_the_ops_name_and_recorded_shapes(server):
    nodes = server.nodes(server.lowered(sample("custom_op")), "edge").values()
    shapes = [node["outputs"][0]["shape"] for node in nodes if node["target"] == "samples.halve.default"]
    assert shapes == [["2", "2"], ["1", "2"], ["1", "4"]]
    nodes = server.nodes(server.lowered(sample("custom_op_dynamic")), "edge")
    assert nodes["aten_relu_default"]["outputs"][0]["shape"] == ["2*" + nodes["x"]["outputs"][0]["shape"][0], "4"]


def test_unknown_argument_kind_is_shown_with_a_notice_and_named_by_the_edge_pane(server):
    novel = {"name": "extra", "arg": {"as_quaternion": [1, 0, 0, 0]}}
    model_id = server.upload(edited(sample("conv"), lambda program: nodes_of(program)[2]["inputs"].append(novel)))
    assert ["extra", "<as_quaternion>"] in server.nodes(model_id, "exported")["relu"]["args"]
    assert "as_quaternion" in server.get(model_id, "/stages/exported")["notices"][0]
    error = server.settled(model_id)["edge"]["error"]
    assert "'relu'" in error and "as_quaternion" in error


def test_failure_inside_torch_names_the_node_and_the_cause(server):
    def mismatch(program):
        nodes_of(program)[1]["inputs"][1]["arg"] = {"as_tensor": {"name": "p_0_bias"}}

    error = server.settled(server.upload(edited(sample("tied"), mismatch)))["edge"]["error"]
    assert "at the node linear_1 (RuntimeError" in error and "\n" not in error


def test_lookalike_is_named(server):
    for words, content in lookalikes().items():
        response = server.post(content)
        assert (response.status_code, words in response.json()["detail"]) == (422, True), response.text
