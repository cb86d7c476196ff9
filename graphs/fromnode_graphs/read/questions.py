"""The refusal of a table or a dump that can be read in several ways."""

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.schema import Question


class AmbiguousError(BadInputError):
    def __init__(self, sentence: str, question: Question) -> None:
        # Both are arguments, so that the error can be pickled.
        super().__init__(sentence, question)
        self.question = question

    def __str__(self) -> str:
        return str(self.args[0])
