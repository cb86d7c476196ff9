"""`fromnode compare`"""

import time
from pathlib import Path
from typing import Any

import click

from fromnode.commands.flags import command, flag, json_flag
from fromnode.commands.setting_flags import setting_flags
from fromnode.commands.terminal import json_text, printable, progress_line
from fromnode.commands.trials_text import harm_lines
from fromnode.local import Local
from fromnode.output import check_output, write_output
from fromnode.saving import saved_page
from fromnode_graphs.findings.outputs import slid_output
from fromnode_graphs.provenance.places import own_line
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.numbers import Numbers


def _measured_on(numbers: Numbers) -> list[str]:
    """The command shows only a report that it has just made, which holds all of this."""
    assert numbers.files and numbers.inputs
    return [
        *(f"File: {file.name} (weights {file.fingerprint})" for file in numbers.files),
        f"Inputs: {numbers.inputs.name} (values {numbers.inputs.fingerprint})",
        f"Measured: {time.strftime('%Y-%m-%d %H:%M:%S %Z', time.localtime(numbers.measured))}",
    ]


def _rows(numbers: Numbers) -> list[str]:
    width = max((len(row.node) for row in numbers.rows), default=0)
    lines = [f"{'':{width}}" + "".join(f"{name:>15}" for name in numbers.columns)]
    for row in numbers.rows:
        figures = [
            f"{value:15.4g}" if value is not None else f"{'-' if at else 'exact':>15}"
            for at, value in enumerate(row.values)
        ]
        lines.append(f"{row.node:{width}}{''.join(figures)}  {'drop ' * bool(row.drop)}{row.non_finite or ''}".rstrip())
    return lines


def _report(numbers: Numbers, earlier: Graph, every_op: bool) -> list[str]:
    table = harm_lines(numbers.harms) if numbers.harms and not every_op else _rows(numbers)
    lines = [*_measured_on(numbers), *numbers.notes[1:], *table]
    first = next((row for row in numbers.rows if row.drop), None)
    slid = [*filter(None, [slid_output(numbers)])]
    if first is None:
        return [*lines, "No large drop.", *slid]
    line = own_line(earlier, next(node for node in earlier.nodes if node.id == first.against))
    place = [f"  {line.file}:{line.line}: {line.code}"] if line else []
    return [*lines, f"First large drop: {first.node}, against {first.against}", *place, *slid]


@command
@click.argument("first", type=Path, metavar="A")
@click.argument("second", type=Path, metavar="[B]", required=False)
@flag("--inputs", default="example", help="example (the default), random, or an .npz or .safetensors file")
@flag("--output", "-o", type=Path, help="also write a standalone page")
@flag("--every-op", is_flag=True, help="print each op's figures, in place of the ranking of the modules")
@json_flag
@setting_flags("worker_seconds", "worker_gib", "reader_gib")
def run(
    first: Path, second: Path | None, inputs: str, output: Path | None, every_op: bool, as_json: bool, **limits: Any
) -> int:
    """Measure a float .pt2 against its quantized one, or one .pt2 against its edge graph.

    Exits with 1 at a large drop, or if an output is below 20 dB.
    """
    paths = [path for path in (first, second) if path]
    if output:
        check_output(output, "page")
    with progress_line() as show, Local(paths, limits, show).compared(inputs) as (service, model, numbers):
        earlier = service.store.stages.graph(model.id, "exported")
        if output:
            page = saved_page(service, model.id, f"tab=numbers&overlay=numbers:{model.numbers[0]}:0")
            write_output(output, page.encode(), "page")
    print(
        json_text(numbers, exclude_none=False)
        if as_json
        else "\n".join(map(printable, _report(numbers, earlier, every_op)))
    )
    return int(any(row.drop for row in numbers.rows) or bool(slid_output(numbers)))
