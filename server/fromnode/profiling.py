"""From files to their profiles, in Python and as a command."""

import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fromnode.capped import Capped
from fromnode.settings import Settings
from fromnode.storage.dumps import Named, opened, split_paths
from fromnode.storage.profiled import on_upload
from fromnode.storage.weightless import blaming, without_weights
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema import Profile, Profiles


def _directly(archive: bytes, dumps: Sequence[Named], options: dict[str, Any], capped: Capped) -> list[bytes]:
    profiles = []
    for dump, name in dumps:
        with blaming(name, len(dumps)):
            profile, *carried = capped.run(on_upload, dump, name, archive, options)
        profiles.append(profile)
    return profiles + carried


def profile_of(
    paths: Sequence[Path],
    ticks: str | None,
    method: str | None,
    limits: Mapping[str, Any],
    on_step: Callable[[str], None] = lambda _: None,
) -> Profiles:
    """Those of the dumps, in the order given, and then any that a recording carries."""
    files, dumps = split_paths(paths)
    archive = without_weights(*files)
    members = find_members(io.BytesIO(archive))
    with opened(dumps) as named:
        if named and len(members) == 1 and not members[0].program:
            capped = Capped(limits.get("reader_gib", Settings.reader_gib))
            documents = _directly(archive, named, {"ticks": ticks, "method": method}, capped)
        else:
            # The server's parts are slow to import, and a store costs a second reading of every stage.
            from fromnode.reporting import make_program, opened_together

            with opened_together(files, limits) as (service, models):
                carried = [service.store.profiles.content(it.id, one) for it in models for one in it.profiles or ()]
                if named and models[0].further:
                    make_program(service, models[0], on_step, only_if_given=True)
                documents = service.profiles.add_all(models[0], named, ticks, method) + carried
    if not documents:
        raise BadInputError("None of these files is an ETDump; add the one that the runtime's event tracer wrote.")
    found = Profiles.model_validate_json(documents[0])
    found.beside = [Profile.model_validate_json(it) for it in documents[1:]] or None
    return found
