"""Notes the kernels of the installed ExecuTorch wheel in findings/kernels.json: python scripts/list_kernels.py"""

import importlib
import importlib.metadata
import json
from pathlib import Path

FILE = Path(__file__).parents[1] / "graphs/fromnode_graphs/findings/kernels.json"


def wheel_kernels() -> dict[str, list[str]]:
    registry = importlib.import_module("executorch.runtime").Runtime.get().operator_registry
    portable = {name for name in registry.operator_names if not name.startswith("quantized_decomposed::")}
    importlib.import_module("executorch.kernels.quantized")
    return {"portable": sorted(portable), "quantized": sorted(registry.operator_names - portable)}


if __name__ == "__main__":
    release = ".".join(importlib.metadata.version("executorch").split(".")[:2])
    lists = (json.loads(FILE.read_bytes()) if FILE.exists() else {}) | {release: wheel_kernels()}
    rows = [
        f"{json.dumps(it)}: {json.dumps(lists[it])}" for it in sorted(lists, key=lambda it: [*map(int, it.split("."))])
    ]
    FILE.write_text("{\n" + ",\n".join(rows) + "\n}\n")
