"""Every kind of file that must open, with what else it must give, and every look-alike that must be named."""

import functools
import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.support.archives import edited, entries_of, graph_json, nodes_of, sample, save, zipped

SAMPLES = Path(__file__).parents[1] / "samples"


@dataclass
class Kind:
    make: Callable[[], bytes]
    notice: str = ""
    shows: tuple[str, ...] = ()
    """Text that the exported stage's JSON must hold."""


def frozen(bundle, name):
    return entries_of((SAMPLES / bundle).read_bytes())[name]


def on_device(device):
    entries = entries_of(sample("conv"))
    moved = json.dumps({"type": device, "index": 0}).encode()
    return zipped({name: text.replace(b'{"type": "cpu", "index": null}', moved) for name, text in entries.items()})


def with_chain(chain):
    return edited(sample("conv"), lambda program: nodes_of(program)[0]["metadata"].update(from_node=json.dumps(chain)))


def deep_chain(depth=100):
    shared = {"name": "shared", "target": "t", "graph_id": 1, "pass_name": "p", "action": "create", "from_node": []}
    chain = [shared]
    for level in range(depth - 1):
        chain = [shared, shared | {"name": f"n{level}", "action": "create+replace", "from_node": chain}]
    return chain


def exir_saved():
    from executorch import exir

    from tests.support.programs import PROGRAMS

    buffer = io.BytesIO()
    exir.save(exir.to_edge(PROGRAMS["conv"]()).exported_program(), buffer)
    return buffer.getvalue()


def several_models():
    from torch.export.pt2_archive._package import package_pt2

    from tests.support.programs import PROGRAMS

    buffer = io.BytesIO()
    package_pt2(buffer, exported_programs={"encoder": PROGRAMS["conv"](), "decoder": PROGRAMS["tied"]()})
    return buffer.getvalue()


def zip64():
    """Forced wide fields, as in an archive over 4 GiB."""
    limit, zipfile.ZIP64_LIMIT = zipfile.ZIP64_LIMIT, 10
    try:
        return zipped(entries_of(sample("conv")))
    finally:
        zipfile.ZIP64_LIMIT = limit


def kind(name, notice="", *shows):
    return Kind(functools.partial(sample, name), notice, shows)


REZIPPED = {
    "no_top_folder": lambda: zipped({name.split("/", 1)[1]: text for name, text in entries_of(sample("conv")).items()}),
    "zip_around": lambda: zipped({"conv.pt2": sample("conv"), "__MACOSX/._conv.pt2": b"\0\5\26\7"}),
    "stored_zip_around": lambda: zipped({"out/conv.pt2": sample("conv")}, zipfile.ZIP_STORED),
    "zipped_on_a_mac": lambda: zipped(entries_of(sample("conv")) | {"__MACOSX/archive/models/._model.json": b"\0"}),
    "backslashes": lambda: zipped({"a\\models\\model.json": graph_json(sample("conv"))}),
    "zip64": zip64,
}

KINDS = {
    **{
        f"{path.stem} {name}": Kind(functools.partial(frozen, path, f"{name}.pt2"), shows=("aten.silu.default",))
        for path in sorted(SAMPLES.glob("writers/*.zip"))
        for name in ("block", "branch", "dynamic", "region")
    },
    **{name: Kind(make) for name, make in REZIPPED.items()},
    **{name: kind(name) for name in ("conv", "llama", "tied", "buffers", "keywords", "odd_inputs", "no_ops", "fake")},
    **{name: kind(name) for name in ("dataclass_output", "multi_output", "nested_cond", "cond_in_map", "regions")},
    "exir.save": Kind(exir_saved, shows=('"aten.convolution.default"',)),
    "several_models": Kind(several_models),
    "aotinductor": Kind(functools.partial(frozen, "packages/aotinductor.zip", "with_graph.pt2")),
    "cuda": Kind(lambda: on_device("cuda"), "cuda:0", ("cuda:0",)),
    "mps": Kind(lambda: on_device("mps"), "mps:0", ("mps:0",)),
    "meta": kind("meta", "meta"),
    "subclass": kind("subclass", "", "access_subclass_inner_tensor"),
    "train_mode": kind("train_mode", "relaxed check"),
    "non_core": kind("non_core", "relaxed check", "aten.fft_rfft.default"),
    "prims": kind("prims", "", "prims.sin.default"),
    "fp16": kind("fp16", "", '"float16"'),
    "bf16": kind("bf16", "", '"bfloat16"'),
    "fp8": kind("fp8", "relaxed check", "float8_e4m3fn"),
    "complex": kind("complex", "relaxed check", "complex64"),
    "dynamic": kind("dynamic", "", '["2*s'),
    "data_dependent": kind("data_dependent", "", '["u0", "2"]'),
    "no_recorded_range": Kind(lambda: edited(sample("dynamic"), lambda program: program["range_constraints"].clear())),
    "odd_names": kind("odd_names", "", *(f'"module": "parts.{name}"' for name in ("a,b", "c;d", "größe"))),
    "custom_op": kind("custom_op", "stand-ins"),
    "custom_op_dynamic": kind("custom_op_dynamic", "stand-ins"),
    **{name: kind(name, "", '"pass_name"') for name in ("quantized", "decomposed", "exported_twice")},
    "flat_chain": Kind(lambda: with_chain([["older", "conv2d"], ["newer", "aten.conv2d"]]), shows=('"older"',)),
    "deep_chain": Kind(lambda: with_chain(deep_chain()), shows=('"n98"', '"n0"', '["create", "replace"]')),
    "newer_schema": Kind(
        lambda: edited(sample("conv"), lambda program: program["schema_version"].update(major=99)), "schema 99"
    ),
}


def _written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def lookalikes():
    """Each file, under the words that must name it."""
    import safetensors.torch
    import torch

    from tests.support.programs import PROGRAMS, X

    weights = {"weight": X}
    return {
        "torch.save checkpoint": _written(lambda file: torch.save(weights, file)),
        "a pickle": _written(lambda file: torch.save(weights, file, _use_new_zipfile_serialization=False)),
        "TorchScript": _written(lambda file: torch.jit.save(torch.jit.trace(torch.nn.ReLU(), X), file)),
        # The first fields of a ModelProto: ir_version 10, producer_name "pytorch".
        "ONNX": b"\x08\x0a\x12\x07pytorch\x1a\x062.13.0\x3a\x00",
        "safetensors": safetensors.torch.save(weights),
        "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 1234\n",
        "cut-off": save(PROGRAMS["conv"]())[:3000],
        "interrupted download": save(PROGRAMS["conv"]())[:-100],
        "empty": b"",
        "Python script": b"# Exports the model.\n\nimport sys, torch\n",
        "web page": b"<!DOCTYPE html><title>Sign in</title>",
        "AOTInductor package": frozen("packages/aotinductor.zip", "without_graph.pt2"),
        "package with no graph": zipped({"a/archive_format": "pt2"}),
        "no exported program": zipped({"notes.txt": "hello"}),
    }
