"""What is answered about a model: reports, explanations, links and lineage."""

from typing import Literal

from pydantic import Field

from fromnode_graphs.schema.document import Document, NodeRef
from fromnode_graphs.schema.graph import Evidence, Link, SourceLine, StackCost
from fromnode_graphs.schema.trials import Harm, Measured, Outcome, TrialRun, TriedRemedy


class Finding(Document):
    """One thing that a user would act on."""

    kind: str
    text: str
    advice: str | None = Field(default=None, description="What to try.")
    lines: list[SourceLine] = Field(description="One where the answer is certain, and else every candidate.")
    nodes: list[NodeRef]
    method: str | None = None
    program: str | None = Field(default=None, description="The .pte that it is about, if the model has several.")


class Explanation(Document):
    findings: list[Finding]


class MethodFigures(Document):
    """A figure that the files do not hold is left out."""

    name: str
    program: str | None = Field(default=None, description="Its .pte, if the model has several.")
    partitions: int | None = None
    delegated_ops: int | None = None
    instructions: int | None = None
    arena_bytes: int | None = Field(default=None, description="Its planned memory on the CPU, with delegates' scratch.")
    device_arena_bytes: int | None = Field(default=None, description="Its planned memory on a GPU.")
    memory_bytes: int | None = Field(default=None, description="The most that its trial run took, with the weights.")
    kernels: list[str] | None = None
    measured: Measured | None = None
    trial: TrialRun | None = None


class Verdict(Document):
    status: Outcome
    text: str


class Library(Document):
    """Something that an app must link. A name is left out where no such package is published."""

    name: str
    kind: Literal["kernels", "backend"]
    option: str | None = Field(default=None, description="The CMake option that builds it.")
    cmake: str | None = Field(default=None, description="Its CMake target.")
    gradle: str | None = None
    swiftpm: str | None = None
    since: str | None = Field(default=None, description="The first release of ExecuTorch that has all of `kernels`.")
    kernels: list[str] = Field(description="Those that are called.")
    lines: list[SourceLine] = Field(description="Those that call them, unless it is the portable library.")


class SizeRow(Document):
    name: str
    bytes: int
    nodes: list[NodeRef]
    line: SourceLine | None = None
    held_in: Literal[".pte", ".ptd"] | None = Field(default=None, description="Of a weight, if there is a .ptd.")


class Sizes(Document):
    """Each table adds up to `total`, which is the .pte with its .ptd files."""

    total: int
    by_weight: list[SizeRow]
    by_module: list[SizeRow]
    by_line: list[SizeRow]
    by_dtype: list[SizeRow]
    by_delegate: list[SizeRow]


class ProgramFigures(Document):
    name: str
    pte_bytes: int
    sizes: Sizes


class Trial(TriedRemedy):
    lines: list[SourceLine]
    program: str | None = Field(default=None, description="Its .pte, if the model has several.")


class Tuned(Document):
    """What the trials of one .pte came to."""

    program: str | None = None
    host: str = Field(description="The machine whose times the trials give.")
    result: Trial | None = Field(default=None, description="All that was kept, against the script's own program.")
    harms: list[Harm] | None = Field(default=None, description="The most harmful first.")
    float_stage: str | None = None
    in_float: list[str] | None = Field(default=None, description="The modules that were kept in float.")
    notes: list[str]


class Report(Document):
    """Of several .pte files, `pte_bytes` and `sizes` are those of the one that was made last."""

    verdict: Verdict
    methods: list[MethodFigures]
    pte_bytes: int | None = None
    programs: list[ProgramFigures] | None = Field(default=None, description="Each .pte, if the model has several.")
    findings: list[Finding] = Field(description="What to fix first comes first.")
    trials: list[Trial] | None = Field(default=None, description="Of `fromnode tune`, in the order of trying.")
    tuned: list[Tuned] | None = None
    libraries: list[Library] | None = Field(default=None, description="What an app must link.")
    sizes: Sizes | None = None
    stacks: list[StackCost] | None = Field(default=None, description="Of all methods together.")
    estimates: list[MethodFigures] | None = Field(default=None, description="For a bare .pt2, if lowered for XNNPACK.")
    missing: list[str] | None = Field(default=None, description="The stages that would add to it, once they are made.")


class Lineage(Document):
    ancestors: list[NodeRef]
    descendants: list[NodeRef]
    upstream: list[str]
    downstream: list[str]


class TracedLink(Link):
    via: list[NodeRef] | None = Field(
        default=None, description="The nodes in between, for stages that are not adjacent."
    )
    path_evidence: list[Evidence] | None = Field(default=None, description="The evidence of each hop, `node` first.")


class Links(Document):
    links: list[TracedLink]
