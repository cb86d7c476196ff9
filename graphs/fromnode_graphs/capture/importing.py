"""Changes to modules that the user's code has yet to import. Importing one early would change what that code does."""

import contextlib
import importlib.abc
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

from fromnode_graphs.capture.patches import Patch


class _Telling:
    """Stands in for a module's loader until the module is run."""

    def __init__(self, spec: Any, then: Callable[[str], None]) -> None:
        self._spec, self._loader, self._then = spec, spec.loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._then(self._spec.name)


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self, patches: Mapping[str, Callable[[], Patch]], undo: contextlib.ExitStack) -> None:
        self.awaited, self._undo = dict(patches), undo

    def apply(self, name: str) -> None:
        if patch := self.awaited.pop(name, None):
            self._undo.enter_context(patch())

    def leave(self) -> None:
        self.awaited.clear()
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        if name not in self.awaited:
            return None
        # An editable installation has a finder of its own.
        later = (it.find_spec(name, path, target) for it in sys.meta_path[sys.meta_path.index(self) + 1 :])
        spec: Any = next(filter(None, later), None)
        if spec and spec.loader:
            spec.loader = _Telling(spec, self.apply)
        return spec


@contextlib.contextmanager
def once_imported(patches: Mapping[str, Callable[[], Patch]]) -> Iterator[None]:
    """Applies each patch as soon as the module of that name is there, until the block ends."""
    with contextlib.ExitStack() as undo:
        finder = _Finder(patches, undo)
        sys.meta_path.insert(0, finder)
        undo.callback(finder.leave)
        for name in [name for name in patches if name in sys.modules]:
            finder.apply(name)
        yield
