"""The times of an ETDump, placed on a model."""

from typing import Annotated

from pydantic import Field, FiniteFloat

from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import FORMAT, SourceLine, StackCost

BETWEEN = "Between instructions"

Time = Annotated[float, Field(ge=0, lt=1e40)]


class Timed(Document):
    ms: Time = Field(description="In the median run, so that rows add up. The other three are over all runs.")
    median_ms: Time | None = None
    min_ms: Time | None = None
    max_ms: Time | None = None


class TimedLine(Timed, SourceLine):
    pass


class TimedGroup(Timed):
    name: str


class TimedOp(Timed):
    op: str
    nodes: list[str] = Field(description="Of its method's stage. Empty where the time is charged to the partition.")
    line: SourceLine | None = Field(default=None, description="Absent unless exactly one line can be meant.")
    unplaced: str | None = Field(default=None, description="Without a line: its row of the profile's `unplaced`.")
    module: str
    group: str = Field(description="Its row of the profile's `ops`.")


class TimedInstruction(TimedOp):
    instruction: int
    delegated: bool
    inside: list[TimedOp] = Field(description="A delegate's own events. Their time is part of the instruction's.")


class Times(Document):
    """Each table has its slowest row first. `lines` and `unplaced` add up to the whole, and so does each other."""

    lines: list[TimedLine]
    unplaced: list[TimedGroup] = Field(description="By cause.")
    modules: list[TimedGroup] = Field(description="By innermost module, so that nothing is counted twice.")
    ops: list[TimedGroup]


class MethodTime(Timed):
    name: str
    program: str | None = Field(default=None, description="Its .pte, if the model has several.")
    stage: str
    runs: int
    times: Times | None = Field(default=None, description="Its own, if the profile has other methods too.")
    instructions: list[TimedInstruction]
    timeline: list[tuple[int, int, FiniteFloat, Time]] = Field(
        description="The median run: an index into `instructions`, one into its `inside` or -1, start and length in ms."
    )


class Profile(Times):
    """An ETDump, placed on a model. Its tables are those of all its methods together."""

    format: int = FORMAT
    title: str
    host: str | None = Field(default=None, description="Set if it was measured where it was exported, not on a device.")
    ticks: str = Field(description="What the dump's clock was taken to count.")
    total_ms: Time = Field(description="The median run of each method, together.")
    unplaced_ms: Time
    load_ms: Time | None = None
    methods: list[MethodTime]
    stacks: list[StackCost] | None = Field(default=None, description="Their `ms` add up to the whole.")
    notes: list[str]


class Profiles(Profile):
    """The first of the profiles that were asked for."""

    beside: list[Profile] | None = Field(default=None, description="The others.")
