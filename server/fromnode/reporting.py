"""From files to their report, in Python and as a command."""

import contextlib
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fromnode.jobs.scratch import ScratchFolder, remove_left_behind
from fromnode.service import Service
from fromnode.settings import Settings
from fromnode.storage.dumps import opened, split_paths
from fromnode.storage.weightless import joint_name, without_weights
from fromnode_graphs.errors import BadInputError, LoweringError
from fromnode_graphs.findings.runtime import RUNTIMES
from fromnode_graphs.kinds import PROGRAM
from fromnode_graphs.schema import Model, Report

OnStep = Callable[[str], None]


@contextlib.contextmanager
def opened_together(paths: Sequence[Path], limits: Mapping[str, Any]) -> Iterator[tuple[Service, list[Model]]]:
    """The files in a store that is thrown away. They are several models only for the methods of an ETRecord alone."""
    archive = io.BytesIO(without_weights(*paths))
    remove_left_behind()
    with ScratchFolder() as folder, Service(Settings(data_dir=folder, workers=1, **limits)) as service:
        first, _ = service.models.upload(archive, joint_name(path.name for path in paths), lower=False)
        models = [service.store.model(it.id) for it in first.siblings] or [first]
        methods = [model for model in models if any(stage.method for stage in model.stages)]
        if models[1:] and (len(paths) > 1 or not methods):
            raise BadInputError("These files hold several models; give one, with its .pte if there is one.")
        yield service, methods or models


def make_program(service: Service, model: Model, on_step: OnStep, *stages: str, only_if_given: bool = False) -> None:
    """For a .pt2. If it came with a .pte, a lowering that does not give that very program is an error."""
    if service.store.records.has_program(model.id):
        for stage in (*(model.further or () if only_if_given else [PROGRAM]), *stages):
            service.stages.request(model.id, stage)
        made = service.stages.wait(model.id, lambda stage: on_step(f"{stage.title}: {stage.step or 'Waiting'}"))
        for it in made.stages:
            # A killed worker or a limit is no finding, and a report without its stage would say "No findings".
            if it.error and (it.id in (model.further or ()) or not service.store.jobs.has_verdict(model.id, it.id)):
                raise LoweringError(it.error)


def _kernel_list(runtime: str | Path) -> str:
    if runtime in RUNTIMES or "::" in str(runtime):
        return str(runtime)
    advice = "give portable, quantized, or a file with names such as aten::add.out."
    try:
        listed = Path(runtime).read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInputError(f"Cannot read the runtime {str(runtime)!r} ({error.strerror}); {advice}") from None
    if "::" not in listed:
        raise BadInputError(f"The runtime {str(runtime)!r} names no kernel; {advice}")
    return listed


def report_on(
    paths: Sequence[Path],
    runtime: str | Path,
    limits: Mapping[str, Any],
    on_step: OnStep = lambda _: None,
    *,
    ticks: str | None = None,
    method: str | None = None,
) -> Report:
    kernels = _kernel_list(runtime)
    files, dumps = split_paths(paths)
    with opened_together(files, limits) as (service, models), opened(dumps) as named:
        make_program(service, models[0], on_step, "edge")
        service.profiles.add_all(models[0], named, ticks, method)
        first, *others = (Report.model_validate_json(service.findings.report(it.id, kernels)) for it in models)
    for other in others:
        first.methods += other.methods
        first.findings += other.findings
    return first
