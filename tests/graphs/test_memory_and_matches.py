import io

import pytest
import torch
from executorch.exir import to_edge
from transformers import LlamaConfig, LlamaForCausalLM

from tests.support.archives import sample, save
from tests.support.programs import then
from tests.support.quantizing import pair


@pytest.mark.parametrize("name", ["conv", "llama", "nested_cond", "dynamic", "buffers"])
def test_memory_total_equals_the_programs(server, name):
    program = to_edge(torch.export.load(io.BytesIO(sample(name)))).to_executorch().executorch_program
    model_id = server.with_stage(sample(name), "memory")
    plan = server.get(model_id, "/stages/memory")["plan"]
    assert plan["arenas"] == program.execution_plan[0].non_const_buffer_sizes
    assert max(tensor["offset"] + tensor["size"] for tensor in plan["tensors"]) == sum(plan["arenas"])
    linked = {link["node"] for link in server.links(model_id, to="memory")}
    assert {tensor["node"] for tensor in plan["tensors"] if "aten" in tensor["node"]} <= linked


def llama(layers, inserted):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4, "num_key_value_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=layers, vocab_size=1000, use_cache=False, **sizes))
    if inserted:
        model.model.layers[3].mlp.register_forward_hook(lambda _module, _inputs, output: output * 2)
    return save(torch.export.export(model.eval(), (torch.zeros(1, 32, dtype=torch.long),)))


def differences(server, first, second):
    model_id = pair(server, first, second).json()["id"]
    for upload in (first, second):
        server.http.delete(f"/api/models/{server.upload(upload)}")
    before, after = server.nodes(model_id, "exported"), server.nodes(model_id, "second")
    matches = server.get(model_id, "/stages/second")["matches"]
    assert server.links(model_id, to="second") == []
    added = [(after[name]["target"], after[name]["module"]) for name in after.keys() - {it["node"] for it in matches}]
    removed = before.keys() - {it["other"] for it in matches}
    return added, removed, {it["node"]: it["changed"] for it in matches if it["changed"]}


@pytest.mark.parametrize("layers", [5, pytest.param(32, marks=pytest.mark.large)])
def test_one_inserted_op_is_exactly_one_addition(server, layers):
    added, removed, changed = differences(server, llama(layers, False), llama(layers, True))
    assert (added, removed, changed) == ([("aten.mul.Tensor", "model.layers.3.mlp")], set(), {})


def test_changed_and_removed_ops_are_told_apart(server):
    first, second = then(lambda x: (x.sin() * 2).relu().cos()), then(lambda x: (x.sin() * 3).cos())
    assert differences(server, save(first), save(second)) == ([], {"relu"}, {"mul": ["arguments"]})
