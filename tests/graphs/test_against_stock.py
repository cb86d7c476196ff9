"""Graphs, links and handles, as served, against stock torch and ExecuTorch."""

import importlib

import pytest

from benchmarks.models import model_file
from tests.support.archives import sample
from tests.support.library import lowered
from tests.support.oracle import Stock, assert_links_agree, assert_same_graphs, assert_same_handles

EXECUTORCH_CARRIES_HANDLES = {
    **dict.fromkeys(("conv", "llama_layer", "regions", "multi_output", "dataclass_output", "buffers"), True),
    **dict.fromkeys(("odd_inputs", "tied", "no_ops", "decomposed", "while_loop"), True),
    **dict.fromkeys(("nested_cond", "cond_in_map", "scan", "dynamic", "data_dependent"), False),
}


def check(archive):
    stock = Stock(archive)
    model = lowered(archive)
    assert_same_graphs(model, stock)
    return assert_links_agree(model, stock), assert_same_handles(model, stock)


@pytest.mark.parametrize("name", EXECUTORCH_CARRIES_HANDLES)
def test_small_program_lowers_and_links_as_stock_does(name):
    _, carried = check(sample(name))
    assert carried == EXECUTORCH_CARRIES_HANDLES[name]


@pytest.mark.large
@pytest.mark.parametrize("name", ["resnet50", "gpt2", "llama4"])
def test_real_model_lowers_and_links_as_stock_does(name):
    # torch's loader needs the classes of the model's outputs.
    importlib.import_module("transformers.modeling_outputs")
    counts, carried = check(model_file(name).read_bytes())
    print(name, dict(counts))
    assert carried and not counts["no origin"]


def origins(name):
    return {link["node"]: link["origin"] for link in lowered(sample(name)).links()}


def test_parameter_links_to_parameter_not_to_first_user():
    weight = lowered(sample("conv")).nodes("edge")["p_0_weight"]
    assert weight["from_node"][0]["name"] == "conv2d"
    assert origins("conv")["p_0_weight"] == "p_0_weight"


def test_renamed_branches_are_traced_at_any_depth():
    found = origins("nested_cond")
    assert found["submodule_0/submodule_0/aten_sigmoid_default"] == "true_graph_0/true_graph_0/silu"
    assert found["submodule_0/submodule_0/aten_mul_tensor"] == "true_graph_0/true_graph_0/silu"
    assert found["submodule_0/submodule_1/addmm"] == "true_graph_0/false_graph_0/linear"
    assert found["submodule_1/output"] == "false_graph_0/output"


def test_inputs_of_a_loop_body_keep_their_places():
    found = origins("scan")
    assert [found[f"submodule_0/arg{index}_1"] for index in (0, 1)] == [
        f"scan_combine_graph_0/arg{i}_1" for i in (0, 1)
    ]


def test_equal_names_are_not_evidence():
    model = lowered(sample("data_dependent"))
    assert "ge" in model.nodes("exported") and "ge" in model.nodes("edge")
    assert "ge" not in origins("data_dependent")
