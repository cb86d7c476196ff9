"""Figures on the nodes of a stage: measured accuracy, or a table of the user's."""

from typing import Literal

from pydantic import Field

from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import FORMAT
from fromnode_graphs.schema.trials import Harm, OutputDistance

DecimalMark = Literal[".", ","]


class Row(Document):
    node: str
    values: list[float | None]
    against: str | None = Field(default=None, description="The node of the parent stage that it was compared with.")
    non_finite: str | None = Field(default=None, description="Set where NaN or Inf first appears.")
    drop: bool | None = None


class Fingerprinted(Document):
    name: str
    fingerprint: str = Field(description="Of the tensors' names, types, shapes and values, however they were saved.")


class Choice(Document):
    """One value that a parameter of reading a table can take."""

    value: str
    rows: int | None = Field(default=None, description="How many rows then name a node.")
    nodes: int | None = Field(default=None, description="How many nodes they name.")
    reads_as: float | None = Field(default=None, description="For a decimal mark: what the doubtful cell then is.")


class Question(Document):
    """What a table or a dump leaves open. Send it again with `parameter` set to one of the choices."""

    parameter: Literal["key", "stage", "decimal", "method"]
    choices: list[Choice]


class LeftOut(Document):
    what: Literal["cells", "rows", "columns", "entries"]
    count: int
    reason: str
    examples: list[str] = Field(description="The first few.")


class ReadRow(Document):
    row: int = Field(description="Counted from 1, as a spreadsheet does.")
    key: str
    nodes: list[str]
    cells: list[str] = Field(description="As written, one for each of `columns`.")
    values: list[float | None]


class Reading(Document):
    """What was understood of a user's table."""

    key: str = Field(description="The column that names the nodes.")
    keyed_by: Literal["name", "handle"]
    keys: list[Choice] = Field(description="Each column that could be the key.")
    stages: list[Choice] = Field(description="Each stage whose nodes the key names.")
    decimal: DecimalMark
    decimals: list[Choice] = Field(description="Both marks, if a cell can be read in two ways.")
    doubtful: str | None = Field(default=None, description="The first such cell.")
    delimiter: str | None = Field(default=None, description="Absent for JSON.")
    heading_row: int = Field(description="Counted from 1; 0 if there is none.")
    first_rows: list[ReadRow]
    matched_rows: int
    unmatched_rows: int = Field(description="`unmatched` lists the first 1,000 of them.")
    left_out: list[LeftOut]


class Numbers(Document):
    """Figures for the nodes of one stage: measured accuracy, or a table of the user's."""

    format: int = FORMAT
    kind: Literal["accuracy", "table"]
    title: str
    stage: str
    columns: list[str]
    rows: list[Row]
    notes: list[str]
    unmatched: list[str] = []
    files: list[Fingerprinted] | None = Field(
        default=None, description="The files that were measured, each with the fingerprint of its weights."
    )
    inputs: Fingerprinted | None = Field(default=None, description="Where the inputs came from, and their fingerprint.")
    measured: float | None = Field(default=None, description="Unix time at which the measurement ended.")
    outputs: list[OutputDistance] | None = Field(default=None, description="Of the two files that were measured.")
    harms: list[Harm] | None = Field(default=None, description="Of a quantized file's modules, the worst first.")
    float_stage: str | None = Field(default=None, description="The stage of the nodes that `harms` names.")
    reading: Reading | None = Field(default=None, description="For a table: what was understood of it.")

    def __eq__(self, other: object) -> bool:
        """Measuring the same files on the same inputs gives an equal report, whenever it is done."""
        return isinstance(other, Numbers) and vars(self) | {"measured": other.measured} == vars(other)
