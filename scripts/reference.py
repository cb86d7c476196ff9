"""Prints docs/reference.md from the code: python -m scripts.reference > docs/reference.md"""

import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

import click

import fromnode
from fromnode.commands import COMMANDS
from fromnode.settings import Settings

_HEAD = """# Reference

`python -m scripts.reference` writes this page from the code. Each flag can also be set as a variable: `--some-flag` is
`FROMNODE_SOME_FLAG`. A refused file or flag gives the exit code 2. [The HTTP API](api.md) has a page of its own.
"""


def _command(name: str) -> Iterator[str]:
    command: click.Command = importlib.import_module(f"fromnode.commands.{name}").run
    context = click.Context(command, **command.context_settings)
    usage = " ".join(["fromnode" if name == "serve" else f"fromnode {name}", *command.collect_usage_pieces(context)])
    yield f"### `{usage}`\n\n{inspect.cleandoc(command.help or '')}\n"
    flags = [param for param in command.params if isinstance(param, click.Option) and param.expose_value]
    records = filter(None, (flag.get_help_record(context) for flag in flags))
    rows = (
        (spelling, meaning.replace(str(Settings().data_dir), "your user's data folder"))
        for spelling, meaning in records
    )
    if table := "".join(f"| `{spelling.replace('|', ' or ')}` | {meaning} |\n" for spelling, meaning in rows):
        yield f"| Flag | Meaning |\n|---|---|\n{table}"


def _function(name: str, function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([it.replace(annotation=it.empty) for it in parameters if it.name != "self"])
    return f"### `{name}{bare}`\n\n{inspect.getdoc(function)}\n"


def _api(name: str) -> Iterator[str]:
    member = getattr(fromnode, name)
    if not inspect.isclass(member):
        yield _function(f"fromnode.{name}", member)
        return
    yield f"### `fromnode.{name}`\n\n{inspect.getdoc(member)}\n"
    for method, function in vars(member).items():
        if inspect.isfunction(function) and function.__doc__ and re.match("[a-z]", method):
            yield _function(f"{name}.{method}", function)


def reference() -> str:
    commands = (part for name in COMMANDS for part in _command(name))
    api = (part for name in sorted(fromnode.__all__, reverse=True) for part in _api(name))
    return "\n".join([_HEAD, "## The command line\n", *commands, "## Python\n", *api])


if __name__ == "__main__":
    print(reference(), end="")
