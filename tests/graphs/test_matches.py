import io

import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from fromnode_graphs.pairs.pair import pair_models
from fromnode_graphs.read.upload import find_members
from tests.support.archives import save
from tests.support.library import Opened
from tests.support.programs import then


def llama(layers, inserted):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4, "num_key_value_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=layers, vocab_size=1000, use_cache=False, **sizes))
    if inserted:
        model.model.layers[3].mlp.register_forward_hook(lambda _module, _inputs, output: output * 2)
    return save(torch.export.export(model.eval(), (torch.zeros(1, 32, dtype=torch.long),)))


def differences(first, second):
    model = Opened.of(pair_models(*(find_members(io.BytesIO(file))[0].read() for file in (first, second)))[0])
    before, after = model.nodes("exported"), model.nodes("second")
    matches = model.stage("second")["matches"]
    assert model.links(to="second") == []
    added = [(after[name]["target"], after[name]["module"]) for name in after.keys() - {it["node"] for it in matches}]
    removed = before.keys() - {it["other"] for it in matches}
    return added, removed, {it["node"]: it["changed"] for it in matches if it["changed"]}


@pytest.mark.parametrize("layers", [5, pytest.param(32, marks=pytest.mark.large)])
def test_one_inserted_op_is_exactly_one_addition(layers):
    added, removed, changed = differences(llama(layers, False), llama(layers, True))
    assert (added, removed, changed) == ([("aten.mul.Tensor", "model.layers.3.mlp")], set(), {})


def test_changed_and_removed_ops_are_told_apart():
    first, second = then(lambda x: (x.sin() * 2).relu().cos()), then(lambda x: (x.sin() * 3).cos())
    assert differences(save(first), save(second)) == ([], {"relu"}, {"mul": ["arguments"]})


@pytest.mark.parametrize(
    ("first", "second", "changed"),
    [
        (lambda x, a, b: a - b, lambda x, a, b: b - a, "sub"),
        (lambda x, a, b: a * b + x, lambda x, a, b: a * b + a, "add"),
    ],
    ids=["swapped", "moved residual"],
)
def test_other_wiring_is_a_change(first, second, changed):
    files = [save(then(lambda x, last=last: last(x, x.relu(), x.sin()))) for last in (first, second)]
    assert differences(*files) == ([], set(), {changed: ["inputs"]})
