"""Runs a user's script as Python would, and watches it from its first export on. This module imports no torch.

The script has to be the one that imports torch, since it may first set variables that torch reads, or never need it.
"""

import contextlib
import functools
import importlib.machinery
import io
import logging
import os
import runpy
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType, TracebackType
from typing import TYPE_CHECKING, Any

from fromnode_graphs.capture.importing import once_imported
from fromnode_graphs.capture.patches import Patch, rebound, replaced
from fromnode_graphs.sources.code import Code

if TYPE_CHECKING:
    from fromnode_graphs.capture.recording import ScriptRecording

# Every pipeline gets its first program from one of these.
_DOORS = {"torch.export": ("export", "load"), "torch.export._trace": ("_export",), "executorch.exir": ("load",)}
_OTHER_TARGETS = {
    "torch.onnx": ("ONNX", ("export",)),
    "torch._inductor": ("AOTInductor", ("aoti_compile_and_package", "aot_compile")),
}
_OWN_FOLDER = str(Path(__file__).parents[1])
# Importing torch starts a few programs too, which take far less than any export.
_BUSY_CHILD_SECONDS = 0.1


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


def _calling_first(module_name: str, names: Sequence[str], first: Callable[[], None], *, once: bool) -> Patch:
    """`once` says that `first` takes these patches away, and may put others in their place."""
    module = sys.modules[module_name]

    def guarded(function: Any) -> Any:
        @functools.wraps(function)
        def door(*args: Any, **kwargs: Any) -> Any:
            first()
            return (getattr(module, function.__name__) if once else function)(*args, **kwargs)

        return door

    functions = filter(None, (vars(module).get(name) for name in names))
    return rebound({function: guarded(function) for function in functions})


class ScriptRun:
    def __init__(
        self,
        code: Code,
        *,
        to_try: bool = False,
        to_measure: bool = False,
        to_tune: bool = False,
        on_program: Callable[[], None] = lambda: None,
        on_hard_exit: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_program` is called before the script gets a .pte to write, and `on_hard_exit` if it calls os._exit."""
        self.recording: ScriptRecording | None = None
        self.fault: str | None = None
        """Why nothing could be recorded."""
        self.other_target: str | None = None
        """What the script compiled for, other than ExecuTorch."""
        self._code, self._to_try, self._to_measure, self._folder = code, to_try, to_measure, Path.cwd()
        self._to_tune = to_tune
        self._on_program, self._on_hard_exit = on_program, on_hard_exit
        self._starting = threading.RLock()
        self._doors = contextlib.ExitStack()
        self._watching = contextlib.ExitStack()
        self._children_before = os.times().children_user

    @property
    def ran_other_processes(self) -> bool:
        import psutil

        busy = os.times().children_user - self._children_before
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                busy += child.cpu_times().user + child.cpu_times().children_user
        return busy > _BUSY_CHILD_SECONDS

    def _start(self) -> None:
        with self._starting:
            self._doors.close()
            if self.recording or self.fault:
                return
            try:
                from fromnode_graphs.capture.project import Project
                from fromnode_graphs.capture.recording import ScriptRecording

                kind = ScriptRecording
                if self._to_tune:
                    from fromnode_graphs.capture.tuning.calls import TuningRecording

                    kind = TuningRecording
                elif self._to_measure:
                    from fromnode_graphs.capture.measuring import MeasuringRecording

                    kind = MeasuringRecording
                elif self._to_try:
                    from fromnode_graphs.capture.trials.recording import TryingRecording

                    kind = TryingRecording
                recording = kind(self._code, Project(self._folder), self._on_program)
                self._watching.enter_context(recording.recording())
                self.recording = recording
            except Exception as error:  # noqa: BLE001 - the script runs on, whatever this environment lacks.
                self.fault = f"fromnode cannot watch this torch and ExecuTorch ({type(error).__name__}: {error})."

    def _hard_exit(self, real_exit: Callable[[int], Any], own_process: int, status: int) -> None:
        try:
            if os.getpid() == own_process:
                self._watching.close()
                self._on_hard_exit()
        finally:
            real_exit(status)

    @contextlib.contextmanager
    def _listening(self) -> Iterator[None]:
        def aiming_at(target: str) -> Callable[[], None]:
            return lambda: setattr(self, "other_target", target)

        doors = {
            name: functools.partial(_calling_first, name, functions, self._start, once=True)
            for name, functions in _DOORS.items()
        }
        targets = {
            name: functools.partial(_calling_first, name, functions, aiming_at(target), once=False)
            for name, (target, functions) in _OTHER_TARGETS.items()
        }
        leave = functools.partial(self._hard_exit, os._exit, os.getpid())
        with once_imported(targets), replaced(os, "_exit", leave), self._doors, self._watching:
            self._doors.enter_context(once_imported(doors))
            yield

    def run(self, words: Sequence[str], *, as_module: bool) -> int:
        """Returns the exit code, having printed what Python would print."""
        with self._listening():
            code = self._exit_code(words, as_module)
            if any(not it.daemon for it in threading.enumerate() if it is not threading.current_thread()):
                # As the interpreter does before it ends. Joining them would wait for ever on an idle pool.
                threading._shutdown()  # type: ignore[attr-defined]
        return code

    def _exit_code(self, words: Sequence[str], as_module: bool) -> int:
        try:
            _execute(words, as_module)
        except SystemExit as ending:
            # Many programs print an exception themselves, and then exit.
            if ending.code and isinstance(ending.__context__, Exception):
                self._keep(ending.__context__)
            if isinstance(ending.code, int | None):
                return ending.code or 0
            with contextlib.suppress(OSError, ValueError):
                print(ending.code, file=sys.stderr or sys.__stderr__)
            return 1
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
    sys.argv = ["-m" if as_module else words[0], *words[1:]]
    path = Path(words[0])
    if not as_module and path.is_dir():
        sys.path[: 0 if sys.flags.safe_path else 1] = [str(Path.cwd() / path)]
    elif not sys.flags.safe_path:
        sys.path[0] = str(Path.cwd() if as_module else path.resolve().parent)
    # runpy's public functions put the earlier one back, and pickle then finds no class of the script's at exit.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=sys.modules["builtins"], __annotations__={})
    if as_module or path.is_dir():
        runpy._run_module_as_main(words[0] if as_module else "__main__", as_module)  # type: ignore[attr-defined]
    else:
        file = str(Path.cwd() / path)
        vars(main).update(__file__=file, __cached__=None)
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
