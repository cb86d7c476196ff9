"""`fromnode explain`"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fromnode.commands.flags import command, dump_flags, json_flag, model_flag
from fromnode.commands.local_sources import local_sources
from fromnode.commands.setting_flags import setting_flags
from fromnode.commands.terminal import json_text, printable, progress_line
from fromnode.local import Local
from fromnode_graphs import limits
from fromnode_graphs.findings.text import finding_lines

NO_ANSWER = "This text holds no error that fromnode knows; paste the runtime's log, or the whole traceback."


def _standard_input() -> bytes:
    if sys.stdin.isatty():
        print("Paste the error, then end the input with Ctrl+D (Ctrl+Z on Windows).", file=sys.stderr)
    return sys.stdin.buffer.read(limits.LOG_BYTES + 1)


@command
@click.argument("files", nargs=-1, required=True, type=Path, metavar="FILE...")
@json_flag
@dump_flags
@model_flag
@setting_flags("worker_seconds", "worker_gib", "reader_gib")
def run(files: Sequence[Path], as_json: bool, **options: Any) -> int:
    """Print the source line that an error is about: a log among the files, or else standard input.

    FILE is a recording, an ETRecord or a .pt2, with its .pte if you have it. Exits with 1 if there is no answer.
    """
    with progress_line() as show:
        reading = [options.pop(name) for name in ("ticks", "method", "label")]
        answer = Local(files, options, show, *reading).explain(_standard_input)
    local_sources(files)
    found = (finding_lines(it, f"In {it.program}: " if it.program else "") for it in answer.findings)
    lines = [line for its in found for line in ("", *its)][1:] or [NO_ANSWER]
    print(json_text(answer) if as_json else "\n".join(map(printable, lines)))
    return int(not answer.findings)
