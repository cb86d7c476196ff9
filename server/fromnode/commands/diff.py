"""`fromnode diff`"""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from fromnode.commands.budgets import Growth, growth_in, size
from fromnode.commands.diff_text import markdown_lines, terminal_lines
from fromnode.commands.flags import command, dump_flags, flag, json_flag, model_flag
from fromnode.commands.setting_flags import setting_flags
from fromnode.commands.terminal import json_text, printable, progress_line
from fromnode.errors import needs_extra
from fromnode.local import Local
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.programs import method_label
from fromnode_graphs.schema.diff import Diff

_BUDGETS = {"size": "pte_bytes", "arena": "arena_bytes", "partition": "partitions", "time": "ms"}
_TITLES = {"size": "the file of", "arena": "the arena of", "partition": "the partitions of", "time": "the time of"}
_BYTES = growth_in(size, "100KiB")


def _over_budget(diff: Diff, budgets: Mapping[str, Growth]) -> Iterator[str]:
    """A method that only one build has counts in the size alone, and a time within the noise is no growth."""
    for name, budget in budgets.items():
        methods = [it for it in diff.methods if not it.only_in]
        figures = [
            (f"{_TITLES[name]} {method_label(it.name, it.program)}", it, getattr(it, _BUDGETS[name])) for it in methods
        ]
        for what, method, pair in [("the size", None, diff.totals.pte_bytes)] if name == "size" else figures:
            if not pair or None in pair:
                if diff.verdict[1] == "fails" or diff.verdict[0] == "fails":
                    continue
                remedy = (
                    "that takes a --measure that succeeds, or an ETDump of each"
                    if name == "time"
                    else "add the .pte of each"
                )
                raise BadInputError(f"These builds do not both hold {what}, which --max-{name}-growth needs; {remedy}.")
            if not budget.allows(*pair) and not (name == "time" and method and method.time and method.time.is_noise):
                old, new = (f"{it:,.3f} ms" if name == "time" else f"{it:,}" for it in pair)
                yield f"{what} grew from {old} to {new}, and --max-{name}-growth allows {budget.typed}"


@command
@click.argument("old", type=Path)
@click.argument("new", type=Path)
@flag("--old", "with_old", multiple=True, type=Path, metavar="FILE", help="a .pte, .ptd or ETDump of OLD; may repeat")
@flag("--new", "with_new", multiple=True, type=Path, metavar="FILE", help="the same for NEW")
@json_flag
@flag("--markdown", is_flag=True, help="print a short comment for a pull request")
@flag("--top", type=click.IntRange(1), default=10, help="how many changes to print (10)")
@flag("--measure", is_flag=True, help="time the two .pte files in turns, on this machine")
@flag("--measure-seconds", type=click.FloatRange(0.1, 3600), default=4.0, help="about how long for each method (4)")
@flag("--max-size-growth", type=_BYTES, metavar="GROWTH", help="the budget for the files, such as 100KiB or 2%")
@flag("--max-arena-growth", type=_BYTES, metavar="GROWTH", help="the budget for each method's planned memory")
@flag(
    "--max-partition-growth", type=growth_in(int, "2"), metavar="GROWTH", help="the budget for each method's partitions"
)
@flag(
    "--max-time-growth",
    type=growth_in(lambda it: float(it.removesuffix("ms")), "2ms"),
    metavar="GROWTH",
    help="the budget for each method's time, such as 2ms or 5%",
)
@dump_flags
@model_flag
@setting_flags("worker_seconds", "worker_gib", "reader_gib")
def run(
    old: Path,
    new: Path,
    with_old: Sequence[Path],
    with_new: Sequence[Path],
    as_json: bool,
    markdown: bool,
    top: int,
    measure: bool,
    measure_seconds: float,
    **options: Any,
) -> int:
    """Say what became larger or slower between two builds, and why.

    OLD and NEW are recordings, or any files that report takes. Exits with 1 if a budget is passed, or if the
    verdict has turned to "fails".
    """
    if as_json and markdown:
        raise BadInputError("--json and --markdown contradict each other; pass one of them.")
    budgets = {name: it for name in _BUDGETS if (it := options.pop(f"max_{name}_growth"))}
    reading = [options.pop(name) for name in ("ticks", "method", "label")]
    given = [old, *with_old], [new, *with_new]
    with contextlib.ExitStack() as stack:
        show, timer = stack.enter_context(progress_line()), None
        if measure:
            with needs_extra("executorch"):
                from fromnode_graphs.capture.trials.two_files import measuring
            timer = stack.enter_context(measuring(given, measure_seconds))
            show("Timing the two in turns")
        diff = Local(given[0], options, show, *reading).diff(Local(given[1], options, show, *reading), timer)
    over, refusal = [], None
    try:
        over = list(_over_budget(diff, budgets))
    except BadInputError as error:
        refusal = error
    text = markdown_lines(diff, over) if markdown else terminal_lines(diff, top)
    print(json_text(diff) if as_json else "\n".join(map(printable, text)))
    for line in over:
        print(printable(f"Over budget: {line}."), file=sys.stderr)
    if refusal:
        raise refusal
    verdicts = [diff.verdict, *(it.verdict for it in diff.methods)]
    return int(bool(over) or any(before != "fails" == after for before, after in verdicts))
