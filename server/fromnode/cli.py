"""The command line, and the one place where a failure becomes an exit code."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from fromnode import __version__
from fromnode_graphs.errors import FromnodeError

COMMANDS = ("serve", "trace", "export", "check", "compare")
FAILED = 2
INTERRUPTED = 130


def printable(text: str) -> str:
    """Text from a file must not move the cursor or change the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def parser_for(name: str) -> argparse.ArgumentParser:
    command = importlib.import_module(f"fromnode.commands.{name}")
    parser = argparse.ArgumentParser(
        prog="fromnode" if name == "serve" else f"fromnode {name}",
        description=command.__doc__,
        epilog=f"Commands: {', '.join(COMMANDS)}. Each takes --help.",
    )
    parser.add_argument("--version", action="version", version=f"fromnode {__version__}")
    parser.set_defaults(run=command.run)
    command.add_arguments(parser)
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
