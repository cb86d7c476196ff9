"""Runs a .pte under the tracer of ExecuTorch 1.6 or later: dump.py IN.pte OUT.etdp RUNS [METHOD ...] [--tensors]

Beside the dump it writes OUT.json, which is what ExecuTorch's Inspector reads in it.
"""

import json
import sys
from pathlib import Path

import torch
from executorch.devtools import Inspector
from executorch.runtime import Runtime

DTYPES = {3: torch.int32, 4: torch.int64, 6: torch.float32}


def write_dump(pte, dump, runs, methods, tensors=False):
    program = Runtime.get().load_program(Path(pte), enable_etdump=True, debug_buffer_size=2**24 * tensors)
    for name in methods:
        method = program.load_method(name)
        specs = map(method.metadata.input_tensor_meta, range(method.metadata.num_inputs()))
        inputs = [torch.ones(spec.sizes(), dtype=DTYPES[spec.dtype()]) for spec in specs]
        for _ in range(runs):
            method.execute(inputs)
    program.write_etdump_result_to_file(str(dump), str(Path(dump).with_suffix(".tensors")))
    blocks = [
        {
            "name": block.name,
            "events": [
                {
                    "name": it.name,
                    "instruction": it._instruction_id,
                    "inner": it.is_delegated_op,
                    "ms": it.perf_data.raw,
                }
                for it in block.events
                if it.perf_data
            ],
        }
        for block in Inspector(etdump_path=str(dump)).event_blocks
    ]
    Path(dump).with_suffix(".json").write_text(json.dumps(blocks))


if __name__ == "__main__":
    pte, dump, runs, *methods = (word for word in sys.argv[1:] if word != "--tensors")
    write_dump(pte, dump, int(runs), methods or ["forward"], "--tensors" in sys.argv)
