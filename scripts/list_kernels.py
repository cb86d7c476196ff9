"""Notes the kernels of the installed ExecuTorch wheel, and their arguments: python scripts/list_kernels.py"""

import importlib
import importlib.metadata
import json
from pathlib import Path
from typing import Any

FILE = Path(__file__).parents[1] / "graphs/fromnode_graphs/findings/kernels.json"
SIGNATURES = FILE.parents[1] / "read/pte/signatures.json"


def wheel_kernels() -> dict[str, list[str]]:
    registry = importlib.import_module("executorch.runtime").Runtime.get().operator_registry
    portable = {name for name in registry.operator_names if not name.startswith("quantized_decomposed::")}
    importlib.import_module("executorch.kernels.quantized")
    return {"portable": sorted(portable), "quantized": sorted(registry.operator_names - portable)}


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


def _write(path: Path, table: dict[str, Any], keys: list[str]) -> None:
    path.write_text("{\n" + ",\n".join(f"{json.dumps(it)}: {json.dumps(table[it])}" for it in keys) + "\n}\n")


if __name__ == "__main__":
    release = ".".join(importlib.metadata.version("executorch").split(".")[:2])
    lists = (json.loads(FILE.read_bytes()) if FILE.exists() else {}) | {release: wheel_kernels()}
    _write(FILE, lists, sorted(lists, key=lambda it: [*map(int, it.split("."))]))
    known = signatures(sorted({kernel for it in lists.values() for kernels in it.values() for kernel in kernels}))
    _write(SIGNATURES, known, list(known))
