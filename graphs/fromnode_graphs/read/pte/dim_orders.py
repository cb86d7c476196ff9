"""Which dim orders a kernel takes. scripts/list_dim_order_rules.py reads the rules from the kernels' source."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path

from fromnode_graphs.read.pte.methods import Tensor


@functools.cache
def rules() -> dict[str, list[tuple[str, list[int]]]]:
    """For each kernel, its checks and the places of the arguments that each is made on."""
    found: dict[str, list[tuple[str, list[int]]]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return found


def _is_contiguous(tensor: Tensor) -> bool:
    return tensor.dim_order == tuple(range(len(tensor.dim_order)))


def _is_channels_last(tensor: Tensor) -> bool:
    return tensor.dim_order in ((0, 2, 3, 1), (0, 2, 3, 4, 1))


def is_refused(kernel: str, arguments: Sequence[Sequence[Tensor]]) -> bool:
    """`arguments` holds the tensors of each. A kernel may return early for an empty one, so those are not judged."""
    for check, places in rules().get(kernel, ()):
        tensors = [it for at in places if at < len(arguments) for it in arguments[at]]
        if all(it.size for it in tensors) and not all(map(_is_contiguous, tensors)):
            is_judged = check == "either" or len(tensors) > 1
            if check == "contiguous" or (is_judged and not all(map(_is_channels_last, tensors))):
                return True
    return False
