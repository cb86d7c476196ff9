"""Costs by call stack, for `profile` and `report`: as a table of functions, and as a file for flame graphs."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from fromnode.commands.flags import flag
from fromnode.commands.terminal import printable
from fromnode.output import write_output
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.call_stacks import Cost, by_function
from fromnode_graphs.findings.text import counted, ms_text, size_text
from fromnode_graphs.schema.graph import StackCost


class _Column(NamedTuple):
    cost: Cost
    text: Callable[[float], str]
    scale: int = 1
    """Collapsed stacks hold whole numbers."""


_COLUMNS = {
    "time": _Column("ms", ms_text, 1_000_000),
    "bytes": _Column("bytes", lambda size: size_text(int(size))),
    "peak": _Column("peak_bytes", lambda size: size_text(int(size))),
    "outside": _Column("outside_ops", lambda count: f"{count:,.0f}"),
}

collapsed_flag = flag("--collapsed", type=Path, metavar="OUT", help="also write the call stacks, for a flame graph")


def cost_flag(default: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    return flag(
        "--cost",
        type=click.Choice(list(_COLUMNS)[list(_COLUMNS).index(default) :]),
        default=default,
        help=f"what ranks the functions, and what --collapsed holds ({default})",
    )


def _holding(stacks: Sequence[StackCost] | None, cost: str) -> Sequence[StackCost]:
    if stacks and getattr(stacks[0], _COLUMNS[cost].cost) is not None:
        return stacks
    if stacks is None and cost == "time":
        raise BadInputError("This profile holds no call stacks; give its ETDump, or record it again.")
    raise BadInputError(f"These files hold no instructions, which --cost {cost} needs; add the .pte.")


def function_table(stacks: Sequence[StackCost] | None, cost: str, top: int) -> Iterator[str]:
    stacks = _holding(stacks, cost)
    shown = {name: it for name, it in _COLUMNS.items() if getattr(stacks[0], it.cost) is not None}
    tables = {name: by_function(stacks, it.cost) for name, it in shown.items()}
    yield "".join(f"{name:^22}" for name in shown).rstrip()
    yield f"{'own':>11}{'total':>11}" * len(shown) + "  function"
    names = sorted(tables[cost], key=tables[cost].__getitem__, reverse=True)
    for function in names[:top]:
        cells = (it.text(figure) if figure else "-" for name, it in shown.items() for figure in tables[name][function])
        yield "".join(f"{cell:>11}" for cell in cells) + f"  {function}"
    if names[top:]:
        yield f"and {counted(len(names) - top, 'more row')}"


def write_collapsed(path: Path, stacks: Sequence[StackCost] | None, cost: str) -> None:
    """Time is in nanoseconds. The one root says whose file it is."""
    column, lines = _COLUMNS[cost], []
    for stack in _holding(stacks, cost):
        if (amount := round(getattr(stack, column.cost) * column.scale)) > 0:
            frames = (printable(it).replace(";", ",") for it in (f"fromnode: {cost}", *stack.frames))
            lines.append(f"{';'.join(frames)} {amount}\n")
    write_output(path, "".join(lines).encode(), "list of stacks")
