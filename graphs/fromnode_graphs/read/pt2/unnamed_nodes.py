"""Names for the nodes that a file leaves unnamed, chosen as torch.fx chooses them."""

import builtins
import keyword
import re
from collections.abc import Iterable

_RESERVED = {*keyword.kwlist, *vars(builtins), "inf", "nan", "NoneType", "torch", "device", "fx_pytree", "pytree"}


class Namespace:
    def __init__(self, value_names: Iterable[str]) -> None:
        self._promised = set(value_names)
        self._used: set[str] = set()
        self._counts: dict[str, int] = {}

    def claim(self, name: str) -> bool:
        """Takes a name that the file gives to a value. False if it is taken."""
        if name in self._used:
            return False
        self._take(name)
        return True

    def fresh(self, wish: str) -> str:
        name = re.sub(r"[^0-9a-zA-Z_]+", "_", wish) or "_unnamed"
        base, _ = _split(name)
        count = self._counts.get(base, 0)
        while name in self._used or name in self._promised or name in _RESERVED:
            count += 1
            name = f"{base}_{count}"
        self._take(name)
        return name

    def _take(self, name: str) -> None:
        self._used.add(name)
        base, count = _split(name)
        self._counts[base] = count


def _split(name: str) -> tuple[str, int]:
    base, _, number = name.rpartition("_")
    return (base, int(number)) if base and number.isascii() and number.isdigit() and len(number) < 10 else (name, 0)


def name_for_target(target: str) -> str:
    """`aten.split.Tensor` as `split_tensor`."""
    op = target.partition(".")[2] or target
    return re.sub(r"(?<=[a-z])([A-Z])", r"_\1", op).lower().replace(".", "_")
