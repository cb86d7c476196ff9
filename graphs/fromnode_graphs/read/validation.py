"""Validation that stops at the first fault. pydantic's own collects them all, at a kilobyte for each."""

import functools
from collections.abc import Hashable
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter
from pydantic_core import SchemaValidator, ValidationError, from_json

from fromnode_graphs.allowance import spend_on_json

Shape = TypeVar("Shape")


def _failing_fast(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_failing_fast(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: _failing_fast(part) for key, part in schema.items()}
    return copy | {"fail_fast": True} if schema.get("type") in ("list", "dict") else copy


@functools.cache
def _validator(shape: Any) -> SchemaValidator:
    adapter = TypeAdapter(shape)
    adapter.rebuild()
    # Otherwise a model is checked by the validator that its class already has.
    return SchemaValidator(_failing_fast(adapter.core_schema), _use_prebuilt=False)


def validate(shape: type[Shape], text: bytes) -> Shape:
    """Raises pydantic's ValidationError."""
    spend_on_json(text)
    # Two steps, since `validate_json` takes half a kilobyte for each object, even an empty one.
    try:
        tree = from_json(text)
    except ValueError as error:
        raise ValidationError.from_exception_data(
            "JSON", [{"type": "json_invalid", "input": "", "ctx": {"error": str(error)}}]
        ) from None
    return cast(Shape, _validator(cast(Hashable, shape)).validate_python(tree))
