"""One short spelling for a target, whoever wrote it."""

import functools
import re

DELEGATE = "higher_order.executorch_call_delegate"
GETITEM = "operator.getitem"
MEMORY_ALLOC, MEMORY_VIEW, MEMORY_FREE = "memory.alloc", "memory.view", "memory.free"
# The instructions of a .pte that call nothing.
MOVE, JUMP, FREE = "runtime.move", "runtime.jump_if_false", "runtime.free"

_PREFIXES = (
    "executorch.exir.dialects.edge.ops.",
    "executorch.exir.dialects.backend.ops.",
    "executorch.exir.",
    "torch.ops.",
    "torch._ops.",
)
_REPRS = (
    (re.compile(r"torch\._higher_order_ops\.\w+\.(\w+)$"), "higher_order.{}"),
    (re.compile(r"<\w*OpOverload: ([\w.]+)>"), "{}"),
    (re.compile(r"<built-in function (\w+)>"), "operator.{}"),
    (re.compile(r"<(?:function|built-in method) ([\w.]+) "), "{}"),
)


def is_bookkeeping(target: str) -> bool:
    """Whether the node only allocates, views or frees memory."""
    return target in (MEMORY_ALLOC, MEMORY_VIEW, MEMORY_FREE)


def quantizes(target: str) -> bool:
    return target.startswith(("quantized_decomposed.", "torchao.")) and any(
        word in target.partition(".")[2] for word in ("quantize", "choose_qparams")
    )


def op_stem(target: str) -> str:
    """`view` for `aten.view_copy.default` and `aten::view_copy.out` alike."""
    return "".join(target.replace("::", ".").split(".")[1:2]).strip("_").removesuffix("_copy")


@functools.lru_cache(maxsize=4096)
def short_target(target: str) -> str:
    for pattern, form in _REPRS:
        if match := pattern.match(target):
            return form.format(match[1])
    for prefix in _PREFIXES:
        if target.startswith(prefix):
            return target.removeprefix(prefix)
    return target.removeprefix("_") if target.startswith("_operator.") else target
