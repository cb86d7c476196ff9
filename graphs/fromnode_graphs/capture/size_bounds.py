"""The bounds of dynamic sizes, which lowering can limit, in a ShapeEnv that the user's own program shares."""

import contextlib
from collections.abc import Iterator
from typing import Any

from torch._guards import detect_fake_mode


@contextlib.contextmanager
def bounds_kept(program: Any) -> Iterator[None]:
    """Takes back the limits, unless a size was also fixed, which torch remembers in more places."""
    mode = detect_fake_mode([node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")])
    if not mode or not (sizes := mode.shape_env):
        yield
        return
    ranges = dict(sizes.var_to_range)
    before = {name: value.copy() for name, value in vars(sizes).items() if isinstance(value, dict | list | set)}
    try:
        yield
    finally:
        is_limited = any(sizes.var_to_range.get(symbol) != bounds for symbol, bounds in ranges.items())
        if is_limited and sizes.replacements == before["replacements"]:
            vars(sizes).update(before)
            # What torch has worked out in the meantime rests on the narrower bounds.
            mode.epoch += 1
            for name in [name for name in vars(sizes) if name.endswith("version_counter")]:
                vars(sizes)[name] += 1
            for method in vars(type(sizes)).values():
                if hasattr(method, "cache_clear"):
                    method.cache_clear()


def _input_sizes(program: Any) -> list[Any]:
    values = [node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")]
    return [size.node for value in values for size in getattr(value, "shape", ()) if not isinstance(size, int)]


def limited_sizes(program: Any) -> list[str]:
    """Each dynamic size whose upper bound has fallen since the export, as `s27 to 15`."""
    sizes = _input_sizes(program)
    ranges = sizes[0].shape_env.var_to_range if sizes else {}
    return [
        f"{symbol} to {ranges[symbol].upper}"
        for symbol, declared in program.range_constraints.items()
        if ranges.get(symbol, declared).upper < declared.upper
    ]


def dynamic_size_notices(program: Any) -> list[str]:
    if not _input_sizes(program):
        return []
    return [
        "A dynamic size is planned at its upper bound, or at the example's size if it has none.",
        *(
            f"Lowering limited the size {limit}, as torch can when it traces a convolution, "
            "so the program takes no larger input."
            for limit in limited_sizes(program)
        ),
    ]
