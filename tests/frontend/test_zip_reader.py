"""The browser's zip reader finds what Python's does, in files that torch saved."""

import io
import json
import random
import string
import subprocess
import zipfile
from pathlib import Path

import torch

from fromnode_graphs.read.archive import read_entries
from tests.support.archives import zipped


class Weighted(torch.nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.weights = torch.nn.ParameterList(torch.ones(size) for size in sizes)

    def forward(self, x):
        return x + 1


def save_seeded_files(folder):
    """Names of every length up to 40, with and without weights. Some are zipped again or get a comment."""
    seeded = random.Random(8)
    programs = [
        torch.export.export(Weighted(seeded.choices([0, 1, 16, 1000, 20_000], k=count)), (torch.ones(2),))
        for count in (0, 1, 11, seeded.randrange(12, 120))
    ]
    for length in range(1, 41):
        for program in programs if length <= 12 else seeded.sample(programs, 1):
            letters = string.ascii_lowercase + "_- é" * (length > 12)
            path = folder / f"{''.join(seeded.choices(letters, k=length))}.pt2"
            extras = {f"note{at}": "x" * seeded.randrange(200) for at in range(seeded.randrange(4))}
            torch.export.save(program, path, extra_files=extras)
            if length == 8 or seeded.random() < 0.1:
                saved = path.read_bytes()
                path.with_suffix(".stored").write_bytes(zipped({path.name: saved}, zipfile.ZIP_STORED))
                path.with_suffix(".deflated").write_bytes(zipped({path.name: saved}))
                path.with_suffix(".commented").write_bytes(saved[:-2] + b"\x05\0hello")
                path.with_suffix(".padded").write_bytes(saved + bytes(seeded.randrange(1, 60_000)))
                path.with_suffix(".prefixed").write_bytes(bytes(seeded.randrange(1, 200)) + saved)


def test_entries_and_graphs_are_those_that_python_reads(tmp_path):
    save_seeded_files(tmp_path)
    listed = json.loads(subprocess.check_output(["node", Path(__file__).parent / "cut.js", tmp_path]))
    assert len(listed) > 90
    for name, entries in listed.items():
        whole, cut = (io.BytesIO((tmp_path / it).read_bytes()) for it in (name, f"{name}.cut"))
        with zipfile.ZipFile(whole) as archive:
            assert entries == [[it.filename, it.header_offset, it.compress_size] for it in archive.infolist()], name
        assert read_entries(cut) == read_entries(whole), name
        assert len(cut.getvalue()) < 20_000, name
