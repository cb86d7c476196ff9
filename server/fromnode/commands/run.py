"""`fromnode run`"""

from pathlib import Path
from typing import Any

from fromnode.commands.flags import flag, passing_command
from fromnode.commands.script import POSITIVE, Afterwards, inputs_flag, recording_flags, run_script, script_words
from fromnode_graphs.capture.trials.runner import SECONDS, Limits


@passing_command
@recording_flags
@flag("--no-trial", is_flag=True, help="do not load and run the .pte afterwards")
@flag("--trial-seconds", type=POSITIVE, default=SECONDS, help=f"the time for each method's trial run ({SECONDS:g})")
@flag("--trial-gib", type=POSITIVE, help="the memory for it (four fifths of what is free)")
@flag("--measure", is_flag=True, help="also time the .pte on this machine, and compare its outputs")
@inputs_flag("measure with these inputs, an .npz or .safetensors file (the script's examples)")
@script_words
def run(
    no_browser: bool,
    no_trial: bool,
    trial_seconds: float,
    trial_gib: float | None,
    measure: bool,
    inputs: Path | None,
    **script: Any,
) -> int:
    """Run an export script as python would, and record it from export to the .pte, also if it fails.

    Then it tries each method on this machine's runtime, and gives the verdict. Exits with the script's own code.
    """
    limits = None if no_trial else Limits(trial_seconds, trial_gib)
    return run_script(Afterwards(limits, measure or bool(inputs), inputs, not no_browser), **script)
