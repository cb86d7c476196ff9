"""The expression that fromnode shows for each op, against the one that an eager run of the model shows."""

import functools
from pathlib import Path

import torch
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
from executorch.exir import EdgeCompileConfig, to_edge
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import fromnode
from tests.differential import architectures
from tests.support.eager_oracle import eager_calls, expressions_of
from tests.support.library import Opened
from tests.support.oracle import fx_nodes

FORMS = ("non-strict", "strict", "non-strict pt2e", "strict pt2e")


def _executorchs_llama():
    from executorch.examples.models.llama.llama_transformer import construct_transformer
    from executorch.examples.models.llama.model_args import ModelArgs

    sizes = ModelArgs(dim=32, n_layers=2, n_heads=2, vocab_size=64, max_seq_len=16, max_context_len=16)
    return construct_transformer(sizes).eval(), (torch.tensor([[3, 9, 4, 7]]),)


def _timm(name):
    import timm

    return timm.create_model(name).eval(), (torch.randn(1, 3, 64, 64),)


def _yolo():
    from ultralytics import YOLO

    model = YOLO("yolo11n.yaml").model.eval().fuse(verbose=False)
    head = model.model[-1]
    # A strict export fails on strides that are a tensor.
    head.export, head.format, head.stride = True, "executorch", head.stride.tolist()
    return model, (torch.rand(1, 3, 64, 64),)


def _transformer(name):
    model, inputs, _ = architectures.build(name)
    # Equal tokens would give many calls equal numbers.
    tokens = torch.randperm(50)[: inputs[0].numel()].reshape(inputs[0].shape) + 3 if name in TEXTS else inputs[0]
    return model, (tokens, *inputs[1:])


TEXTS = {name for name, (kind, _) in architectures.ARCHITECTURES.items() if kind in ("text", "cached")}


def corpus():
    """timm and ultralytics are no part of the test tools, and count as programs that torch does not export without."""
    models = {f"transformers/{it}": functools.partial(_transformer, it) for it in architectures.ARCHITECTURES}
    models |= {"executorch/llama": _executorchs_llama, "ultralytics/yolo11n": _yolo}
    models["timm/mobilenetv3"] = functools.partial(_timm, "mobilenetv3_small_100")
    return {f"{name}/{form}": build for name, build in models.items() for form in FORMS}


def _quantized(program, inputs, strict):
    quantizer = xnnpack.XNNPACKQuantizer().set_global(xnnpack.get_symmetric_quantization_config())
    # Its default turns every scalar into a float tensor, also those that are added to indexes.
    quantizer.transform_for_annotation = lambda module: module
    observed = prepare_pt2e(program.module(), quantizer)
    observed(*inputs)
    return torch.export.export(convert_pt2e(observed), inputs, strict=strict)


def _stage_faults(stage, program, shown, expected, counts):
    for node_id, node in fx_nodes(program).items():
        if node.op != "call_function" or not isinstance(node.meta.get("val"), torch.Tensor):
            continue
        if "quantize" in str(node.target) or not (right := expected.get(node.meta.get("custom", {}).get("made"))):
            counts[f"{stage} ops that the eager run does not place"] += "quantize" not in str(node.target)
            continue
        counts[f"{stage} ops"] += 1
        counts["ops with a single candidate"] += len(right) == 1
        line = shown[node_id].get("source_line", {})
        if "column" not in line:
            counts[f"no expression: {shown[node_id]['target']}"] += 1
            continue
        given = (Path(line["file"]).name, *map(line.get, ("line", "column", "end_line", "end_column")))
        counts[f"{stage} ops, right"] += given in right
        if given not in right:
            yield f"{stage}: {node_id} is at {given}, not {sorted(right)[:3]}"


def place_faults(model, inputs, form, counts):
    """Later graphs are checked through a tag on each exported op, which travels apart from all that fromnode adds."""
    strict = form.startswith("strict")
    calls = eager_calls(model, inputs)
    with fromnode.record() as run:
        programs = {"exported": torch.export.export(model, inputs, strict=strict)}
        run.stage("exported", programs["exported"])
        expected = {id(node): at for node, at in expressions_of(programs["exported"], inputs, calls).items()}
        for node in fx_nodes(programs["exported"]).values():
            node.meta["custom"] = {"made": id(node)}
        if form.endswith("pt2e"):
            programs["quantized"] = _quantized(programs["exported"], inputs, strict)
            run.stage("quantized", programs["quantized"])
        try:
            edge = to_edge([*programs.values()][-1], compile_config=EdgeCompileConfig(_check_ir_validity=False))
        except Exception:  # noqa: BLE001 - ExecuTorch's refusals have no common class.
            counts["ExecuTorch does not lower"] += 1
        else:
            programs["edge"] = edge.exported_program()
            run.stage("edge", edge)
    bundle = run.bundle()
    stages = {title: stage for stage, title in bundle.titles.items()}
    for title, program in programs.items():
        yield from _stage_faults(title, program, Opened.of(bundle).nodes(stages[title]), expected, counts)
