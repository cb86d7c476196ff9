"""Writes the examples of the start page: python -m scripts.make_examples"""

import io
import zipfile
from pathlib import Path

import torch
from torch import Tensor, nn

ROOT = Path(__file__).parents[1]


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.conv(x))
        return nn.functional.silu(x + y)


class ConvNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, stride=2)
        self.blocks = nn.Sequential(Residual(8), Residual(8))
        self.dropout = nn.Dropout()
        self.head = nn.Linear(8, 10)

    def forward(self, image: Tensor) -> Tensor:
        features = self.blocks(self.stem(image))
        pooled = nn.functional.adaptive_avg_pool2d(features, 1).flatten(1)
        return self.head(self.dropout(pooled)).softmax(-1)  # type: ignore[no-any-return]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.proj(mixed.transpose(1, 2).flatten(2))  # type: ignore[no-any-return]


class TransformerBlock(nn.Module):
    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.attention = Attention(width, heads=2)
        self.norm2 = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attention(self.norm1(tokens))
        return tokens + self.mlp(self.norm2(tokens))  # type: ignore[no-any-return]


class Gate(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.proj = nn.Linear(8, 8)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.proj(x)
        return torch.cond(hidden.sum() > 0, lambda h: nn.functional.silu(h), lambda h: h.cos(), (hidden,))  # type: ignore[no-any-return]


EXAMPLES = {
    "conv_net": (ConvNet, (1, 3, 32, 32)),
    "transformer_block": (TransformerBlock, (1, 8, 16)),
    "cond": (Gate, (2, 8)),
}


def _without_local_paths(saved: io.BytesIO, path: Path) -> None:
    packages = str(Path(torch.__file__).parents[1]).encode()
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith(".json"):
                content = content.replace(packages, b"site-packages").replace(f"{ROOT}/".encode(), b"")
            new.writestr(name, content)


if __name__ == "__main__":
    torch.manual_seed(0)
    for example, (kind, shape) in EXAMPLES.items():
        buffer = io.BytesIO()
        torch.export.save(torch.export.export(kind().eval(), (torch.randn(shape),)), buffer)
        _without_local_paths(buffer, ROOT / "frontend" / "static" / "examples" / f"{example}.pt2")
