"""Lowering can limit a dynamic size, and does so in a ShapeEnv that the user's own program shares."""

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
