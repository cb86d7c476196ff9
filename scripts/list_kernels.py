"""Notes which library of an ExecuTorch release has which kernel: python -m scripts.list_kernels [SOURCE_TREE]

Without a source tree it reads the installed wheel, and also notes the kernels' arguments.
"""

import importlib
import importlib.metadata
import json
import re
import sys
from pathlib import Path
from typing import Any

FILE = Path(__file__).parents[1] / "graphs/fromnode_graphs/findings/kernels.json"
SIGNATURES = FILE.parents[1] / "read/pte/signatures.json"

LISTS = {
    "portable": "kernels/portable/functions.yaml",
    "optimized": "kernels/optimized/optimized.yaml",
    "quantized": "kernels/quantized/quantized.yaml",
    "cortex-m": "backends/cortex_m/ops/operators.yaml",
    "cadence": "backends/cadence/aot/functions*.yaml",
}
_IN_CODE = {
    "primitive": ("kernels/prim_ops/register_prim_ops.cpp", r'Kernel\(\s*"([\w:.]+)"', ""),
    "llm": ("extension/llm/custom_ops/op_*.cpp", r'EXECUTORCH_LIBRARY\(\s*llama,\s*"([\w.]+)"', "llama::"),
}
_IS_PRIMITIVE = re.compile(r"executorch_prim::|aten::(sym_|_local_scalar_dense)")


def _found(tree: Path, files: str, pattern: str) -> set[str]:
    return {name for path in tree.glob(files) for name in re.findall(pattern, path.read_text(), re.MULTILINE)}


def source_kernels(tree: Path) -> dict[str, set[str]]:
    lists = {
        library: {it if "::" in it else f"aten::{it}" for it in _found(tree, files, r"^- (?:op|func): *([\w:.]+)")}
        for library, files in LISTS.items()
    }
    return lists | {name: {space + it for it in _found(tree, *where)} for name, (*where, space) in _IN_CODE.items()}


def wheel_kernels() -> dict[str, set[str]]:
    """A wheel holds no list of the primitive, optimized or LLM kernels, so they are the rest of its registry."""
    lists = source_kernels(Path(importlib.import_module("executorch").__path__[0]))
    registry = importlib.import_module("executorch.runtime").Runtime.get().operator_registry
    importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
    rest = registry.operator_names.difference(lists["portable"], lists["quantized"])
    lists["primitive"] = set(filter(_IS_PRIMITIVE.match, rest))
    lists["optimized"] = {it for it in rest - lists["primitive"] if it.startswith("aten::")}
    lists["llm"] = {it for it in rest if it.startswith("llama::")}
    return lists


def particular(lists: dict[str, set[str]]) -> dict[str, set[str]]:
    """A library that has its own version of a portable kernel is not needed for it."""
    return {name: kernels - lists["portable"] if name != "portable" else kernels for name, kernels in lists.items()}


def signatures(kernels: list[str]) -> dict[str, list[list[str | None]]]:
    """Of the kernels that take more than tensors: each argument's name and default."""
    torch, found = importlib.import_module("torch"), {}
    importlib.import_module("executorch.exir.passes")
    for kernel in kernels:
        name, _, overload = kernel.partition(".")
        for schema in torch._C._jit_get_schemas_for_operator(name):
            taken = [it for it in schema.arguments if not it.is_out]
            if schema.overload_name == overload and any("Tensor" not in str(it.type) for it in taken):
                found[kernel] = [[it.name, repr(it.default_value) if it.has_default_value() else None] for it in taken]
    return found


def write_table(path: Path, table: dict[str, Any]) -> None:
    path.write_text("{\n" + ",\n".join(f"{json.dumps(it)}: {json.dumps(table[it])}" for it in sorted(table)) + "\n}\n")


def main(tree: Path | None) -> None:
    version = (tree / "version.txt").read_text() if tree else importlib.metadata.version("executorch")
    release = [int(it) for it in version.split(".")[:2]]
    table = json.loads(FILE.read_bytes())
    for library, kernels in particular(source_kernels(tree) if tree else wheel_kernels()).items():
        for kernel in kernels:
            span = table.setdefault(kernel, {}).get(library, [release])
            table[kernel][library] = [min(release, *span), max(release, *span)]
    write_table(FILE, table)
    if not tree:
        common = [
            kernel for kernel, libraries in table.items() if {"portable", "optimized", "quantized"} & {*libraries}
        ]
        write_table(SIGNATURES, json.loads(SIGNATURES.read_bytes()) | signatures(common))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
