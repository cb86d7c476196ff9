"""Each kind of file shows its exported graph, lowers, and links every op. docs/files.md has the same table."""

import json
import re

import pytest

from fromnode_graphs.capture import shortcuts
from fromnode_graphs.errors import BadInputError, LoweringError
from tests.support.archives import edited, nodes_of, sample
from tests.support.documents import difference
from tests.support.files import KINDS, REZIPPED, lookalikes, several_models
from tests.support.library import Opened, lowered, members, opened
from tests.support.slices import one_in

# Lowering writes these afresh, with no chain.
SIZE_CHECKS = ("aten.sym_", "aten._assert", "operator.ge", "operator.le", "operator.mul", "operator.eq")
# Branches and dynamic sizes take no shortcut, which one sample of each shows as well as thirteen.
OLD_AND_ALIKE = re.compile(r"torch-\S+ (branch|dynamic)")


@pytest.mark.parametrize("name", KINDS)
def test_file_opens_lowers_and_links(name):
    kind = KINDS[name]
    model = lowered(kind.make())
    exported, edge = (model.stage(stage) for stage in ("exported", "edge"))
    assert [text for text in kind.shows if text not in json.dumps(exported, ensure_ascii=False)] == []
    notices = exported["notices"] + edge["notices"]
    assert [kind.notice in notice for notice in notices] == ([True] if kind.notice else []), notices
    origins = {node["id"]: node for node in exported["nodes"]}
    linked = {link["node"]: origins[link["origin"]] for link in model.links()}
    for node in edge["nodes"]:
        if node["id"] not in linked:
            assert node["target"].startswith(SIZE_CHECKS), node["id"]
        elif node.get("role") in ("parameter", "buffer", "input"):
            assert linked[node["id"]]["signature"] == re.sub(r"parametrizations\.|\.original\d", "", node["signature"])
        elif node["target"] == "aten.sigmoid.default":
            assert linked[node["id"]]["target"] in ("aten.silu.default", "aten.sigmoid.default")


@pytest.mark.parametrize("name", REZIPPED)
def test_rezipped_archive_is_the_same_model(name):
    assert [it.id for it in members(REZIPPED[name]())] == [it.id for it in members(sample("conv"))]


def test_each_model_of_an_archive_is_lowered():
    found = members(several_models())
    assert [member.label for member in found] == ["decoder", "encoder"]
    for member, op in zip(found, ("aten_addmm_default", "aten_convolution_default"), strict=True):
        assert op in Opened.of(member.read(), member.program).make("edge").nodes("edge")


def test_stand_in_keeps_the_ops_name_and_recorded_shapes():
    nodes = lowered(sample("custom_op")).nodes("edge").values()
    shapes = [node["outputs"][0]["shape"] for node in nodes if node["target"] == "samples.halve.default"]
    assert shapes == [["2", "2"], ["1", "2"], ["1", "4"]]
    nodes = lowered(sample("custom_op_dynamic")).nodes("edge")
    assert nodes["aten_relu_default"]["outputs"][0]["shape"] == ["2*" + nodes["x"]["outputs"][0]["shape"][0], "4"]


def test_unknown_argument_kind_is_shown_with_a_notice_and_named_by_the_edge_pane():
    novel = {"name": "extra", "arg": {"as_quaternion": [1, 0, 0, 0]}}
    model = opened(edited(sample("conv"), lambda program: nodes_of(program)[2]["inputs"].append(novel)))
    assert ["extra", "<as_quaternion>"] in model.nodes("exported")["relu"]["args"]
    assert "as_quaternion" in model.stage("exported")["notices"][0]
    with pytest.raises(LoweringError, match=r"'relu'.*as_quaternion"):
        model.make("edge")


def test_failure_inside_torch_names_the_node_and_the_cause():
    def mismatch(program):
        nodes_of(program)[1]["inputs"][1]["arg"] = {"as_tensor": {"name": "p_0_bias"}}

    with pytest.raises(LoweringError, match=r"^[^\n]*RuntimeError.* at aten.linear.default \(the node linear_1[^\n]*$"):
        lowered(edited(sample("tied"), mismatch))


def test_lookalike_is_named():
    for words, content in lookalikes().items():
        with pytest.raises(BadInputError, match=re.escape(words)):
            members(content)


@pytest.mark.skipif(not shortcuts.are_tested(), reason="these library versions take the stock path")
@pytest.mark.parametrize("name", one_in(3, (it for it in KINDS if it not in REZIPPED and not OLD_AND_ALIKE.search(it))))
def test_tuned_lowering_agrees_with_stock(name, monkeypatch):
    archive = KINDS[name].make()
    tuned = lowered(archive).graphs["edge"]
    monkeypatch.setenv("FROMNODE_STOCK_LOWERING", "1")
    assert not shortcuts.are_tested()
    assert difference(tuned, opened(archive).make("edge").graphs["edge"]) is None
