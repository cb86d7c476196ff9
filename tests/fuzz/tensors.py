"""A fuzzer's round for the weights and inputs that a measurement reads."""

import functools
import io
import tempfile
import zipfile
from pathlib import Path

from tests.fuzz.mutations import garbled, reworded
from tests.support.archives import entries_of, program_of, sample, zipped

_folder = tempfile.TemporaryDirectory(prefix="tensors-")


@functools.cache
def input_files():
    import numpy
    import safetensors.torch

    (example,), _ = program_of("conv").example_inputs
    files = [io.BytesIO(), io.BytesIO()]
    numpy.savez(files[0], example.numpy())
    numpy.savez_compressed(files[1], example.numpy())
    return [*(file.getvalue() for file in files), safetensors.torch.save({"x": example})]


def _damaged(content, rng, wanted):
    """Damage inside an entry is zipped again, or the checksum would always be what notices it."""
    if not content.startswith(b"PK") or rng.random() < 0.4:
        return garbled(content, rng)
    entries = entries_of(content)
    name = rng.choice([name for name in entries if wanted in name])
    change = reworded if name.endswith(".json") and rng.random() < 0.8 else garbled
    return zipped(entries | {name: change(entries[name], rng)}, zipfile.ZIP_STORED)


def tensors_round(rng):
    from fromnode_graphs.capture.accuracy.tensors import Payloads, choose_inputs, takes

    program, whole = program_of("conv"), sample("conv")
    model, inputs = Path(_folder.name, "model.pt2"), Path(_folder.name, "inputs")
    is_of_inputs = rng.random() < 0.5
    model.write_bytes(whole if is_of_inputs else _damaged(whole, rng, "/data/"))
    inputs.write_bytes(_damaged(rng.choice(input_files()), rng, ".npy"))
    payloads = Payloads(model, next(name for name in entries_of(whole) if name.endswith("models/model.json")))
    payloads.weights()
    assert takes(program, choose_inputs(program, payloads, str(inputs) if is_of_inputs else "example")[0])
