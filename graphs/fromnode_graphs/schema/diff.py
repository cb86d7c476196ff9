"""Two builds of one model, compared. A pair of figures is the old and then the new; a single one is new minus old."""

from typing import Literal

from pydantic import Field

from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.document import Document, NodeRef
from fromnode_graphs.schema.graph import SourceLine
from fromnode_graphs.schema.trials import Outcome

Counts = tuple[int | None, int | None]


class TimeDifference(Document):
    ms: tuple[float, float]
    spread_ms: float = Field(description="How far the difference may be from the true one.")
    is_noise: bool
    source: str = Field(description="Where the times are from, as words that follow them.")


class Totals(Document):
    """A figure that a build does not hold is null."""

    pte_bytes: Counts = Field(description="With the .ptd files.")
    arena_bytes: Counts
    partitions: Counts
    outside_ops: Counts = Field(description="The ops that no backend took.")
    ms: tuple[float, float] | None = None


class MethodDiff(Totals):
    """Its `pte_bytes` are those of its whole program."""

    name: str
    program: str | None = None
    only_in: Literal["old", "new"] | None = None
    verdict: tuple[Outcome | None, Outcome | None]
    sqnr_db: tuple[float | None, float | None] | None = Field(
        default=None, description="Of its worst output, if measured. 999 stands for equal, and -999 for NaN or Inf."
    )
    time: TimeDifference | None = None
    stages: tuple[str, str] | None = Field(default=None, description="Those whose nodes were matched.")


class Change(Document):
    kind: Literal["added", "removed", "replaced", "changed", "lowered", "affected", "rest"] = Field(
        description="`lowered` has the same source and another result. `affected` is the same itself, and has only "
        "another share of the peak or of the time. `rest` is what no op stands for."
    )
    text: str
    module: str = Field(description="With a * for the number of a layer, where several changed alike.")
    modules: list[str]
    lines: list[SourceLine] = Field(description="In the new build, or in the old if it was removed.")
    pte_bytes: int = Field(description="Of its weights.")
    peak_bytes: int
    outside_ops: int
    ms: float | None = None
    reason: str | None = Field(default=None, description="Why the backend refuses the ops that left it or joined it.")
    parts_at: str | None = Field(default=None, description="The pass at which the two builds first treat it apart.")
    method: str | None = None
    program: str | None = None
    nodes: list[NodeRef] = Field(description="In both builds.")


class Gained(Document):
    """Names that only one of the builds has."""

    added: list[str]
    removed: list[str]


class Diff(Document):
    summary: str
    verdict: tuple[Outcome, Outcome]
    totals: Totals = Field(description="Of all programs and methods together.")
    methods: list[MethodDiff]
    kernels: Gained
    libraries: Gained
    versions: dict[str, tuple[str | None, str | None]]
    changes: list[Change] = Field(description="The largest first. They add up to the difference of the totals.")
    new_findings: list[Finding]
    gone_findings: list[Finding]
    notes: list[str]
    can_estimate: bool | None = Field(default=None, description="Set if lowering a .pt2 of the pair would add figures.")
