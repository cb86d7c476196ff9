"""The two functions of version 0.1.0 that fromnode itself no longer needs. `old_names` has the rest."""

import argparse
import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fromnode import __version__
from fromnode.jobs.measuring import checked_report, measuring_order
from fromnode.jobs.runner import Runner
from fromnode_graphs.schema import Numbers

if TYPE_CHECKING:
    from fromnode.service import Service


def measure(
    service: "Service",
    model_id: str,
    paths: Sequence[Path],
    inputs: str,
    on_step: Callable[[str], None] = lambda _: None,
) -> Numbers:
    """Measures at once, outside the queue, and stores nothing."""
    order = measuring_order(service.store, model_id, paths, inputs)
    with contextlib.closing(Runner(service.settings)) as runner:
        return checked_report(service.store, model_id, runner.run(order, b"", on_step, lambda: False))


def _converter(param: click.Parameter) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return param.type(text)
        except click.BadParameter as error:
            raise argparse.ArgumentTypeError(error.message) from None

    return convert


def as_argparse(typed: str, command: click.Command) -> argparse.ArgumentParser:
    """Its namespaces have `run`, which takes one of them and returns the exit code."""
    parser = argparse.ArgumentParser(prog=typed, description=command.help, epilog=command.epilog)
    parser.add_argument("--version", action="version", version=f"fromnode {__version__}")
    context = click.Context(command, **command.context_settings)
    attributes = {}
    for param in filter(lambda param: param.expose_value, command.params):
        details: dict[str, Any] = {"type": _converter(param), "metavar": param.metavar}
        if isinstance(param, click.Option):
            default = param.value_from_envvar(context) or param.to_info_dict()["default"]
            if param.is_flag:
                details = {"action": "store_true", "default": bool(default)}
            elif param.multiple:
                details |= {"action": "append", "default": list(default or ())}
            else:
                details["default"] = default
            details["help"] = param.help
        elif not param.required:
            details["nargs"] = "*" if param.nargs < 0 else "?"
        attributes[param.name] = parser.add_argument(*param.opts, **details).dest

    def run(options: argparse.Namespace) -> Any:
        return context.invoke(command, **{name: getattr(options, it) for name, it in attributes.items() if name})

    parser.set_defaults(run=run)
    return parser
