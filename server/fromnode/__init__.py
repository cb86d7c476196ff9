"""fromnode shows where every node of a lowered PyTorch graph came from."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fromnode.api import Run, Trace, compare, diff, explain, profile, record, report, show

__all__ = ["Run", "Trace", "compare", "diff", "explain", "profile", "record", "report", "show"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # The command line starts through this package, and should not pay for the API's imports.
    if name in __all__:
        return getattr(importlib.import_module("fromnode.api"), name)
    raise AttributeError(f"module 'fromnode' has no attribute {name!r}")
