"""Constant masks, tables and shape arithmetic, worked out once"""

from typing import Any

import torch
from executorch.exir.passes.constant_prop_pass import constant_prop_pass
from torch.export.graph_signature import InputKind


def constants(program: Any) -> None:
    # A quantized weight has to stay quantized, and chance has to stay chance.
    ops = {it.target for it in program.graph.nodes if it.op == "call_function"}
    kept = {it for it in ops if "quantize" in str(it) or torch.Tag.nondeterministic_seeded in getattr(it, "tags", ())}
    # A product of weights can be far larger than they are.
    kept.add(torch.ops.aten.bmm.default)
    # The pass takes weights out of these, which the script's own program shares.
    program._state_dict, program._constants = dict(program.state_dict), dict(program.constants)
    before = set(program.constants)
    constant_prop_pass(program, custom_skip_targets=kept)
    for node, spec in zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True):
        if spec.target in program.constants and spec.target not in before:
            # A part of a larger tensor would be stored with all of that.
            tensor = program.constants.pop(spec.target).detach().clone(memory_format=torch.contiguous_format)
            node.meta["val"] = node.meta["val"].fake_mode.from_tensor(tensor, static_shapes=True)
            # `to_executorch` can run the pass again, which would give these names to other tensors.
            node.name = node.target = spec.arg.name = spec.target = f"worked_out{spec.target.removeprefix('_prop')}"
            # Lowering fails on a constant that two partitions share, and takes such a buffer.
            spec.kind, spec.persistent, program.state_dict[spec.target] = InputKind.BUFFER, True, tensor
    program.graph_module.recompile()
