"""What every document is, and the ways in which one points at a node or at code."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


def _require_all_but_optional(schema: dict[str, Any], model: type[BaseModel]) -> None:
    # Documents are written without their None fields, so every other field is always there.
    schema["required"] = [name for name, field in model.model_fields.items() if field.default is not None]


class Document(BaseModel):
    def to_json(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()

    model_config = ConfigDict(json_schema_extra=_require_all_but_optional, defer_build=True)


class NodeRef(Document):
    stage: str
    node: str


class Span(Document):
    """A line of source code. Where fromnode saw it run, also the expression, which begins on that line."""

    file: str
    line: int
    code: str = Field(description="The line, without its indentation.")
    column: int | None = Field(default=None, description="In characters, from 0.")
    end_line: int | None = None
    end_column: int | None = Field(default=None, description="The first that is not a part of it.")
    indent: int | None = Field(default=None, description="The column at which `code` begins, if it was seen to run.")

    @property
    def key(self) -> tuple[str, int, int | None, int | None, int | None]:
        return self.file, self.line, self.column, self.end_line, self.end_column
