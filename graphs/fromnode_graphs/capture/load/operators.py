"""Which targets a file may name. torch's loader would follow any attribute path under torch, operator or math."""

import contextlib
import importlib
import re
import warnings
from collections.abc import Iterator
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed  # Registers the quantized_decomposed ops.

from fromnode_graphs.capture.live import nodes_by_id
from fromnode_graphs.targets import short_target

_ARITHMETIC = {
    *(f"operator.{name}" for name in ("eq", "ne", "le", "ge", "lt", "gt", "neg", "pos", "mul", "add", "sub")),
    *(f"operator.{name}" for name in ("floordiv", "truediv", "mod", "pow", "and_", "or_", "lshift", "rshift")),
    *(f"torch.sym_{name}" for name in ("not", "int", "float", "ite", "max", "min", "sqrt", "sum")),
    *("torch._sym_sqrt", "math.trunc", "math.ceil", "math.floor"),
}
_CONTROL_FLOW = {
    *("cond", "map_impl", "scan", "while_loop", "associative_scan", "invoke_subgraph", "flex_attention", "out_dtype"),
    *("wrap_with_set_grad_enabled", "wrap_with_autocast", "auto_functionalized", "auto_functionalized_v2"),
    # These only call the subgraph or the op that they are given, which is screened like any other.
    *("hints_wrapper", "with_effects"),
}
# What `vmap` and `jvp` leave in a graph. They take tensors and numbers, and only wrap tensors or count nesting levels.
_TRANSFORMS = {
    f"torch._functorch.predispatch.{name}"
    for name in (
        *("lazy_load_decompositions", "_add_batch_dim", "_remove_batch_dim"),
        *("_vmap_increment_nesting", "_vmap_decrement_nesting", "_jvp_increment_nesting", "_jvp_decrement_nesting"),
        *("_make_dual", "_unpack_dual", "_enter_dual_level", "_exit_dual_level", "_unwrap_for_grad"),
    )
}
_TENSOR_LIBRARIES = {"aten", "prims", "quantized_decomposed", "torchao", "dim_order_ops"}
_SIDE_EFFECTS = re.compile(r"aten\.(from_file|save|load|_cufft_\w+)\.")
_SIZE_QUERIES = re.compile(r"aten\.(sym_\w+|is_contiguous|dim|numel|size|stride)\.")
_OPERATOR = re.compile(r"([A-Za-z_]\w*)\.([A-Za-z_]\w*)\.([A-Za-z_]\w*)", re.ASCII)


def _registered(namespace: str, name: str, overload: str) -> Any:
    """The op, looked up by its schema so that no name reaches an attribute that is not an op."""
    wanted = "" if overload == "default" else overload
    if any(schema.overload_name == wanted for schema in torch._C._jit_get_schemas_for_operator(f"{namespace}::{name}")):
        return getattr(getattr(getattr(torch.ops, namespace), name), overload)
    return None


def allowed_target(target: str) -> str | None:
    """The spelling of `target` for torch's loader, or None if it must not be called."""
    short = short_target(target)
    if short in _ARITHMETIC or short in _TRANSFORMS:
        return "_" + short if short.startswith("operator.") else short
    if short.startswith("higher_order."):
        return f"torch.ops.{short}" if short.removeprefix("higher_order.") in _CONTROL_FLOW else None
    match = _OPERATOR.fullmatch(short)
    if not match or match[1] not in _TENSOR_LIBRARIES or _SIDE_EFFECTS.match(short):
        return None
    op = _registered(*match.groups())
    # TorchScript's own builtins share the aten namespace, but are not tensor ops.
    if isinstance(op, torch._ops.OpOverload) and (
        torch._C._dispatch_has_kernel(op.name()) or _SIZE_QUERIES.match(short)
    ):
        return f"torch.ops.{short}"
    return None


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """`aten._print` may stand in a graph, since lowering keeps it. Inside this block its kernel does nothing."""
    with torch.library._scoped_library("aten", "IMPL") as library:
        with warnings.catch_warnings(action="ignore"):
            library.impl("_print", lambda _text: None, "CompositeExplicitAutograd")
        yield


def returns_its_input(target: str) -> bool:
    """A view, or an op that works in place."""
    match = _OPERATOR.fullmatch(short_target(target))
    op = _registered(*match.groups()) if match and match[1] == "aten" else None
    return isinstance(op, torch._ops.OpOverload) and any(result.alias_info for result in op._schema.returns)


def is_custom_op(target: str) -> bool:
    """Whether a target names an op that this torch does not ship. Such an op is never called, installed or not."""
    match = _OPERATOR.fullmatch(short_target(target))
    if not match or short_target(target) == target or "__" in match[1] or match[1] == "higher_order":
        return False
    return match[1] not in _TENSOR_LIBRARIES or _registered(*match.groups()) is None


def load_out_variants(program: Any) -> None:
    targets = (str(node.target) for node in nodes_by_id(program.graph_module).values())
    if any(target.startswith(("quantized_decomposed.", "torchao.")) for target in targets):
        # The second holds the out variants of these ops, and needs the first.
        for library in ("executorch.extension.pybindings.portable_lib", "executorch.kernels.quantized"):
            importlib.import_module(library)
