"""Real weights and inputs, from a whole file."""

import contextlib
import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy
import safetensors.torch
import torch
from torch._export.serde.serialize import _SERIALIZE_TO_TORCH_DTYPE
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.utils import _pytree as pytree

from fromnode_graphs.errors import BadInputError, quoted

SEED = 0

_UNREADABLE = (
    "The inputs cannot be read: the file is damaged, or is neither an .npz of plain arrays nor a .safetensors file; "
    "save them again."
)
_DAMAGED = "This file's weights or example inputs are damaged; download, copy or save it again."


@contextlib.contextmanager
def _refused_with(message: str) -> Iterator[None]:
    """zipfile, numpy and torch each report damage by many kinds of exception."""
    try:
        yield
    except (BadInputError, MemoryError):
        raise
    except Exception as error:
        raise BadInputError(message) from error


class Payloads:
    """The tensors that an archive stores beside one model's graph."""

    def __init__(self, path: Path, graph_entry: str) -> None:
        with _refused_with(_DAMAGED):
            self._archive = zipfile.ZipFile(path)
        # zipfile sets aside memory for the size that the directory claims.
        if max((it.compress_size for it in self._archive.infolist()), default=0) > path.stat().st_size:
            raise BadInputError(_DAMAGED)
        self._folder, _, name = graph_entry.rpartition("models/")
        self._name = name.removesuffix(".json")

    @_refused_with(_DAMAGED)
    def _read(self, entry: str) -> bytes | None:
        try:
            return self._archive.read(f"{self._folder}data/{entry}")
        except KeyError:
            return None

    @_refused_with(_DAMAGED)
    def weights(self) -> dict[str, torch.Tensor]:
        weights = {}
        for kind in ("weights", "constants"):
            config = self._read(f"{kind}/{self._name}_{kind}_config.json")
            if config is None:
                raise BadInputError(
                    "This file's weights are missing, pickled or inside another zip; "
                    "give the .pt2 itself, saved by torch 2.9 or later."
                )
            for name, payload in json.loads(config)["config"].items():
                meta = payload["tensor_meta"]
                content = None if payload["use_pickle"] else self._read(f"{kind}/{payload['path_name']}")
                # A fake or meta weight is saved as no bytes, and is left out here so that it is reported.
                if meta and content is not None and (content or {"as_int": 0} in meta["sizes"]):
                    flat = torch.frombuffer(
                        bytearray(content or bytes(16)), dtype=_SERIALIZE_TO_TORCH_DTYPE[meta["dtype"]]
                    )
                    sizes, strides = ([size["as_int"] for size in meta[field]] for field in ("sizes", "strides"))
                    weights[name] = flat.as_strided(sizes, strides, meta["storage_offset"]["as_int"])
        return weights

    def examples(self) -> list[Any] | None:
        content = self._read(f"sample_inputs/{self._name}.pt")
        try:
            # This loader builds tensors and plain containers, and refuses everything else.
            return pytree.tree_leaves(torch.load(io.BytesIO(content or b""), "cpu", weights_only=True))
        except Exception:  # noqa: BLE001 - it refuses in many ways, and the report says what was used instead.
            return None


def _user_inputs(program: ExportedProgram) -> list[torch.fx.Node]:
    pairs = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    return [node for node, spec in pairs if spec.kind == InputKind.USER_INPUT]


def _random(like: Any, generator: torch.Generator) -> Any:
    if not isinstance(like, torch.Tensor):
        return like.node.hint if isinstance(like, torch.SymInt) else like
    shape = [_random(size, generator) for size in like.shape]
    if like.is_floating_point() or like.is_complex():
        return torch.randn(shape, generator=generator).to(like.dtype)
    # 0 and 1 are valid as indexes and as masks alike.
    return torch.randint(2, shape, generator=generator).to(like.dtype)


def _misfit(node: torch.fx.Node, value: Any) -> str | None:
    like = node.meta["val"]
    if not isinstance(like, torch.Tensor):
        return None
    fits = type(value) is torch.Tensor and value.dtype == like.dtype and value.dim() == like.dim()
    if fits and all(
        not isinstance(size, int) or size == given for size, given in zip(like.shape, value.shape, strict=True)
    ):
        return None
    return f"the input {quoted(node.name)} must be {str(like.dtype)[6:]} of shape {list(like.shape)}"


def _arrays(path: Path, nodes: list[torch.fx.Node]) -> list[Any]:
    with _refused_with(_UNREADABLE):
        if zipfile.is_zipfile(path):
            with numpy.load(path, allow_pickle=False) as arrays:
                given = {name: torch.from_numpy(arrays[name]) for name in arrays}
        else:
            given = safetensors.torch.load_file(path)
    wanted = [node.name for node in nodes if isinstance(node.meta["val"], torch.Tensor)]
    if len(given) == len(wanted) == 1 or list(given) == [f"arr_{index}" for index in range(len(wanted))]:
        given = dict(zip(wanted, given.values(), strict=True))
    if missing := [name for name in wanted if name not in given]:
        raise BadInputError(f"The inputs lack {quoted(missing[0])}; name the arrays {', '.join(wanted)}.")
    return [given[node.name] if node.name in wanted else _random(node.meta["val"], torch.Generator()) for node in nodes]


def _fitting(nodes: list[torch.fx.Node], values: list[Any]) -> list[Any]:
    if problem := next(filter(None, map(_misfit, nodes, values)), None):
        raise BadInputError(f"The inputs do not fit the model: {problem}; save them in that form.")
    return values


def inputs_in(path: Path, program: ExportedProgram) -> tuple[list[Any], str]:
    nodes = _user_inputs(program)
    return _fitting(nodes, _arrays(path, nodes)), f"Inputs: the file {path.name}."


def samples_in(path: Path, program: ExportedProgram) -> list[list[Any]]:
    """Each array holds one input, or several: stacked along a new first dimension, or joined along the batch."""

    def pieces(node: torch.fx.Node, value: Any) -> Sequence[Any]:
        if not isinstance(like := node.meta["val"], torch.Tensor) or not value.dim():
            return [value]
        if value.dim() != like.dim():
            return value.unbind()  # type: ignore[no-any-return]
        return value.split(max(1, _random(like.shape[0], torch.Generator())))  # type: ignore[no-any-return]

    nodes = _user_inputs(program)
    columns = [*map(pieces, nodes, _arrays(path, nodes))]
    if len(counts := {*map(len, columns)} - {1}) > 1:
        raise BadInputError("The inputs hold different numbers of samples; save as many of each, or one for all.")
    return [_fitting(nodes, [it[at % len(it)] for it in columns]) for at in range(max(counts, default=1))]


def takes(program: ExportedProgram, inputs: list[Any]) -> bool:
    nodes = _user_inputs(program)
    return len(inputs) == len(nodes) and not any(map(_misfit, nodes, inputs))


def choose_inputs(program: ExportedProgram, payloads: Payloads, choice: str) -> tuple[list[Any], str]:
    """The user inputs, and a sentence that says where they came from."""
    nodes = _user_inputs(program)
    if choice not in ("example", "random"):
        return inputs_in(Path(choice), program)
    examples = payloads.examples() if choice == "example" else None
    if examples is not None and takes(program, examples):
        return examples, "Inputs: the archive's own examples."
    generator = torch.Generator().manual_seed(SEED)
    why = ", since the archive has no examples that the restricted loader can read" if choice == "example" else ""
    return [_random(node.meta["val"], generator) for node in nodes], f"Inputs: random values with seed {SEED}{why}."
