"""Writes a real run's ETRecord, its ETDump and the Inspector's table. Only ExecuTorch 1.6 and later write dumps."""

import io
import os
import tempfile
import zipfile
from pathlib import Path

import torch
from executorch.devtools import Inspector
from executorch.exir import to_edge
from executorch.runtime import Runtime


class Net(torch.nn.Module):
    """A linear layer and a product each become several ops with one handle, the product two of one kind."""

    def __init__(self):
        super().__init__()
        self.first = torch.nn.Linear(32, 32)

    def forward(self, x):
        hidden = torch.relu(self.first(x))
        return torch.addcmul(hidden, hidden, x, value=2)


def without_local_paths(record):
    cleaned = io.BytesIO()
    with zipfile.ZipFile(record) as whole, zipfile.ZipFile(cleaned, "w") as kept:
        for name in whole.namelist():
            content = whole.read(name)
            for folder in (Path(torch.__file__).parents[1], Path(__file__).resolve().parent):
                content = content.replace(f"{folder}{os.sep}".encode(), b"")
            kept.writestr(name, content)
    return cleaned.getvalue()


if __name__ == "__main__":
    inputs = (torch.ones(8, 32),)
    lowered = to_edge(torch.export.export(Net().eval(), inputs), generate_etrecord=True).to_executorch()
    with tempfile.TemporaryDirectory() as scratch:
        record, dump = Path(scratch, "etrecord.bin"), Path(scratch, "etdump.etdp")
        lowered.get_etrecord().save(str(record))
        record.write_bytes(without_local_paths(record))
        program = Runtime.get().load_program(lowered.buffer, enable_etdump=True, debug_buffer_size=2**20)
        program.load_method("forward").execute(inputs)
        program.write_etdump_result_to_file(str(dump), f"{scratch}/debug.bin")
        table = Inspector(etdump_path=str(dump), etrecord=str(record)).to_dataframe().to_csv()
        with zipfile.ZipFile(Path(__file__).parent / "profile-1.6.zip", "x", zipfile.ZIP_DEFLATED) as bundle:
            bundle.write(record, record.name)
            bundle.write(dump, dump.name)
            bundle.writestr("inspector.csv", table)
