"""How every command takes its flags: each has a FROMNODE_* variable."""

from collections.abc import Callable
from typing import Any

import click

from fromnode import __version__
from fromnode.commands import COMMANDS

Decorator = Callable[[Callable[..., int]], Callable[..., int]]


class _Flag(click.Option):
    def value_from_envvar(self, ctx: click.Context) -> Any:
        if not (text := self.resolve_envvar_value(ctx)):
            return None
        if self.is_flag:
            return text.lower() not in ("0", "false", "no")
        return text.split(",") if self.multiple else text


def _command(run: Callable[..., int], **settings: Any) -> click.Command:
    run = click.version_option(__version__, message="fromnode %(version)s")(run)
    return click.command(
        epilog=f"Commands: {', '.join(COMMANDS)}. Each takes --help. --some-flag can be set as FROMNODE_SOME_FLAG.",
        context_settings={"help_option_names": ["-h", "--help"], **settings},
    )(run)


def command(run: Callable[..., int]) -> click.Command:
    return _command(run)


def passing_command(run: Callable[..., int]) -> click.Command:
    """From its first argument on, every word is left as it is, for another program."""
    return _command(run, allow_interspersed_args=False)


def _after_those_of_its_variable(context: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
    return list(dict.fromkeys([*(param.value_from_envvar(context) or ()), *values]))


def flag(name: str, *other_names: str, **details: Any) -> Decorator:
    if details.get("multiple"):
        details["callback"] = _after_those_of_its_variable
    variable = "FROMNODE_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, *other_names, cls=_Flag, envvar=variable, **details)


def together(*decorators: Decorator) -> Decorator:
    def decorate(run: Callable[..., int]) -> Callable[..., int]:
        for decorator in reversed(decorators):
            run = decorator(run)
        return run

    return decorate


json_flag = flag("--json", "as_json", is_flag=True, help="print JSON")
model_flag = flag("--model", "label", metavar="NAME", help="which model, if the archive holds several")
dump_flags = together(
    flag(
        "--ticks",
        metavar="UNIT",
        help="what an ETDump's clock counts: ns, us, ms, or a rate such as 400MHz (ns, where it can be)",
    ),
    flag("--method", metavar="NAME", help="the method or .pte that ran, where an ETDump's runs fit several"),
)
