"""What the exporting machine's runtime made of a program: its trial run, its outputs, and the remedies tried on it."""

import math
from typing import Literal

from pydantic import Field

from fromnode_graphs.schema.document import Document, NodeRef, Span

EXACT_DB = 999.0
Outcome = Literal["runs", "fails", "untried"]


class OutputDistance(Document):
    output: int
    sqnr_db: float | None = Field(default=None, description="Absent if the two are equal, or with `non_finite`.")
    largest_error: float | None = None
    cosine: float | None = None
    non_finite: str | None = Field(default=None, description="NaN or Inf, if it has that where it should not.")

    @property
    def quality(self) -> float:
        return -math.inf if self.non_finite else math.inf if self.sqnr_db is None else self.sqnr_db


class Parting(Document):
    """Where a program's values leave those that it should have."""

    cause: Literal["quantization", "passes", "runtime", "both", "initial_values"]
    stage: str
    nodes: list[str] = Field(
        description="Several, if the values between them were not seen. None, if not found. "
        "For `initial_values`, the buffers."
    )
    inputs_db: float | None = Field(default=None, description="Absent if their inputs are exact.")
    result_db: float | None = None
    not_found: str | None = Field(default=None, description="Why no op is named.")
    non_finite: str | None = Field(default=None, description="NaN or Inf, if that is what begins at these ops.")


class Measured(Document):
    """A method's outputs on the runtime of the machine that exported it."""

    inputs: str
    against: str = Field(description="What the outputs were compared with.")
    outputs: list[OutputDistance]
    parting: Parting | None = None
    error: str | None = Field(default=None, description="Why there are no outputs.")


class Attempt(Document):
    """A method, loaded afresh and run once."""

    inputs: str = Field(description="What it was given, as words that follow `on`.")
    status: Outcome
    made_up: Literal["values", "sizes"] | None = Field(
        default=None, description="What the script did not give. With `sizes`, it did not even declare them."
    )
    why: str | None = Field(default=None, description="What kept it from being tried, or what ended its process.")
    log: str | None = Field(default=None, description="What the runtime said as it failed.")
    instruction: int | None = Field(default=None, description="The one at which its process ended.")
    memory_bytes: int | None = Field(default=None, description="How far the process grew to load and run it.")


class TrialRun(Document):
    """What the runtime of the exporting machine made of a method."""

    runtime: str
    attempts: list[Attempt]


class Harm(Document):
    """How close the outputs stay to the float model's, if only this module is quantized. 999 stands for equal."""

    module: str
    nodes: list[str] = Field(description="Its quantized ops, in the float graph.")
    line: Span | None = None
    bytes: int = Field(description="What its weights take in float.")
    weights_db: float
    activations_db: float


class TriedRemedy(Document):
    """One lowering with a remedy. Each pair of figures is before and after it, and null where it is not known."""

    remedy: str = Field(description="The names of several are joined by a plus.")
    title: str
    kept: bool
    why: str = Field(description="Why it was kept, or was not.")
    ms: tuple[float | None, float | None] = Field(description="Of all methods together, on the exporting machine.")
    pte_bytes: tuple[int, int | None]
    arena_bytes: tuple[int, int | None]
    memory_bytes: tuple[int, int] | None = Field(
        default=None, description="How far a process grew to load and run it. Of several methods, the most."
    )
    partitions: tuple[int, int | None]
    sqnr_db: tuple[float | None, float | None] = Field(description="Against the float model. 999 stands for equal.")
    nodes: list[NodeRef] = Field(description="The ops that it is for.")


class Tuning(Document):
    """What `fromnode tune` made of one .pte."""

    trials: list[TriedRemedy]
    result: TriedRemedy | None = Field(default=None, description="All that was kept, against the script's own program.")
    harms: list[Harm] | None = Field(default=None, description="The most harmful first.")
    float_stage: str | None = Field(default=None, description="That of the harms' nodes.")
    in_float: list[str] | None = Field(default=None, description="The modules that were kept in float.")
    host: str
    notes: list[str]
