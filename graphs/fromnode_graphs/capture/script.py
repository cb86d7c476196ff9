"""Runs a user's script as Python would, and watches it from its first export on. This module imports no torch.

The script has to be the one that imports torch, since it may first set variables that torch reads, or never need it.
"""

import contextlib
import functools
import importlib.abc
import importlib.machinery
import io
import logging
import runpy
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType, TracebackType
from typing import TYPE_CHECKING, Any

from fromnode_graphs.capture.patches import rebound

if TYPE_CHECKING:
    from fromnode_graphs.capture.recording import ScriptRecording

# Every pipeline gets its first program from one of these.
_DOORS = {"torch.export": ("export", "load"), "torch.export._trace": ("_export",), "executorch.exir": ("load",)}
_OWN_FOLDER = str(Path(__file__).parents[1])


class _AfterImport(importlib.abc.MetaPathFinder):
    def __init__(self, then: Callable[[ModuleType], None]) -> None:
        self._then = then

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in _DOORS else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_tell(module: ModuleType) -> None:
            execute(module)
            self._then(module)

        spec.loader.exec_module = execute_and_tell  # type: ignore[method-assign]
        return spec


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """What ExecuTorch logs while it works for fromnode is not the script's output."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


class ScriptRun:
    def __init__(self, *, with_sources: bool, to_measure: bool = False) -> None:
        self.recording: ScriptRecording | None = None
        self.fault: str | None = None
        """Why nothing could be recorded."""
        self._with_sources, self._to_measure = with_sources, to_measure
        self._doors = contextlib.ExitStack()
        self._watching = contextlib.ExitStack()

    def _guard_doors(self, module: ModuleType) -> None:
        def guarded(function: Any) -> Any:
            @functools.wraps(function)
            def door(*args: Any, **kwargs: Any) -> Any:
                self._start()
                return getattr(module, function.__name__)(*args, **kwargs)

            return door

        functions = filter(None, (getattr(module, name, None) for name in _DOORS[module.__name__]))
        self._doors.enter_context(rebound({function: guarded(function) for function in functions}))

    def _start(self) -> None:
        self._doors.close()
        if self.recording or self.fault:
            return
        try:
            with quietly():
                from fromnode_graphs.capture.recording import ScriptRecording

                kind = ScriptRecording
                if self._to_measure:
                    from fromnode_graphs.capture.measuring import MeasuringRecording

                    kind = MeasuringRecording
                recording = kind(with_sources=self._with_sources)
                self._watching.enter_context(recording.recording())
            self.recording = recording
        except Exception as error:  # noqa: BLE001 - the script runs on, whatever this environment lacks.
            self.fault = f"fromnode cannot watch this torch and ExecuTorch ({type(error).__name__}: {error})."

    def run(self, words: Sequence[str], *, as_module: bool) -> int:
        """Returns the exit code, having printed what Python would print."""
        finder = _AfterImport(self._guard_doors)
        sys.meta_path.insert(0, finder)
        self._doors.callback(sys.meta_path.remove, finder)
        for name in [name for name in _DOORS if name in sys.modules]:
            self._guard_doors(sys.modules[name])
        with self._doors, self._watching:
            try:
                _execute(words, as_module)
            except SystemExit as ending:
                # Many programs print an exception themselves, and then exit.
                if ending.code and isinstance(ending.__context__, Exception):
                    self._keep(ending.__context__)
                if not isinstance(ending.code, int | None):
                    print(ending.code, file=sys.stderr)
                return ending.code or 0 if isinstance(ending.code, int | None) else 1
            except BaseException as error:  # noqa: BLE001 - printed, as the interpreter would.
                if isinstance(error, Exception):
                    self._keep(error)
                _hide_own_frames(error)
                sys.excepthook(type(error), error, error.__traceback__)
                return 130 if isinstance(error, KeyboardInterrupt) else 1
        return 0

    def _keep(self, error: Exception) -> None:
        if self.recording:
            self.recording.keep_failure(error)


def _execute(words: Sequence[str], as_module: bool) -> None:
    sys.argv = list(words)
    path = Path(words[0])
    if not sys.flags.safe_path:
        sys.path[0] = str(Path.cwd() if as_module else path.resolve().parent)
    if as_module:
        runpy.run_module(words[0], run_name="__main__", alter_sys=True)
    elif path.is_dir():
        runpy.run_path(words[0], run_name="__main__")
    else:
        # runpy would put the absolute path into `sys.argv`, or the relative one into every stack trace.
        file = str(Path.cwd() / path)
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(__file__=file, __cached__=None, __builtins__=sys.modules["builtins"], __annotations__={})
        main.__loader__ = importlib.machinery.SourceFileLoader("__main__", file)
        with io.open_code(file) as source:
            code = compile(source.read(), file, "exec", dont_inherit=True)
        exec(code, vars(main))


def _hide_own_frames(error: BaseException) -> None:
    pending, seen = [error], set()
    while pending:
        if id(error := pending.pop()) in seen:
            continue
        seen.add(id(error))
        pending += filter(None, (error.__cause__, error.__context__))
        entries, entry, kept = [], error.__traceback__, None
        while entry:
            entries.append(entry)
            entry = entry.tb_next
        for it in reversed(entries):
            if not it.tb_frame.f_code.co_filename.startswith(_OWN_FOLDER):
                kept = TracebackType(kept, it.tb_frame, it.tb_lasti, it.tb_lineno)
        error.__traceback__ = kept
