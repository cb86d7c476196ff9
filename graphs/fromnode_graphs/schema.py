"""The documents that describe a model: what is stored, and what the page reads."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from fromnode_graphs.targets import DELEGATE

FORMAT = 1

Op = Literal["placeholder", "call_function", "call_method", "call_module", "get_attr", "output"]
Role = Literal["input", "parameter", "buffer", "constant", "body"]
Evidence = Literal["from_node", "signature", "observed", "handle", "root", "serves", "unpacks", "stack", "emitted"]
Status = Literal["pending", "running", "ready", "failed"]
Access = Literal["open", "member", "reader"]
Content = Literal["steps", "partitions", "plan", "code", "matches", "instructions", "failure"]
DecimalMark = Literal[".", ","]
Time = Annotated[float, Field(ge=0, lt=1e40)]


def _require_all_but_optional(schema: dict[str, Any], model: type[BaseModel]) -> None:
    # Documents are written without their None fields, so every other field is always there.
    schema["required"] = [name for name, field in model.model_fields.items() if field.default is not None]


class Document(BaseModel):
    def to_json(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()

    model_config = ConfigDict(json_schema_extra=_require_all_but_optional, defer_build=True)


class Value(Document):
    """One result of a node. Sizes are text, since they can be symbolic or exceed a JavaScript number."""

    dtype: str
    shape: list[str] | None = Field(default=None, description="Absent for a scalar that is not a tensor.")
    device: str | None = None
    expression: str | None = Field(default=None, description="What a symbolic scalar equals.")
    dim_order: list[int] | None = Field(default=None, description="Set in a .pte, unless it is the plain order.")
    bounded: bool | None = Field(default=None, description="Set in a .pte where `shape` is only an upper bound.")


class Frame(Document):
    file: str
    line: int
    function: str
    code: str
    internal: bool = Field(description="True for torch's own frames and for generated code.")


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


class MemoryPlan(Document):
    arenas: list[int] = Field(description="ExecuTorch's non_const_buffer_sizes, in bytes.")
    tensors: list[PlannedTensor]


class Stored(Document):
    """Bytes of a .pte that one node stands for."""

    key: str = Field(
        description="Nodes with one key, in any method, share their bytes. `external:` ones are in a .ptd."
    )
    kind: Literal["weight", "blob"]
    size: int
    node: str
    backend: str | None = None


class OutputDistance(Document):
    output: int
    sqnr_db: float | None = Field(default=None, description="Absent if the two are equal.")
    largest_error: float | None = None
    cosine: float | None = None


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


class Measured(Document):
    """A method's outputs on the runtime of the machine that exported it."""

    inputs: str
    against: str = Field(description="What the outputs were compared with.")
    outputs: list[OutputDistance]
    parting: Parting | None = None
    error: str | None = Field(default=None, description="Why there are no outputs.")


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
    mixed_dim_orders: list[str] | None = Field(default=None, description="The kernel calls whose inputs differ so.")
    measured: Measured | None = None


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


class FixedSize(Document):
    """A dynamic size that tracing found can have only one value."""

    name: str
    value: int
    origins: list[str] = Field(description="The nodes of the parent stage that were being lowered.")
    frames: list[Frame] = Field(description="The user's stack, if it was fixed during export.")


class NamedSize(Document):
    """A dynamic size, as the user declared it."""

    symbol: str = Field(description="What shapes call it.")
    name: str
    most: int | None = None


class Graph(Document):
    """A stage as stored. Nodes are in program order, with each subgraph just before its `get_attr` node."""

    format: int = FORMAT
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
    fixed_sizes: list[FixedSize] | None = None
    named_sizes: list[NamedSize] | None = None
    outside_core: list[str] | None = Field(
        default=None, description="Its ops outside core ATen, once it is decomposed."
    )
    noted: list[Noted] | None = Field(default=None, description="Of an ETRecord: what was emitted from this graph.")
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
    reading: Reading | None = Field(default=None, description="For a table: what was understood of it.")

    def __eq__(self, other: object) -> bool:
        """Measuring the same files on the same inputs gives an equal report, whenever it is done."""
        return isinstance(other, Numbers) and vars(self) | {"measured": other.measured} == vars(other)


class JobState(Document):
    status: Status
    error: str | None = None
    cancelled: bool | None = Field(default=None, description="Set if someone stopped it, which is no verdict.")
    step: str | None = None
    started: float | None = Field(default=None, description="Unix time at which the work began.")
    waiting: str | None = Field(default=None, description="While it is pending: what it waits for, as a sentence.")


class Option(Document):
    """One setting of a recipe."""

    name: str
    about: str
    default: bool | str
    value: bool | str
    choices: list[str] | None = Field(default=None, description="Absent for one that is true or false.")


class StageState(JobState):
    id: str
    title: str
    parent: str | None = None
    holds: list[Content] | None = Field(default=None, description="What the stage has, or will have once it is made.")
    method: str | None = Field(default=None, description="Absent where it is not known, or several methods share it.")
    program: str | None = Field(default=None, description="The .pte that it leads to, if the model has several.")
    recipe: str | None = Field(default=None, description="If a worker makes it: its id with the default options.")
    options: list[Option] | None = None


class Measurement(JobState):
    """The latest job that measures a model's accuracy."""

    numbers: str | None = Field(default=None, description="The id of its report, once it is ready.")


class SourceFile(Document):
    digest: str = Field(description="The SHA-256 of its text.")
    lines: dict[int, str] = Field(description="The statements that made ops or failed, without comments.")


class Sources(Document):
    """The files that a recording's stack traces name."""

    format: int = FORMAT
    files: dict[str, str] = Field(description="Whole texts. A link's reader gets none.")
    recorded: dict[str, SourceFile] | None = None
    changed: list[str] | None = Field(default=None, description="Those that are no longer as recorded on this machine.")


class SourceLine(Document):
    file: str
    line: int
    code: str


class Timed(Document):
    ms: Time = Field(description="In the median run, so that rows add up. The other three are over all runs.")
    median_ms: Time
    min_ms: Time
    max_ms: Time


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


class MethodTime(Timed):
    name: str
    program: str | None = Field(default=None, description="Its .pte, if the model has several.")
    stage: str
    runs: int
    instructions: list[TimedInstruction]
    timeline: list[tuple[int, int, FiniteFloat, Time]] = Field(
        description="The median run: an index into `instructions`, one into its `inside` or -1, start and length in ms."
    )


class Profile(Document):
    """An ETDump, placed on a model. `lines` and `unplaced_ms` add up to `total_ms`."""

    format: int = FORMAT
    title: str
    host: str | None = Field(default=None, description="Set if it was measured where it was exported, not on a device.")
    ticks: str = Field(description="What the dump's clock was taken to count.")
    total_ms: Time = Field(description="The median run of each method, together.")
    unplaced_ms: Time
    load_ms: Time | None = None
    lines: list[TimedLine]
    unplaced: list[TimedGroup] = Field(description="`unplaced_ms` by cause.")
    modules: list[TimedGroup] = Field(description="By innermost module, so that nothing is counted twice.")
    ops: list[TimedGroup]
    methods: list[MethodTime]
    notes: list[str]


class Profiles(Profile):
    """The first of the profiles that were asked for."""

    beside: list[Profile] | None = Field(default=None, description="The others.")


class Bundle(Document):
    """The stages that one file holds, each after its parent."""

    format: int = FORMAT
    titles: dict[str, str]
    graphs: list[Graph]
    numbers: list[Numbers] = []
    sources: Sources | None = None
    profiles: list[Profile] | None = None


class Offer(Document):
    id: str
    title: str
    holds: list[Content] = []
    options: list[Option] | None = None


class ModelRef(Document):
    id: str
    name: str


class Model(ModelRef):
    format: int = FORMAT
    created: float
    access: Access | None = Field(default=None, description="What the caller is to this server.")
    shared: bool | None = Field(default=None, description="Set if a link with a key reads it.")
    stages: list[StageState]
    available: list[Offer] = Field(default=[], description="The stages that can still be asked for.")
    numbers: list[str] = Field(default=[], description="The ids of its accuracy reports and tables.")
    profiles: list[str] | None = Field(default=None, description="The ids of its profiles.")
    own_profiles: list[str] | None = Field(default=None, description="Those of `profiles` that its recording holds.")
    measurement: Measurement | None = None
    files: list[str] | None = Field(default=None, description="For a pair, the ids of the two models that it joins.")
    siblings: list[ModelRef] = Field(default=[], description="The models of the same archive, if it held several.")
    further: list[str] | None = Field(default=None, description="The stages that its files call for, beyond edge.")
    has_sources: bool | None = Field(default=None, description="Set if more of its source is stored than frames hold.")
    paths: dict[str, str] | None = Field(
        default=None, description="For each source file, the name that the page and links give it. Not in a listing."
    )
    revision: str | None = Field(default=None, description="Changes whenever another field does. Not in a listing.")


class Models(Document):
    models: list[Model]
    access: Access | None = None


class NodeRef(Document):
    stage: str
    node: str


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
    arena_bytes: int | None = None
    kernels: list[str] | None = None
    measured: Measured | None = None


class SizeRow(Document):
    name: str
    bytes: int
    nodes: list[NodeRef]
    line: SourceLine | None = None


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


class Report(Document):
    """Of several .pte files, `pte_bytes` and `sizes` are those of the one that was made last."""

    methods: list[MethodFigures]
    pte_bytes: int | None = None
    programs: list[ProgramFigures] | None = Field(default=None, description="Each .pte, if the model has several.")
    findings: list[Finding] = Field(description="What to fix first comes first.")
    sizes: Sizes | None = None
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
