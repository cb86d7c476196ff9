"""What the commands that work on a model's stages share."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

import click

from fromnode.commands.flags import flag, json_flag, model_flag, together
from fromnode.commands.setting_flags import setting_flags
from fromnode.commands.terminal import progress_line
from fromnode.local import Local
from fromnode.service import Service
from fromnode_graphs.errors import BadInputError, LoweringError
from fromnode_graphs.kinds import chosen_kind, named_values, stage_kinds
from fromnode_graphs.schema.model import Model


class _Stage(click.ParamType[str]):
    name = "stage"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        recipe, *settings = value.split(":")
        try:
            return chosen_kind(recipe, named_values(settings)).id
        except BadInputError as error:
            self.fail(str(error), param, ctx)


file_flags = together(
    json_flag,
    model_flag,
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


@contextlib.contextmanager
def opened_model(local: Local, stages: Sequence[str]) -> Iterator[tuple[Service, Model]]:
    """Once its stages are made, or have failed."""
    with progress_line() as show, local.files() as files, local.stored(files) as (service, model):
        model = dataclasses.replace(local, on_step=show).lower(service, model, *stages)
        show("")
        yield service, model


def require_ready(model: Model) -> None:
    for stage in model.stages:
        if stage.error:
            raise LoweringError(stage.error)
