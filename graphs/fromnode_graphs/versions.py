"""The torch and ExecuTorch that are installed, found without importing them."""

import importlib.metadata
from collections.abc import Mapping

# Each ExecuTorch with the torch that it was built for.
TESTED = {"1.4": "2.13", "1.5": "2.14", "1.6": "2.15"}


def installed(name: str) -> str | None:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None


def series(version: str) -> str:
    return ".".join(version.split(".")[:2])


def untested_notice(versions: Mapping[str, str]) -> str | None:
    torch, executorch = versions["torch"], versions.get("executorch")
    if not executorch or TESTED.get(series(executorch)) == series(torch):
        return None
    return f"fromnode was not tested on torch {torch} with ExecuTorch {executorch}."
