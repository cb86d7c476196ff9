"""`fromnode report`"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from fromnode.commands.budgets import size
from fromnode.commands.call_stacks import collapsed_flag, cost_flag, function_table, write_collapsed
from fromnode.commands.findings import numbered_findings
from fromnode.commands.flags import command, dump_flags, flag, json_flag, model_flag
from fromnode.commands.local_sources import local_sources
from fromnode.commands.setting_flags import setting_flags
from fromnode.commands.terminal import json_text, printable, progress_line
from fromnode.commands.trials_text import tuned_lines
from fromnode.local import Local
from fromnode.output import check_output
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.libraries import RUNTIMES, selectable
from fromnode_graphs.findings.outputs import measured_text
from fromnode_graphs.findings.text import counted, listed, place_text, size_text
from fromnode_graphs.programs import method_label
from fromnode_graphs.schema.answers import Library, MethodFigures, ProgramFigures, Report

_BUDGETS = ("size", "arena", "memory", "partitions", "missing_kernels")
_MOST_ROWS = 5
_MOST_FUNCTIONS = 40
_ESTIMATED = "If it is lowered for XNNPACK with the default options:"


def _label(method: MethodFigures) -> str:
    return method_label(method.name, method.program)


def _files(report: Report) -> list[ProgramFigures]:
    if report.programs or not report.sizes or report.pte_bytes is None:
        return report.programs or []
    return [ProgramFigures(name="", pte_bytes=report.pte_bytes, sizes=report.sizes)]


def _figures(method: MethodFigures) -> str:
    parts = [
        method.instructions is not None and counted(method.instructions, "instruction"),
        method.partitions is not None and counted(method.partitions, "partition"),
        method.delegated_ops is not None and f"{counted(method.delegated_ops, 'op')} delegated",
        method.arena_bytes is not None and f"an arena of {size_text(method.arena_bytes)}",
        method.device_arena_bytes and f"{size_text(method.device_arena_bytes)} more on the GPU",
    ]
    return f"{_label(method)}: {', '.join(filter(None, parts)) or 'no figures, since no lowered graph is at hand'}"  # type: ignore[arg-type]


def _library(library: Library) -> Iterator[str]:
    since = f" (ExecuTorch {library.since} or later)" if library.since and not library.since.startswith("0.") else ""
    lines = f", for {listed([*map(place_text, library.lines)])}" if library.lines else ""
    yield f"  {library.name}{since}{lines}"
    names = {"CMake": library.cmake and f"{library.cmake} (-D{library.option}=ON)"}
    names |= {"Gradle": library.gradle, "SwiftPM": library.swiftpm}
    known = "; ".join(f"{tool} {name}" for tool, name in names.items() if name)
    yield from [f"    {known or listed(library.kernels)}"] if known or library.kernels else []


def _text(report: Report) -> Iterator[str]:
    for figures in report.estimates or report.methods:
        yield _figures(figures)
        if figures.memory_bytes is not None:
            yield f"  Its trial run took {size_text(figures.memory_bytes)}, with the weights and the backends' memory."
        if figures.measured:
            yield f"  {measured_text(figures.measured)}"
    for file in _files(report):
        beside = file.sizes.total - file.pte_bytes
        external = f", with {size_text(beside)} in .ptd files" if beside else ""
        yield f"{file.name or 'The .pte'} is {size_text(file.pte_bytes)}{external}:"
        for row in file.sizes.by_weight[:_MOST_ROWS]:
            held = f", in the {row.held_in}" if row.held_in else ""
            yield f"  {size_text(row.bytes):>10} {row.bytes / file.sizes.total:4.0%}  {row.name}{held}"
    yield from numbered_findings(report, report.findings)
    if not report.findings:
        yield from ["", "No findings." if report.verdict.status == "runs" else "What was checked gave no finding."]
    yield from tuned_lines(report)
    if report.libraries:
        yield from ["", "The app must link:", *(line for it in report.libraries for line in _library(it))]
    if kernels := sorted(
        {it for method in report.estimates or report.methods for it in selectable(method.kernels or [])}
    ):
        yield from ["", "For a selective build:", f'  -DEXECUTORCH_SELECT_OPS_LIST="{",".join(kernels)}"']


def _over_budget(report: Report, budgets: dict[str, int | None], has_failed: bool) -> Iterator[str]:
    has_kernels = all(method.kernels is not None for method in report.methods)
    figures: dict[str, list[tuple[str, int | None]]] = {
        "--max-size": [(f"the size of {it.name}", it.pte_bytes) for it in report.programs or ()]
        or [("the size of the .pte", report.pte_bytes)],
        "--max-arena": [(f"the arena of {_label(it)}", it.arena_bytes) for it in report.methods],
        "--max-memory": [(f"the memory that {_label(it)} took", it.memory_bytes) for it in report.methods],
        "--max-partitions": [(f"the number of partitions in {_label(it)}", it.partitions) for it in report.methods],
        "--max-missing-kernels": [
            (
                "the number of missing kernels",
                len({it.text for it in report.findings if it.kind == "missing_kernel"}) if has_kernels else None,
            )
        ],
    }
    for name, budget in zip(figures, budgets.values(), strict=True):
        for what, figure in figures[name] if budget is not None else ():
            if figure is None and not has_failed:
                remedy = "give a recording whose trial run succeeded" if name == "--max-memory" else "add the .pte"
                raise BadInputError(f"These files do not hold {what}, which {name} needs; {remedy}.")
            if budget is not None and figure is not None and figure > budget:
                yield f"Over budget: {what} is {figure:,}, and {name} allows {budget:,}."


@command
@click.argument("files", nargs=-1, required=True, type=Path, metavar="FILE...")
@json_flag
@flag("--runtime", default="", help=f"what your app has: {', '.join(RUNTIMES)}, or a file that lists its kernels")
@flag("--max-size", type=size, metavar="SIZE", help="the budget for the .pte, such as 50MiB")
@flag("--max-arena", type=size, metavar="SIZE", help="the budget for each method's planned memory")
@flag("--max-memory", type=size, metavar="SIZE", help="the budget for what each method's trial run took")
@flag("--max-partitions", type=click.IntRange(0), help="the budget for each method's partitions")
@flag("--max-missing-kernels", type=click.IntRange(0), help="the budget for kernels that the runtime (portable) lacks")
@flag("--by", type=click.Choice(["function"]), help="print each function's costs, in place of the findings")
@collapsed_flag
@cost_flag("bytes")
@dump_flags
@model_flag
@setting_flags("worker_seconds", "worker_gib", "reader_gib")
def run(
    files: Sequence[Path],
    as_json: bool,
    runtime: str,
    by: str | None,
    collapsed: Path | None,
    cost: str,
    ticks: str | None,
    method: str | None,
    label: str | None,
    **options: Any,
) -> int:
    """Say whether a program will run, and what to fix first.

    FILE is a recording, an ETRecord or a .pt2, a .pte with its .ptd files, or both. An ETDump adds the slow ops.
    Exits with 1 if the verdict is that it fails, or if a budget is passed.
    """
    budgets = {name: options.pop(f"max_{name}") for name in _BUDGETS}
    runtime = runtime or "portable" * (budgets["missing_kernels"] is not None)
    if collapsed:
        check_output(collapsed, "list of stacks", "--collapsed")
    with progress_line() as show:
        report = Local(files, options, show, ticks, method, label).report(runtime)
    local_sources(files)
    if collapsed:
        write_collapsed(collapsed, report.stacks, cost)
    text = [report.verdict.text, ""] * (not by) + [_ESTIMATED] * bool(report.estimates)
    text += function_table(report.stacks, cost, _MOST_FUNCTIONS) if by else _text(report)
    print(json_text(report) if as_json else "\n".join(map(printable, text)))
    has_failed = report.verdict.status == "fails"
    over = list(_over_budget(report, budgets, has_failed))
    for line in over:
        print(printable(line), file=sys.stderr)
    return int(has_failed or bool(over))
