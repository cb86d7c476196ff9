"""The parts of watching that lean on private names. Where a release has changed one, only that part is lost."""

import contextlib
import enum
import os
from collections.abc import Iterator


class Feature(enum.Enum):
    """Each value says what the user then lacks."""

    STEPS = "Some passes and steps are not named"
    SITES = "An op that a helper function made is shown on the line that called it"
    VIEWS = "A view that is used after an in-place write may be linked to the op that uses it"
    PATTERNS = "What replaced a pattern may be linked to a neighbour"
    REGIONS = "Ops in a no_grad or autocast region are linked to the region as a whole"
    STAMPS = "Only from_node chains and debug handles link the nodes"
    REFUSALS = "A partitioner's reasons may be missing"
    HANDLES = "The final graph lacks some debug handles"
    INSTRUCTIONS = "The instructions of the .pte are not linked"
    PROGRAM = "The instructions of the .pte are not shown"
    FIXED_SIZES = "It is not known which op fixed a dynamic size"
    SIZE_NAMES = "Dynamic sizes lack their names"
    EXAMPLES = "A program is tried on made-up inputs, and not at the bounds of its sizes"
    CORE_ATEN = "Ops outside Core ATen are not listed"


_lost: dict[Feature, str] = {}


@contextlib.contextmanager
def needed_for(feature: Feature) -> Iterator[None]:
    """For fromnode's own code only: an error in the block ends the block, and nothing else."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        if os.environ.get("FROMNODE_RAISE"):
            raise
        _lost.setdefault(feature, f"{type(error).__name__}: {str(error)[:200]}")


def is_lost(feature: Feature) -> bool:
    return feature in _lost


def forget_losses() -> None:
    _lost.clear()


def lost_features() -> list[str]:
    """A sentence for each that was lost since the hooks were last put in place."""
    return [
        f"{feature.value}, since this torch or ExecuTorch is not as fromnode expects ({cause})."
        for feature, cause in _lost.items()
    ]
