"""The command line, and the one place where a failure becomes an exit code."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

import click

from fromnode.commands import COMMANDS
from fromnode.commands.terminal import printable
from fromnode_graphs.errors import FromnodeError

FAILED = 2
INTERRUPTED = 130
_BRIEF = ("report", "explain", "profile", "diff")


def _load(name: str) -> tuple[str, click.Command]:
    """How the command is typed, and the command. Only its own module is imported, so that each starts quickly."""
    command: click.Command = importlib.import_module(f"fromnode.commands.{name}").run
    return "fromnode" if name == "serve" else f"fromnode {name}", command


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    name = words.pop(0) if words and words[0] in COMMANDS else "serve"
    if arguments is None and name in _BRIEF:
        # They make no cycles to speak of, and looking for those would take a quarter of their time.
        gc.disable()
        atexit.register(gc.freeze)
    # The script that `run` runs has to find the streams as Python made them.
    if name not in ("run", "tune") and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    typed, command = _load(name)
    try:
        with command.make_context(typed, words) as context:
            return int(command.invoke(context))
    except click.exceptions.Exit as after_help:
        raise SystemExit(after_help.exit_code) from None
    except click.UsageError as error:
        error.show()
        raise SystemExit(FAILED) from None
    except FromnodeError as error:
        print(f"fromnode: {printable(str(error))}", file=sys.stderr)
        return FAILED
    except BrokenPipeError:
        # As with `| head`. Python would complain again when it flushes the stream at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
