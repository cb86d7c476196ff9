"""What `fromnode run` and `fromnode tune` share: the script, its recording, and the trial run afterwards."""

import contextlib
import functools
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import click

from fromnode.commands.destination import Destination
from fromnode.commands.flags import Decorator, flag, together
from fromnode.commands.terminal import printable
from fromnode.output import kind_for
from fromnode_graphs.capture.script import ScriptRun, quietly
from fromnode_graphs.capture.trials.runner import Limits, Runner
from fromnode_graphs.errors import BadInputError, FromnodeError
from fromnode_graphs.sources.code import Code

if TYPE_CHECKING:
    from fromnode.api import Trace
    from fromnode_graphs.schema.answers import Finding

_STANDARD_ERROR = 2
_MOST_FINDINGS = 3
_UNWATCHED = (
    "The script ran other processes, which fromnode does not watch; "
    "if one of them exports or lowers, put `fromnode run` before that one's script."
)


def say(*lines: str) -> None:
    """Past Python's streams, which the script may have closed or replaced."""
    text = "".join(f"{printable(line)}\n" for line in lines)
    with contextlib.suppress(OSError):
        os.write(_STANDARD_ERROR, text.encode(getattr(sys.__stderr__, "encoding", "utf-8"), "backslashreplace"))


def tell(*sentences: str) -> None:
    say(*(f"fromnode: {it}" for it in sentences))


def _flush_scripts_output() -> None:
    """So that fromnode's lines come last. Python flushes again as it ends, and says then what it would have said."""
    for stream in (sys.stdout, sys.stderr):
        if stream in (sys.__stdout__, sys.__stderr__) and stream:
            with contextlib.suppress(OSError, ValueError):
                stream.flush()


def _measure(recording: Any, trace: "Trace", inputs: Path | None) -> None:
    from fromnode_graphs.findings.outputs import measured_lines
    from fromnode_graphs.findings.stages import Stages

    if recording.can_measure:
        tell("Measuring on this machine's runtime.")
    with quietly():
        notes = recording.measure(trace.bundle(), inputs)
    say(*measured_lines(Stages(trace.bundle().graphs), "fromnode: "))
    tell(*notes)


def _why_empty(script: ScriptRun) -> str:
    if script.fault:
        return script.fault
    if script.other_target:
        return f"The script compiles for {script.other_target}, which fromnode does not analyse; nothing was recorded."
    if script.ran_other_processes:
        return f"Nothing was recorded. {_UNWATCHED}"
    return "The script never exported or loaded a program, so nothing was recorded."


class Afterwards(NamedTuple):
    """What is done once the script has ended."""

    limits: Limits | None
    """Those of the trial run, if there is one."""
    measure: bool
    inputs: Path | None
    browse: bool
    tune: Callable[[Any, "Trace", Runner], None] | None = None


def _try(recording: Any, trace: "Trace", runner: Runner, limits: Limits) -> None:
    tell("Trying it on this machine's runtime; Ctrl+C skips that.")
    recording.try_out(trace.bundle(), runner, limits)


def _conclude(trace: "Trace", told: Sequence["Finding"]) -> None:
    """`told` have been printed already, with the paths of this machine."""
    from fromnode.commands.findings import numbered_findings
    from fromnode.commands.trials_text import tuned_lines

    report = trace.report()
    said = {it.text for it in told}
    findings = [it for it in report.findings if it.text not in said and it.kind != "not_analysed"]
    # What was asked for with --measure is shown whole.
    count = (
        0
        if report.tuned
        else max(_MOST_FINDINGS, *(at for at, it in enumerate(findings, 1) if it.kind == "wrong_output"), 0)
    )
    more = f" The first {count} of {len(findings)} findings:" * (len(findings) > count > 0)
    say(
        "", f"fromnode: {report.verdict.text}{more}", *numbered_findings(report, findings[:count]), *tuned_lines(report)
    )


def _tell_what_changed(earlier: bytes, now: Path) -> None:
    from fromnode.commands.diff_text import brief_lines
    from fromnode_graphs.diff.diff import make_diff
    from fromnode_graphs.pairs.builds import side_by_side
    from fromnode_graphs.read.recording import Reach
    from fromnode_graphs.read.upload import find_members

    # The script may now export another model, and the earlier file may be damaged.
    with contextlib.suppress(FromnodeError, OSError):
        members = [find_members(io.BytesIO(it))[0] for it in (earlier, now.read_bytes())]
        old, new = (it.read_part(Reach.STAGES) if it.read_part else it.read() for it in members)
        if all(any(it.program for it in bundle.graphs) for bundle in (old, new)):
            first, *rest = brief_lines(make_diff(side_by_side(old, new).graphs))
            say("", f"fromnode: {first}", *rest)


def _deliver(script: ScriptRun, destination: Destination, afterwards: Afterwards) -> None:
    if not (recording := script.recording) or not (recording.trails or recording.failed_stage or recording.fault):
        raise FromnodeError(_why_empty(script))
    with contextlib.ExitStack() as stack:
        runner = None
        if afterwards.limits or afterwards.measure:
            stack.callback(cast(Any, recording).files.remove)
        if afterwards.limits and recording.has_programs:
            runner = stack.enter_context(Runner())
            runner.start()
        trace = _record(script, destination, afterwards, runner)
    if afterwards.browse:
        trace.open(destination.path.stem)


def _record(script: ScriptRun, destination: Destination, afterwards: Afterwards, runner: Runner | None) -> "Trace":
    from fromnode.api import Trace
    from fromnode_graphs.findings.report import not_analysed
    from fromnode_graphs.findings.text import finding_lines, listed, whole_files_text
    from fromnode_graphs.programs import program_names

    recording = script.recording
    assert recording
    recording.name_programs()
    trace = Trace(recording.bundle(), recording.whole_files)
    graphs = trace.bundle().graphs
    graphs[0].other_target = script.other_target
    for finding in (failures := recording.failures()):
        say("", *finding_lines(finding, "fromnode: "))
    tell(*recording.shortfalls())
    if script.other_target:
        tell(not_analysed(script.other_target))
    elif not recording.failed_stage and not any(it.program for it in graphs) and script.ran_other_processes:
        tell(f"The recording ends before any .pte. {_UNWATCHED}")

    earlier = destination.earlier()

    def save() -> None:
        marked = functools.partial(trace._content, kind_for(destination.path), destination.path.stem)
        tell(*destination.write(marked, is_shipped=any(it.program and it.program.name for it in graphs)))

    try:
        if runner and afterwards.limits:
            _try(recording, trace, runner, afterwards.limits)
        if runner and afterwards.tune:
            save()
            afterwards.tune(recording, trace, runner)
    finally:
        save()
    names = [*dict.fromkeys(program_names(graphs).values())]
    tell(f"The recording is {destination.path}{f', of {listed(names[::-1])}' if names else ''}.")
    if whole := trace._whole_files():
        tell(whole_files_text("It", whole))
    # Only now, since a failed check of the runtime's can abort the process.
    if afterwards.measure:
        try:
            _measure(recording, trace, afterwards.inputs)
        finally:
            save()
    if not script.other_target or recording.has_programs:
        _conclude(trace, failures)
    if earlier and not afterwards.tune:
        _tell_what_changed(earlier, destination.path)
    return trace


def _existing(text: str) -> Path:
    """Absolute, since the script may change the directory."""
    if not Path(text).is_file():
        raise BadInputError(f"There is no file {text!r}; check the path after --inputs.")
    return Path(text).absolute()


def inputs_flag(about: str) -> Decorator:
    return flag("--inputs", type=_existing, metavar="PATH", help=about)


POSITIVE = click.FloatRange(0, min_open=True)
recording_flags = together(
    flag("--output", "-o", type=Path, help="the recording to write (the script's name with the ending .fromnode)"),
    flag("--no-browser", is_flag=True, help="do not open the result"),
    flag("--no-source", is_flag=True, help="leave all source code out of the recording"),
    flag("--whole-files", is_flag=True, help="put the whole source files into the recording, and list them"),
)
script_words = together(
    click.option("-m", "as_module", is_flag=True, help="SCRIPT is a module, as with python -m"),
    click.argument("words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="SCRIPT [ARG]..."),
)


def run_script(
    afterwards: Afterwards,
    words: Sequence[str],
    *,
    as_module: bool,
    output: Path | None,
    no_source: bool,
    whole_files: bool,
) -> int:
    if not as_module and not Path(words[0]).exists():
        raise BadInputError(f"There is no file {words[0]!r}; check the path, or pass -m for a module.")
    if no_source and whole_files:
        raise BadInputError("--no-source and --whole-files contradict each other; pass one of them.")
    output = output or Path(f"{words[0].rpartition('.')[2] if as_module else Path(words[0]).stem}.fromnode")
    destination, own_process = Destination(output, words[0], as_module=as_module), os.getpid()

    def in_own_process() -> bool:
        return os.getpid() == own_process

    def deliver() -> None:
        try:
            _deliver(script, destination, afterwards)
        except (FromnodeError, OSError) as error:
            tell(str(error))
            if destination.is_outdated:
                tell(f"{destination.path} is of an earlier run.")

    script = ScriptRun(
        Code.NONE if no_source else Code.WHOLE_FILES if whole_files else Code.STATEMENTS,
        to_try=bool(afterwards.limits),
        to_measure=afterwards.measure,
        to_tune=bool(afterwards.tune),
        on_program=lambda: destination.set_aside() if in_own_process() else None,
        on_hard_exit=deliver,
    )
    code = script.run(words, as_module=as_module)
    # A child that the script forked ends here too.
    if in_own_process():
        _flush_scripts_output()
        deliver()
    return code
