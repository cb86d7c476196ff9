"""A stage: its nodes, its links, and whatever else it holds."""

from typing import Literal

from pydantic import Field

from fromnode_graphs.schema.document import Document, Span
from fromnode_graphs.schema.trials import Measured, TrialRun, Tuning
from fromnode_graphs.targets import DELEGATE

FORMAT = 1
Op = Literal["placeholder", "call_function", "call_method", "call_module", "get_attr", "output"]
Role = Literal["input", "parameter", "buffer", "constant", "body"]
Evidence = Literal["from_node", "signature", "observed", "handle", "root", "serves", "unpacks", "stack", "emitted"]
Content = Literal["steps", "partitions", "plan", "code", "matches", "instructions", "failure"]


class Value(Document):
    """One result of a node. Sizes are text, since they can be symbolic or exceed a JavaScript number."""

    dtype: str
    shape: list[str] | None = Field(default=None, description="Absent for a scalar that is not a tensor.")
    device: str | None = None
    expression: str | None = Field(default=None, description="What a symbolic scalar equals.")
    dim_order: list[int] | None = Field(default=None, description="Set in a .pte, unless it is the plain order.")
    bounded: bool | None = Field(default=None, description="Set in a .pte where `shape` is only an upper bound.")


class Frame(Span):
    function: str
    internal: bool = Field(description="True for torch's own frames and for generated code.")
    library: bool | None = Field(default=None, description="Set for the code of any other installed package.")


class Module(Document):
    path: str
    type: str
    parent: int | None = Field(default=None, description="Index of the calling module in `modules`.")


class ChainEntry(Document):
    """The fields of torch's NodeSource, and the node that they resolve to, if any stage holds it."""

    name: str
    target: str
    graph_id: int
    pass_name: str
    action: list[str]
    stage: str | None = None
    node: str | None = None


class Source(ChainEntry):
    """A chain entry as stored: once per graph, however many chains run through it."""

    parents: list[int] = Field(description="Indexes into `sources`, always lower than this entry's own.")


class NodeFacts(Document):
    id: str
    name: str
    op: Op
    target: str
    inputs: list[str]
    args: list[tuple[str, str]] = Field(description="Name and text of each argument. `%name` is a node.")
    module: str
    role: Role | None = None
    signature: str | None = Field(default=None, description="A placeholder's or output's place in the signature.")
    bound: list[str] | None = Field(default=None, description="Dataflow into or out of a subgraph, which fx omits.")
    item: int | None = Field(default=None, description="For a `getitem`, which result it takes.")
    debug_handle: int | None = None
    created_by: str | None = None
    rewritten_by: list[str] | None = None
    stack_lost_by: str | None = None
    not_delegated: str | None = Field(default=None, description="Why the op was left outside every partition.")
    instruction: int | None = Field(default=None, description="Its number in its method of the .pte.")


class Node(NodeFacts):
    """A node as stored. Its numbers are indexes into the tables of its graph."""

    values: list[int]
    sources: list[int]
    scope: int | None = None
    stack: int | None = None
    operands: list[int] | None = Field(default=None, description="Of an instruction: its tensors, which may be views.")


class Link(Document):
    node: str
    origin: str
    evidence: Evidence


class Conflict(Document):
    """A node that carries the metadata of one earlier node, but was seen to come from another."""

    node: str
    named: str = Field(description="The node of the parent stage that its chain or metadata names.")
    pass_name: str | None = None


class Delegation(Document):
    """The first three are the figures of ExecuTorch's `get_delegation_info`, which does not look into branches."""

    partitions: int
    delegated: int
    outside: int
    unpacking: int = Field(description="How many of `outside` are `getitem` nodes, which compute nothing.")
    partitions_in_branches: int
    outside_in_branches: int
    noted: bool | None = Field(default=None, description="Set for an ETRecord, where `outside` counts kernel calls.")


class Step(Document):
    """The graph after one pass, as its difference from the step before. It shares the tables of its stage."""

    id: str
    title: str
    parts: list[Node | list[int]] = Field(description="A node, or the start and length of a run kept from before.")
    links: list[Link] = Field(description="For the nodes written out. A kept node is its own origin.")


class Kernel(Document):
    name: str
    nodes: list[str]
    lines: list[list[int]] = Field(description="The start and end of its definition and its call, counted from 0.")


class Match(Document):
    """The node of another export that looks like this one. It is a likeness, never provenance."""

    node: str
    other: str
    changed: list[str]


class PlannedTensor(Document):
    node: str
    arena: int
    offset: int
    size: int
    start: int
    end: int = Field(description="The last step at which it is alive.")
    alive: list[int] | None = Field(
        default=None, description="`start` and `end` count its own graph's steps; these two, the whole program's."
    )
    made_by: str | None = Field(
        default=None, description="Of a delegate call's result, the op in its blob that writes it."
    )
    scratch: bool | None = Field(default=None, description="Set for memory that a delegate uses during its call.")


class MemoryPlan(Document):
    arenas: list[int] = Field(description="ExecuTorch's non_const_buffer_sizes, in bytes.")
    tensors: list[PlannedTensor]
    devices: list[str] | None = Field(default=None, description="Where each arena lies, if not all are the CPU's.")

    def bytes_on(self, *, host: bool) -> int:
        places = self.devices or ["cpu"] * len(self.arenas)
        return sum(size for size, place in zip(self.arenas, places, strict=False) if (place == "cpu") == host)


class Stored(Document):
    """Bytes of a .pte that one node stands for."""

    key: str = Field(
        description="Nodes with one key, in any method, share their bytes. `external:` ones are in a .ptd."
    )
    kind: Literal["weight", "blob"]
    size: int
    node: str
    backend: str | None = None


class Program(Document):
    """What a stage of instructions knows of its method, and of its file if one was written."""

    instructions: int
    kernels: list[str]
    operators: list[str] = Field(description="The kernels in the order in which the runtime counts them.")
    backends: list[str]
    stored: list[Stored]
    file: str | None = Field(default=None, description="The same for all methods of one .pte.")
    digest: str | None = Field(default=None, description="The size and CRC-32 of that whole file, in hex.")
    name: str | None = Field(default=None, description="Of the file that the script was seen to write it to.")
    file_bytes: int | None = None
    description_bytes: int | None = Field(default=None, description="What its instructions and values take.")
    named: dict[str, int] | None = Field(default=None, description="The size of each piece of its named data, by key.")
    external_bytes: int | None = Field(default=None, description="The size of its .ptd files, if they were seen.")
    mixed_dim_orders: list[str] | None = Field(
        default=None, description="The calls whose kernels refuse their dim orders."
    )
    measured: Measured | None = None
    trial: TrialRun | None = None
    tuning: Tuning | None = Field(default=None, description="Only the first method of a file has it.")


class Noted(Document):
    """An instruction, as an ETRecord knows it."""

    instruction: int
    handles: list[int]
    backend: str | None = None


class Failure(Document):
    """The exception that ended a recorded run. Its stage is the last good graph."""

    text: str = Field(description="The exception and its causes, without their tracebacks.")
    during: str | None = Field(default=None, description="The pass that was running.")
    nodes: list[str] = Field(description="The nodes that it is about, where those are known.")
    frames: list[Frame] = Field(description="The user's own frames at the fault, outermost first.")
    inside: str | None = Field(default=None, description="The layer of torch's that fixed a size, if one did.")


class FixedSize(Document):
    """A dynamic size that tracing found can have only one value."""

    name: str
    value: int
    origins: list[str] = Field(description="The nodes of the parent stage that were being lowered.")
    frames: list[Frame] = Field(description="The user's stack, if it was fixed during export.")
    inside: str | None = Field(default=None, description="The layer of torch's that fixed it, if one did.")


class NamedSize(Document):
    """A dynamic size, as the user declared it."""

    symbol: str = Field(description="What shapes call it.")
    name: str
    most: int | None = None


class StoredOrigin(Document):
    stage: str
    node: str
    line: int


class StoredPlace(Document):
    """A node's source lines, as indexes into the `frames` of its graph."""

    own: int | None = None
    lead: int | None = Field(default=None, description="Its own, or else the one that all its origins share.")
    lines: list[int] = Field(description="Every line that it stands for.")
    frames: list[int] = Field(description="Every frame that leads to it, those of its origins included.")
    origins: list[StoredOrigin] = Field(description="One for each of their lines, where those add to its own.")
    or_below: bool | None = Field(default=None, description="As in a `SourceLine`, for any of its lines.")


class Derived(Document):
    """What follows from a stage and those before it. The three lists hold indexes into `places`."""

    places: list[StoredPlace]
    of_nodes: list[int]
    of_steps: list[list[int]] = Field(description="For the nodes that each step writes out.")
    of_kernels: list[int]
    gaps: dict[str, int] = Field(description="For an op that keeps two partitions apart, the number of its gap.")
    untraced: list[str] | None = Field(
        default=None, description="The nodes of the parent of which it is not known whether they were removed."
    )
    after_writes: dict[str, list[str]] | None = Field(
        default=None, description="For a node, the in-place ops that wrote to what it reads, where no input says so."
    )


class Graph(Document):
    """A stage as stored. Nodes are in program order, with each subgraph just before its `get_attr` node."""

    format: int = FORMAT
    derived: Derived | None = Field(default=None, description="Set in every stage that is served.")
    stage: str
    nodes: list[Node]
    values: list[Value]
    modules: list[Module]
    frames: list[Frame]
    stacks: list[list[int]]
    sources: list[Source]
    parent: str | None = Field(default=None, description="The stage that holds the origins of `links`.")
    links: list[Link] = []
    parent_handles: dict[str, int] = Field(default={}, description="Debug handles carried back to the parent.")
    removed_by: dict[str, str] = Field(default={}, description="The pass that removed a node of the parent.")
    notices: list[str] = []
    versions: dict[str, str] = Field(default={}, description="The libraries that made this stage.")
    steps: list[Step] | None = Field(default=None, description="The passes that led here from the parent.")
    code: str | None = Field(default=None, description="The code that was generated from this graph.")
    kernels: list[Kernel] | None = None
    plan: MemoryPlan | None = None
    folded: dict[str, str] | None = Field(default=None, description="Parent nodes that were folded into another.")
    matches: list[Match] | None = Field(default=None, description="Set, in place of links, for a second export.")
    conflicts: list[Conflict] | None = None
    delegation: Delegation | None = None
    user_passes: list[str] | None = Field(
        default=None, description="If the passes were watched: those that are not torch's or ExecuTorch's own."
    )
    method: str | None = None
    program: Program | None = None
    failure: Failure | None = None
    refusal: Failure | None = Field(
        default=None, description="Why it was lowered only with a relaxed check. Its nodes are of the first stage."
    )
    fixed_sizes: list[FixedSize] | None = None
    named_sizes: list[NamedSize] | None = None
    upper_bounds: dict[str, int] | None = Field(default=None, description="Of its inputs' dynamic sizes, by symbol.")
    outside_core: list[str] | None = Field(
        default=None, description="Its ops outside core ATen, once it is decomposed."
    )
    noted: list[Noted] | None = Field(default=None, description="Of an ETRecord: what was emitted from this graph.")
    lost_handles: bool | None = Field(default=None, description="Set if its recording did not keep the debug handles.")
    other_target: str | None = Field(default=None, description="What the script compiled for, if not for ExecuTorch.")

    def holds(self) -> list[Content]:
        """What it has beside its nodes and links."""
        found: dict[Content, bool] = {
            "steps": self.steps is not None,
            "partitions": any(node.target == DELEGATE or node.not_delegated for node in self.nodes),
            "plan": self.plan is not None,
            "code": self.code is not None,
            "matches": self.matches is not None,
            "instructions": self.program is not None,
            "failure": self.failure is not None,
        }
        return [content for content, held in found.items() if held]


class StackCost(Document):
    """What the ops cost that were made under one stack of calls. A figure that the files do not hold is left out."""

    frames: list[str] = Field(description="Each function with its file, the outermost first.")
    ms: float | None = None
    bytes: int | None = Field(default=None, description="Of their weights in the .pte.")
    peak_bytes: int | None = Field(default=None, description="Of their results that are alive at the arena's peak.")
    outside_ops: int | None = Field(default=None, description="How many of them no backend took.")


class SourceLine(Span):
    or_below: bool | None = Field(
        default=None, description="Set where nobody watched, and the op may come from a function that this line calls."
    )
    module: str | None = Field(default=None, description="For a line of an installed library, the module that ran it.")
    caller: Span | None = Field(default=None, description="For such a line, the nearest frame of the user's project.")
