"""Prints the JSON Schema of the documents that the page reads, from which its types are generated."""

import json
from typing import Any

from pydantic.json_schema import models_json_schema

from fromnode_graphs.schema import answers, diff, graph, model, numbers, profile, trials
from fromnode_graphs.schema.document import Document


def _for_typescript(part: Any) -> Any:
    """Drops what the page never sees: None is left out of documents, and a field's title would become a type."""
    if isinstance(part, list):
        return [_for_typescript(item) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return {"$ref": part["$ref"]}
    if "default" in part and part["default"] is None:
        part = part | {"anyOf": [option for option in part["anyOf"] if option != {"type": "null"}]}
    kept = {key: _for_typescript(value) for key, value in part.items() if key != "title" or isinstance(value, dict)}
    return {("items" if key == "prefixItems" else key): value for key, value in kept.items()}


if __name__ == "__main__":
    kinds = (
        kind for family in (graph, trials, numbers, profile, model, answers, diff) for kind in vars(family).values()
    )
    documents = dict.fromkeys(kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Document))
    _, definitions = models_json_schema([(kind, "serialization") for kind in documents])
    print(json.dumps({"title": "Documents", "type": "object", **_for_typescript(definitions)}))
