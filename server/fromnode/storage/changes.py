"""Wakes whoever waits for a model's jobs, when this process has changed one.

What another process does is seen only in the store, so a waiter also looks there every `LOOK_SECONDS`.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator

LOOK_SECONDS = 0.2


class Changes:
    def __init__(self) -> None:
        self._listeners: list[tuple[str, Callable[[], object]]] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def waking(self, model_id: str, wake: Callable[[], object]) -> Iterator[None]:
        """`wake` is called on the thread that made the change, and must not block."""
        with self._lock:
            self._listeners.append((model_id, wake))
        try:
            yield
        finally:
            with self._lock:
                self._listeners.remove((model_id, wake))

    def announce(self, model_id: str) -> None:
        with self._lock:
            for listened, wake in self._listeners:
                if listened == model_id:
                    wake()
