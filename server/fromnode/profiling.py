"""From files to their profiles, in Python and as a command."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fromnode.reporting import OnStep, make_program, opened_together
from fromnode.storage.dumps import opened, split_paths
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.schema import Profile, Profiles


def profile_of(
    paths: Sequence[Path], ticks: str, method: str | None, limits: Mapping[str, Any], on_step: OnStep = lambda _: None
) -> Profiles:
    """Those of the dumps, in the order given, and then any that a recording carries."""
    files, dumps = split_paths(paths)
    with opened_together(files, limits) as (service, models), opened(dumps) as named:
        carried = [service.store.profiles.content(model.id, it) for model in models for it in model.profiles or ()]
        if not dumps and not carried:
            raise BadInputError("None of these files is an ETDump; add the one that the runtime's event tracer wrote.")
        if models[0].further:
            make_program(service, models[0], on_step)
        first, *others = *service.profiles.add_all(models[0], named, ticks, method), *carried
    found = Profiles.model_validate_json(first)
    found.beside = [Profile.model_validate_json(it) for it in others] or None
    return found
