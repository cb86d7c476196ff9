"""A model as a whole: its record, its jobs, its source, and the file that holds it all."""

from typing import Literal

from pydantic import Field

from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import FORMAT, Content, Graph
from fromnode_graphs.schema.numbers import Numbers
from fromnode_graphs.schema.profile import Profile

Status = Literal["pending", "running", "ready", "failed"]
Access = Literal["open", "member", "reader"]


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
