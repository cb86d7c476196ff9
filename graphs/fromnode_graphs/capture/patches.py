"""Changes to torch and ExecuTorch that last for a `with` block."""

import contextlib
import sys
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from types import FunctionType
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


def _relay(*args: Any, _wrapped: Callable[..., Any], **kwargs: Any) -> Any:
    return _wrapped(*args, **kwargs)


@contextlib.contextmanager
def wrapped(function: Any, wrap: Callable[[Any], Any]) -> Iterator[None]:
    """Changes the function itself, for whoever holds it: in `prepare(export(...))` it is held before any hook."""
    if not isinstance(function, FunctionType) or function.__closure__:
        # Python takes other code only with as many free variables.
        with rebound({function: wrap(function)}):
            yield
        return
    code, defaults = function.__code__, function.__kwdefaults__
    twin = FunctionType(code, function.__globals__, function.__name__, function.__defaults__)
    twin.__kwdefaults__, twin.__annotations__ = defaults, function.__annotations__
    # This keeps its signature and source for `inspect`.
    inner = vars(function).setdefault("__wrapped__", twin)
    function.__kwdefaults__ = {**(defaults or {}), "_wrapped": wrap(twin)}
    function.__code__ = _relay.__code__
    try:
        yield
    finally:
        function.__code__, function.__kwdefaults__ = code, defaults
        if inner is twin:
            del vars(function)["__wrapped__"]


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
