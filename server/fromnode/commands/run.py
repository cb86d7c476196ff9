"""`fromnode run`"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fromnode.commands.flags import flag, passing_command
from fromnode.commands.overwriting import check_ending, free_name, holds_other_data
from fromnode.commands.terminal import printable
from fromnode_graphs.capture.script import ScriptRun, quietly
from fromnode_graphs.errors import BadInputError, FromnodeError

if TYPE_CHECKING:
    from fromnode.api import Trace


def _say(*lines: str) -> None:
    sys.stdout.flush()
    print("\n".join(map(printable, lines)), file=sys.__stderr__, flush=True)


def _check_writable(output: Path, script: Path) -> None:
    if output.resolve() == script.resolve():
        raise BadInputError("The recording would overwrite the script; pass another path with -o.")
    if output.is_dir() or not os.access(output.parent, os.W_OK):
        raise BadInputError(f"Cannot write {str(output)!r}; pass the path of a file in an existing folder with -o.")
    check_ending(output)
    if holds_other_data(output):
        raise BadInputError(f"{str(output)!r} exists and is not a recording; pass another path with -o.")


def _measure(recording: Any, trace: "Trace", inputs: Path | None) -> None:
    from fromnode_graphs.findings.outputs import measured_lines
    from fromnode_graphs.findings.stages import Stages

    if recording.can_measure:
        _say("fromnode: Measuring on this machine's runtime.")
    with quietly():
        notes = recording.measure(trace.bundle(), inputs)
    _say(*measured_lines(Stages(trace.bundle().graphs), "fromnode: "), *(f"fromnode: {note}" for note in notes))


def _deliver(
    script: ScriptRun, output: Path, was_there: bool, browse: bool, measure: bool, inputs: Path | None
) -> None:
    if not script.recording:
        raise FromnodeError(script.fault or "The script never exported or loaded a program, so nothing was recorded.")
    from fromnode.api import Trace
    from fromnode_graphs.findings.export_errors import failure_findings
    from fromnode_graphs.findings.stages import Stages
    from fromnode_graphs.findings.text import finding_lines

    trace = Trace(script.recording.bundle())
    for finding in failure_findings(Stages(trace.bundle().graphs)):
        _say("", *finding_lines(finding, "fromnode: "))
    for shortfall in script.recording.shortfalls():
        _say(f"fromnode: {shortfall}")
    # A new file can look empty, if the script never closed it.
    if holds_other_data(output) or (not was_there and output.exists() and not output.stat().st_size):
        _say(f"fromnode: {output} was written while the script ran, and is left as it is.")
        output = free_name(output)
    trace.save(output)
    _say(f"fromnode: The recording is {output}.")
    # Only now, since a failed check of the runtime's can abort the process.
    if measure:
        try:
            _measure(script.recording, trace, inputs)
        finally:
            trace.save(output)
    if browse:
        trace.open(output.stem)


@passing_command
@flag("--output", "-o", type=Path, help="the recording to write (the script's name with the ending .fromnode)")
@flag("--no-browser", is_flag=True, help="do not open the result")
@flag("--no-source", is_flag=True, help="leave the text of the source files out of the recording")
@flag("--measure", is_flag=True, help="then run the .pte on this machine, time it, and compare its outputs")
@flag("--inputs", type=Path, help="measure with these inputs, an .npz or .safetensors file (the script's examples)")
@click.option("-m", "as_module", is_flag=True, help="SCRIPT is a module, as with python -m")
@click.argument("words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="SCRIPT [ARG]...")
def run(
    words: Sequence[str],
    as_module: bool,
    output: Path | None,
    no_browser: bool,
    no_source: bool,
    measure: bool,
    inputs: Path | None,
) -> Any:
    """Run an export script as python would, and record it from export to the .pte, also if it fails.

    Exits with the script's own code.
    """
    if not as_module and not Path(words[0]).exists():
        raise BadInputError(f"There is no file {words[0]!r}; check the path, or pass -m for a module.")
    if inputs and not inputs.is_file():
        raise BadInputError(f"There is no file {str(inputs)!r}; check the path after --inputs.")
    # The script may change the directory.
    inputs, measure = inputs and inputs.absolute(), measure or bool(inputs)
    output = (
        output or Path(f"{words[0].rpartition('.')[2] if as_module else Path(words[0]).stem}.fromnode")
    ).absolute()
    _check_writable(output, Path(words[0]))
    was_there = output.exists()
    script, own_process = ScriptRun(with_sources=not no_source, to_measure=measure), os.getpid()
    code = script.run(words, as_module=as_module)
    try:
        # A child that the script forked ends here too.
        if os.getpid() == own_process:
            _deliver(script, output, was_there, not no_browser, measure, inputs)
    except (FromnodeError, OSError) as error:
        _say(f"fromnode: {error}")
    return code
