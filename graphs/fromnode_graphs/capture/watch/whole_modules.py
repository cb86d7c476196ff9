"""A program that one backend takes whole: `to_backend(...).buffer()` writes a .pte without any manager."""

import functools
from collections.abc import Callable
from typing import Any

from fromnode_graphs.capture.debug_handles import keep_handles
from fromnode_graphs.capture.patches import Patch, replaced


class _Emitted:
    """As much of an ExecutorchProgramManager as the watcher asks for."""

    methods = ("forward",)

    def __init__(self, program: Any, emitted: Any, buffer: bytes) -> None:
        from executorch.exir._serialize._cord import Cord

        self._program, self.debug_handle_map, self.buffer = program, emitted.debug_handle_map, buffer
        self._pte_data = Cord(buffer)
        self._tensor_data: dict[str, Any] = {}

    def exported_program(self, _method: str) -> Any:
        return self._program


def noting_buffers(is_watched: Callable[[], bool], as_pass: Callable[[Any, str], Any]) -> Patch:
    from executorch.exir import lowered_backend_module as module

    original = module.LoweredBackendModule.buffer

    def emit(_program: Any, *args: Any, **kwargs: Any) -> _Emitted:
        seen: list[Any] = []
        emit_program = module.emit_program

        def noting(program: Any, *args: Any, **kwargs: Any) -> Any:
            keep_handles(program)
            seen[:] = program, emit_program(program, *args, **kwargs)
            return seen[1]

        with replaced(module, "emit_program", noting):
            content = original(*args, **kwargs)
        return _Emitted(seen[0], seen[1], content)

    emit.__module__ = original.__module__

    @functools.wraps(original)
    def buffer(lowered: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_watched():
            return original(lowered, *args, **kwargs)
        return as_pass(emit, "to_executorch")(lowered.original_module, lowered, *args, **kwargs).buffer

    return replaced(module.LoweredBackendModule, "buffer", buffer)
