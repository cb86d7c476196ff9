"""What the commands that need no server share: one file, made into stages in a store that is thrown away."""

import contextlib
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from fromnode.commands.flags import flag, json_flag, together
from fromnode.commands.setting_flags import setting_flags
from fromnode.commands.terminal import progress_line
from fromnode.jobs.scratch import ScratchFolder, remove_left_behind
from fromnode.service import Service
from fromnode.settings import Settings
from fromnode.storage.weightless import joint_name, without_weights
from fromnode_graphs.errors import BadInputError, LoweringError, NotFoundError, quoted
from fromnode_graphs.kinds import chosen_kind, named_values, stage_kinds
from fromnode_graphs.schema import Model


class _Stage(click.ParamType[str]):
    name = "stage"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        recipe, *settings = value.split(":")
        try:
            return chosen_kind(recipe, named_values(settings)).id
        except BadInputError as error:
            self.fail(str(error), param, ctx)


file_flags = together(
    click.argument("file", type=Path),
    json_flag,
    flag("--model", "label", metavar="NAME", help="which model, if the archive holds several"),
    flag(
        "--stage",
        "stages",
        multiple=True,
        type=_Stage(),
        metavar="RECIPE[:OPTION=VALUE...]",
        help=f"also make this stage: {', '.join(stage_kinds())}; may repeat",
    ),
    setting_flags("worker_seconds", "worker_gib", "reader_gib"),
)


def _choose(model: Model, wanted: str | None) -> str:
    labels = {sibling.name.rpartition(": ")[2]: sibling.id for sibling in model.siblings}
    if wanted in labels:
        return labels[wanted]
    if labels:
        raise NotFoundError(
            f"The archive holds several models; pass --model with one of {', '.join(map(quoted, labels))}."
        )
    return model.id


@contextlib.contextmanager
def scratch_service(limits: Mapping[str, Any]) -> Iterator[Service]:
    remove_left_behind()
    with ScratchFolder() as folder, Service(Settings(data_dir=folder, workers=1, **limits)) as service:
        yield service


def open_file(service: Service, file: Path, label: str | None, stages: Sequence[str], *others: Path) -> Model:
    """`others` belong with it, as its .pte does. Of an archive with several models, only the chosen one is lowered."""
    name = joint_name(path.name for path in (file, *others))
    model, _ = service.models.upload(io.BytesIO(without_weights(file, *others)), name, lower=False)
    model_id = _choose(model, label)
    if service.store.records.has_program(model_id):
        service.stages.lower(model_id)
    return make_stages(service, model_id, stages)


def make_stages(service: Service, model_id: str, stages: Sequence[str]) -> Model:
    for stage in stages:
        service.stages.request(model_id, stage)
    with progress_line() as show:
        return service.stages.wait(model_id, lambda stage: show(f"{stage.title}: {stage.step or 'Waiting'}"))


def require_ready(model: Model) -> None:
    for stage in model.stages:
        if stage.error:
            raise LoweringError(stage.error)
