"""Changes to torch and ExecuTorch that last for a `with` block."""

import contextlib
import sys
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Patch = contextlib.AbstractContextManager[Any]


@contextlib.contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    if name not in vars(owner):
        raise AttributeError(f"{owner.__name__} does not define {name}")
    original = vars(owner)[name]
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _rebind(changes: Mapping[Any, Any]) -> None:
    named = [(old.__name__, old, new) for old, new in changes.items()]
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", None)
        for name, old, new in named if isinstance(names, dict) else ():
            if names and names.get(name) is old:
                names[name] = new


@contextlib.contextmanager
def rebound(changes: Mapping[Any, Any]) -> Iterator[None]:
    """Replaces functions in every module, since `from module import function` made copies of their names."""
    _rebind(changes)
    try:
        yield
    finally:
        _rebind({new: old for old, new in changes.items()})


@dataclass
class _InUse:
    undo: contextlib.ExitStack
    users: int = 0


_lock = threading.RLock()
_in_use: dict[Hashable, _InUse] = {}


@contextlib.contextmanager
def shared(key: Hashable, make: Callable[[], Patch]) -> Iterator[None]:
    """One patch for all threads: the first to come applies it, and the last to leave undoes it."""
    with _lock:
        if key not in _in_use:
            undo = contextlib.ExitStack()
            undo.enter_context(make())
            _in_use[key] = _InUse(undo)
        _in_use[key].users += 1
    try:
        yield
    finally:
        with _lock:
            _in_use[key].users -= 1
            if not _in_use[key].users:
                _in_use.pop(key).undo.close()
