"""`fromnode tune`"""

import functools
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fromnode.commands.flags import flag, passing_command
from fromnode.commands.script import POSITIVE, Afterwards, inputs_flag, recording_flags, run_script, script_words, tell
from fromnode.output import holds_other_data, write_output
from fromnode_graphs.capture.script import quietly
from fromnode_graphs.capture.trials.runner import Limits, Runner
from fromnode_graphs.errors import FromnodeError

if TYPE_CHECKING:
    from fromnode.api import Trace
    from fromnode_graphs.capture.tuning.tuner import Tuner

_SCRIPTS_IN_A_BUDGET = 7


def _copy(source: Path, target: Path) -> None:
    partial = target.with_name(f".{target.name}.partial")
    try:
        shutil.copyfile(source, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _deliver(tuner: "Tuner", pte: Path, beside: Path) -> Iterator[str]:
    """`pte` is the script's own file, and `beside` the folder from which the script imports."""
    from fromnode_graphs.capture.trials.remedies.applying import ops_in
    from fromnode_graphs.capture.tuning.take_home import lines_to_add, take_home

    tuned = pte.with_name(f"{pte.stem}.tuned.pte")
    if not (best := tuner.best):
        yield from [f"{tuned.name} is of an earlier run."] * tuned.exists()
        return
    if not tuner.tuning.result:
        tuner.sum_up()
    stem = re.sub(r"\W", "_", pte.stem, flags=re.ASCII)
    names = (f"{'_' * stem[0].isdigit()}{stem}_tuned{number if number > 1 else ''}" for number in range(1, 100))
    name = next(it for it in names if not holds_other_data(beside / f"{it}.py", "list of remedies"))
    text = take_home(name, tuner.lowering.number, best.names, best.in_float, ops_in(dict(tuner.lowering.programs)))
    write_output(beside / f"{name}.py", text.encode(), "list of remedies")
    _copy(best.pte, tuned)
    if best.ptd:
        _copy(best.ptd, tuned.with_suffix(".ptd"))
    yield (
        f"The result is {tuned.name}{f' with {tuned.stem}.ptd' * bool(best.ptd)}, beside {pte.name}. "
        f"To have the script write it, keep {name}.py beside the script, "
        f"and add before it quantizes or lowers: `{'; '.join(lines_to_add(name))}`"
    )
    yield "A gain here can be smaller on your device, so time both files there."
    yield "To see the result by line, record the script with those lines, and give both recordings to `fromnode diff`."


def _tune(
    started: float,
    beside: Path,
    budget: float | None,
    inputs: Path | None,
    least_db: float | None,
    recording: Any,
    trace: "Trace",
    runner: Runner,
) -> None:
    from fromnode_graphs.capture.tuning.take_home import applied_already
    from fromnode_graphs.capture.tuning.tuner import Tuner, Wishes
    from fromnode_graphs.findings.methods import by_program, methods_of
    from fromnode_graphs.findings.stages import Stages
    from fromnode_graphs.scratch import ScratchFolder

    if earlier := applied_already():
        tell(f"Nothing is tuned, since the script applies {earlier}.py already. Take out its lines, and tune again.")
        return
    bundle, script_seconds = trace.bundle(), recording.ended - started
    end, stages = time.monotonic() + (budget or _SCRIPTS_IN_A_BUDGET * script_seconds), Stages(bundle.graphs)
    programs = [(its, it.digest) for its in by_program(methods_of(stages)) if (it := its[0].last.program)]
    for left, (methods, digest) in zip(range(len(programs), 0, -1), programs, strict=True):
        pte = recording.files.written_to(digest) or beside / f"program{f'-{left}' * (len(programs) > 1)}.pte"
        if digest not in recording.lowerings:
            tell(f"{pte.name} is not tuned, since it was not made with to_edge or to_edge_transform_and_lower.")
            continue
        shares = script_seconds / len(programs), recording.lowering_seconds / len(programs)
        wishes = Wishes((end - time.monotonic()) / left, *shares, inputs, least_db)
        tell(f"Tuning {pte.name} with a budget of {wishes.seconds:.0f} s; Ctrl+C keeps what has helped so far.")
        with ScratchFolder() as folder:
            tuner = Tuner(recording, stages, methods, runner, folder, wishes, tell)
            try:
                with quietly():
                    tuner.run()
            except KeyboardInterrupt:
                tuner.tuning.notes.append("The trials were stopped with Ctrl+C.")
                return
            except FromnodeError as error:
                tuner.tuning.notes.append(f"Nothing was tried. {error}")
            finally:
                bundle.profiles = [*(bundle.profiles or ()), *tuner.profiles] or None
                tuner.tuning.notes += _deliver(tuner, pte, beside)


@passing_command
@recording_flags
@flag(
    "--budget",
    type=POSITIVE,
    metavar="SECONDS",
    help=f"the time for the trials ({_SCRIPTS_IN_A_BUDGET} times the script's)",
)
@inputs_flag("real inputs, in an .npz or .safetensors file; they also rank a quantized model's modules")
@flag(
    "--min-sqnr",
    type=click.FloatRange(0, 200),
    metavar="DB",
    help="also try what costs accuracy, down to this; or reach it",
)
@script_words
def run(no_browser: bool, budget: float | None, inputs: Path | None, min_sqnr: float | None, **script: Any) -> int:
    """Do as run does, and then lower again with each remedy that the program points at, and keep those that help.

    It writes NAME.tuned.pte beside the script's NAME.pte, and a Python file that makes the script write the same.
    """
    beside = Path.cwd() if script["as_module"] else Path(script["words"][0]).resolve().parent
    tune = functools.partial(_tune, time.monotonic(), beside, budget, inputs, min_sqnr)
    return run_script(Afterwards(Limits(), False, None, not no_browser, tune), **script)
