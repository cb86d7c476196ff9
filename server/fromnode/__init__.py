"""fromnode shows where every node of a lowered PyTorch graph came from."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from fromnode import old_names

if TYPE_CHECKING:
    from fromnode.api import Run, Trace, compare, explain, profile, record, report, show

__all__ = ["Run", "Trace", "compare", "explain", "profile", "record", "report", "show"]
__version__ = "0.1.0"

# First, so that a file which an older installation left behind does not answer to an old name.
sys.meta_path.insert(0, old_names.OldModules())


def __getattr__(name: str) -> Any:
    # The command line starts through this package, and should not pay for the API's imports.
    if name in __all__:
        return getattr(importlib.import_module("fromnode.api"), name)
    if name in old_names.MODULES:
        return importlib.import_module(f"fromnode.{name}")
    raise AttributeError(f"module 'fromnode' has no attribute {name!r}")
