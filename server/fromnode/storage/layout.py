"""Where each thing lies in the store, in a directory and a bucket alike. docs/architecture.md shows the whole."""

import re

from fromnode_graphs.errors import NotFoundError

MODEL_ID = re.compile(r"[0-9a-f]{24}")

MODELS = "models"
UNFINISHED = "pending"
SHARES = "shares"
SIGNED_OUT = "signed-out"
TOKEN = "token"
IDENTITY = "identity"
TOP_LEVEL = (MODELS, UNFINISHED, SHARES, SIGNED_OUT, TOKEN, IDENTITY)

# The rest are names inside a model's folder.
RECORD = "model.json"
PROGRAM = "program.json.gz"
SOURCES = "sources.json.gz"
SHIPPED = "shipped.zip.gz"
HOLDS = "holds.json"
RENEWED = "renewed"
SHARE = "share"


def graph(stage: str) -> str:
    return f"stages/{stage}.json.gz"


def numbers(numbers_id: str) -> str:
    return f"numbers/{numbers_id}.json.gz"


def profile(profile_id: str) -> str:
    return f"profiles/{profile_id}.json.gz"


def state(job: str) -> str:
    return f"states/{job}.json"


def cancelled(job: str) -> str:
    return f"states/{job}.cancelled"


def found(names: set[str], pattern: str) -> list[str]:
    """What stands for the `*` of a pattern such as `numbers("*")` in each name that fits it, sorted."""
    head, tail = pattern.split("*")
    return sorted(name[len(head) : -len(tail)] for name in names if name.startswith(head) and name.endswith(tail))


def jobs(names: set[str]) -> list[str]:
    """The stages and measurements of which the names in a model's folder show any trace."""
    return [job for place in (graph, state, cancelled) for job in found(names, place("*"))]


def no_such_model() -> NotFoundError:
    return NotFoundError("This server has no such model; check the link, or upload the file here.")


def key(model_id: str, name: str = "") -> str:
    """The key of a name inside a model's folder, or of the folder itself."""
    if not MODEL_ID.fullmatch(model_id):
        raise no_such_model()
    return f"{MODELS}/{model_id}/{name}"
