"""Failures of the server itself, as opposed to those of a file."""

import contextlib
from collections.abc import Iterator

from fromnode_graphs.errors import FromnodeError


class StorageError(FromnodeError):
    """The store cannot take or give data, such as on a full disk."""


class DamagedError(FromnodeError):
    """A stored document does not read back."""


class BusyError(FromnodeError):
    """The queue is full."""


@contextlib.contextmanager
def needs_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise FromnodeError(f"This needs the package {error.name}; install fromnode with its [{name}] extra.") from None
