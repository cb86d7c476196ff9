"""Writes tests/samples/writers/torch-VERSION.zip with whichever torch runs it, from 2.4 on: python write.py

conda-forge has the old builds: micromamba create -p DIR -c conda-forge python=3.11 'pytorch=2.4.1=cpu*' numpy
"""

import io
import zipfile
from pathlib import Path

import torch
from torch import nn
from torch.export import Dim, export


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3)
        self.norm = nn.BatchNorm2d(4)
        self.head = nn.Linear(6, 4)

    def forward(self, x, times):
        y = self.head(self.norm(self.conv(x)))
        first, _ = y.max(dim=1)
        return nn.functional.silu(first).split(2, dim=-1)[1].clamp(max=float("inf")) * times, None


class Branch(nn.Module):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda y: nn.functional.silu(y), lambda y: y.cos(), (x,))


class Dynamic(nn.Module):
    def forward(self, x):
        return nn.functional.silu(x.reshape(x.shape[0] * 2, 2))


class Region(nn.Module):
    def forward(self, x):
        with torch.no_grad():
            y = x.sin()
        return nn.functional.silu(y)


def programs():
    x = torch.ones(3, 4)
    return {
        "block": export(Block().eval(), (torch.ones(1, 3, 8, 8), 3)),
        "branch": export(Branch(), (x,)),
        "dynamic": export(Dynamic(), (x,), dynamic_shapes=({0: Dim("batch", max=64)},)),
        "region": export(Region(), (x,)),
    }


def portable(program):
    saved, clean = io.BytesIO(), io.BytesIO()
    torch.export.save(program, saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(clean, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith(".json"):
                content = content.replace(str(Path(torch.__file__).parents[1]).encode(), b"site-packages")
                content = content.replace(f"{Path(__file__).resolve().parent}/".encode(), b"")
            new.writestr(name, content)
    return clean.getvalue()


if __name__ == "__main__":
    torch.manual_seed(0)
    version = ".".join(torch.__version__.split(".")[:2])
    with zipfile.ZipFile(Path(__file__).parent / f"writers/torch-{version}.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        for label, exported in programs().items():
            bundle.writestr(f"{label}.pt2", portable(exported))
