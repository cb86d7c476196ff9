"""Failures of the server itself, as opposed to those of a file."""

from fromnode_graphs.errors import FromnodeError


class StorageError(FromnodeError):
    """The store cannot take or give data, such as on a full disk."""


class DamagedError(FromnodeError):
    """A stored document does not read back."""


class BusyError(FromnodeError):
    """The queue is full."""
