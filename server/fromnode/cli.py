"""The command line, and the one place where a failure becomes an exit code."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from fromnode import __version__
from fromnode_graphs.errors import FromnodeError

COMMANDS = ("serve", "trace", "export", "check", "compare", "push", "worker")
FAILED = 2
INTERRUPTED = 130


def printable(text: str) -> str:
    """Text from a file must not move the cursor or change the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _default_from_environment(action: argparse.Action) -> None:
    text = os.environ.get(f"FROMNODE_{action.dest.upper()}")
    if text and action.option_strings and action.default != argparse.SUPPRESS:
        if isinstance(action.default, bool):
            action.default = text.lower() not in ("0", "false", "no")
        else:
            # argparse checks a default that is text as it would the flag.
            action.default = text.split(",") if isinstance(action.default, list) else text


def parser_for(name: str) -> argparse.ArgumentParser:
    command = importlib.import_module(f"fromnode.commands.{name}")
    parser = argparse.ArgumentParser(
        prog="fromnode" if name == "serve" else f"fromnode {name}",
        description=command.__doc__,
        epilog=f"Commands: {', '.join(COMMANDS)}. Each takes --help. --some-flag can be set as FROMNODE_SOME_FLAG.",
    )
    parser.add_argument("--version", action="version", version=f"fromnode {__version__}")
    parser.set_defaults(run=command.run)
    command.add_arguments(parser)
    for action in parser._actions:
        _default_from_environment(action)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    name = words.pop(0) if words and words[0] in COMMANDS else "serve"
    options = parser_for(name).parse_intermixed_args(words)
    try:
        return int(options.run(options))
    except FromnodeError as error:
        print(f"fromnode: {printable(str(error))}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
