"""`fromnode profile`"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from fromnode.commands.call_stacks import collapsed_flag, cost_flag, function_table, write_collapsed
from fromnode.commands.flags import command, dump_flags, flag, json_flag, model_flag
from fromnode.commands.local_sources import local_sources
from fromnode.commands.setting_flags import setting_flags
from fromnode.commands.terminal import json_text, printable, progress_line
from fromnode.local import Local
from fromnode.output import check_output, write_output
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.text import counted, ms_text, place_text
from fromnode_graphs.programs import method_label
from fromnode_graphs.schema.profile import Profile, Timed
from fromnode_graphs.sources.outgoing import outgoing
from fromnode_graphs.sources.paths import short_names
from fromnode_graphs.timing.chrome import chrome_trace

Rows = dict[tuple[object, str], Timed]
"""By what tells a row from others, and its label."""


def _by_line(profile: Profile) -> Rows:
    rows: Rows = {(it.file, f"{place_text(it)}  {it.code[:70]}"): it for it in profile.lines}
    return rows | {(None, f"(not placed: {it.name.lower()})"): it for it in profile.unplaced}


def _by_instruction(profile: Profile) -> Rows:
    return {
        (None, f"{name} 0:{it.instruction}  {it.op}  {place_text(it.line) if it.line else ''}".rstrip()): it
        for method in profile.methods
        for name in [method_label(method.name, method.program)]
        for it in method.instructions
    }


_TABLES: dict[str, Callable[[Profile], Rows]] = {
    "line": _by_line,
    "module": lambda profile: {(None, it.name or "(in no submodule)"): it for it in profile.modules},
    "op": lambda profile: {(None, it.name): it for it in profile.ops},
    "instruction": _by_instruction,
}


def _summary(profile: Profile) -> Iterator[str]:
    where = f", measured on the exporting machine ({profile.host}) and not on a device" if profile.host else ""
    yield f"{profile.title}{where}, with ticks taken as {profile.ticks}:"
    for it in profile.methods:
        spread = f"the median of {it.runs:,} runs, from {ms_text(it.min_ms or 0)} to {ms_text(it.max_ms or 0)}"
        yield f"  {method_label(it.name, it.program)}: {ms_text(it.ms)}, {spread if it.runs > 1 else 'in one run'}"
    if profile.load_ms:
        yield f"  Loading, apart from that: {ms_text(profile.load_ms)}"
    yield f"  Not placed on one line: {ms_text(profile.unplaced_ms)}"
    yield from (f"  {note}" for note in profile.notes)
    if any(it.or_below for it in profile.lines):
        yield "  These files hold only the callers, so time is in or below each line; fromnode run finds the exact one."


def _text(profiles: Sequence[Profile], by: str, cost: str, top: int) -> Iterator[str]:
    for profile in profiles:
        yield from (*_summary(profile), "")
        if by == "function":
            yield from (*function_table(profile.stacks, cost, top), *[""] * (profile is not profiles[-1]))
    if by == "function":
        return
    tables = [_TABLES[by](profile) for profile in profiles]
    keys = list({key: None for table in tables for key in table})
    keys.sort(key=lambda key: -max(table[key].ms for table in tables if key in table))
    if profiles[1:]:
        # The methods of an ETRecord each have their own profile of one dump.
        is_one = len({profile.title for profile in profiles}) == 1
        names = (it.methods[0].name + ", host" * bool(it.host) if is_one or it.host else it.title for it in profiles)
        yield "".join(f"{name[-16:]:>16}  " for name in names) + by
    for key in keys[:top]:
        cells = (
            f"{ms_text(table[key].ms):>11} {table[key].ms / (profile.total_ms or 1):4.0%}" if key in table else ""
            for table, profile in zip(tables, profiles, strict=True)
        )
        yield "".join(f"{cell:>16}  " for cell in cells) + key[1]
    if keys[top:]:
        yield f"and {counted(len(keys) - top, 'more row')}"


@command
@click.argument("files", nargs=-1, required=True, type=Path, metavar="FILE...")
@json_flag
@flag("--by", type=click.Choice([*_TABLES, "function"]), default="line", help="what to rank (line)")
@flag("--top", type=click.IntRange(1), default=20, help="how many rows to print (20)")
@flag("--chrome-trace", "trace", type=Path, metavar="OUT", help="also write the timeline, for Perfetto")
@collapsed_flag
@cost_flag("time")
@dump_flags
@model_flag
@setting_flags("worker_seconds", "worker_gib", "reader_gib")
def run(
    files: Sequence[Path],
    as_json: bool,
    by: str,
    top: int,
    trace: Path | None,
    collapsed: Path | None,
    cost: str,
    **options: Any,
) -> int:
    """Say where the time of a run went, by source line.

    FILE is an ETDump, with its recording, its ETRecord, or its .pt2 and .pte. Several dumps stand side by side.
    """
    if trace:
        check_output(trace, "trace", "--chrome-trace")
    if collapsed:
        check_output(collapsed, "list of stacks", "--collapsed")
    with progress_line() as show:
        reading = [options.pop(name) for name in ("ticks", "method", "label")]
        found = Local(files, options, show, *reading).profile()
    profiles = [found, *(found.beside or ())]
    if trace:
        lines = (
            it.line
            for one in profiles
            for method in one.methods
            for call in method.instructions
            for it in (call, *call.inside)
        )
        names = short_names({line.file for line in lines if line})
        write_output(trace, outgoing(chrome_trace(profiles), names), "trace")
    if collapsed:
        given = [it for it in profiles if not it.host]
        if len({it.title for it in given}) > 1:
            raise BadInputError("--collapsed holds the stacks of one ETDump; give one at a time.")
        write_collapsed(collapsed, [it for one in given or profiles for it in one.stacks or ()] or None, cost)
    local_sources(files)
    text = map(printable, _text(profiles, by, cost, top))
    print(json_text(found) if as_json else "\n".join(text))
    return 0
