"""The failures that a user can cause. Each carries one sentence: the cause, and what to do."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fromnode_graphs.schema.numbers import Question


class FromnodeError(Exception):
    """Base class. `str(error)` is fit to show to the user."""

    def __reduce__(self) -> tuple[object, ...]:
        # It crosses from a reader's process. By default `__init__` would be called again, with the sentence alone.
        return _restored, (type(self), self.args), vars(self)


def _restored(kind: type[FromnodeError], args: tuple[object, ...]) -> FromnodeError:
    return kind.__new__(kind, *args)


class BadInputError(FromnodeError):
    """The file or request is not what it should be."""


class TooLargeError(BadInputError):
    """The input is past one of the stated limits."""


class AmbiguousError(BadInputError):
    """A table or a dump can be read in several ways."""

    def __init__(self, sentence: str, question: "Question") -> None:
        super().__init__(sentence)
        self.question = question


class NotFoundError(FromnodeError):
    """No such model, stage or node."""


class NotReadyError(FromnodeError):
    """The stage exists, but has no graph yet."""


class LoweringError(FromnodeError):
    """A stage could not be made from the program."""


def quoted(text: str, longest: int = 80) -> str:
    """Text from a file, made short and printable for use inside a sentence."""
    return repr(text if len(text) <= longest else text[: longest - 1] + "…")
