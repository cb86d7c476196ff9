"""A dump's events as runs of calls, with loading apart and each stretch of time in one place."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.read.etdump import Event

KERNEL_CALL, DELEGATE_CALL = "OPERATOR_CALL", "DELEGATE_CALL"
JUMP_CALL, MOVE_CALL, FREE_CALL = "JF_CALL", "MOVE_CALL", "FREE_CALL"

_CALLS = (KERNEL_CALL, DELEGATE_CALL, JUMP_CALL, MOVE_CALL, FREE_CALL)
_NATIVE = "native_call_"
_RUN = "Method::execute"
_LOADING = ("Program::", "Method::init")
_UNITS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0}
_CLOCK = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([kMG]?)Hz")


class Call(NamedTuple):
    """One execution of one instruction."""

    event: Event
    kernel: str
    """What the kernel calls itself, if it logged that. Its own event only repeats the call's time."""
    inner: list[Event]


class Run(NamedTuple):
    event: Event
    calls: list[Call]


class Dump(NamedTuple):
    runs: list[Run]
    load_ticks: int
    unfinished: int


def ms_per_tick(unit: str) -> float:
    """A dump does not say what its clock counts."""
    if unit in _UNITS:
        return _UNITS[unit]
    if (clock := _CLOCK.fullmatch(unit)) and float(clock[1]):
        return 1000 / (float(clock[1]) * {"": 1, "k": 1e3, "M": 1e6, "G": 1e9}[clock[2]])
    raise BadInputError(f"{quoted(unit)} is no unit of ticks; give ns, us, ms, or a clock rate such as 400MHz.")


def _covered(events: Iterable[Event]) -> int:
    """One event of loading lies inside another."""
    total = reached = 0
    for event in sorted(events, key=lambda it: it.start):
        total += max(0, event.end - max(event.start, reached))
        reached = max(reached, event.end)
    return total


def _checked(run: Run) -> Run:
    # A run can outlast a whole turn of a 32-bit clock, which its own two ticks do not show.
    if (early := run.event.start - run.calls[0].event.start) > 0 and early % 2**32 > 2**31:
        run = run._replace(event=run.event._replace(start=run.event.start - 2**32 * (early // 2**32 + 1)))
    if sum(call.event.end - call.event.start for call in run.calls) > run.event.end - run.event.start:
        raise BadInputError(
            "In this ETDump the instructions take longer than their run, as when threads share one tracer; "
            "profile one method at a time."
        )
    return run


def find_runs(blocks: list[list[Event]]) -> Dump:
    """An event is logged when it ends, so what lies inside it comes before it."""
    runs, loading, unfinished = [], [], 0
    for block in blocks:
        calls: list[Call] = []
        inside: list[Event] = []
        for event in block:
            if event.instruction >= 0 and not event.is_inner and event.name in _CALLS:
                own = [it for it in inside if it.instruction == event.instruction]
                kernel = next((it.name for it in own if not it.is_inner and it.name.startswith(_NATIVE)), "")
                calls.append(Call(event, kernel.removeprefix(_NATIVE), [it for it in own if it.is_inner]))
                inside = []
            elif event.name == _RUN:
                # A method that only returns a constant has no instructions.
                runs += [_checked(Run(event, calls))] if calls else []
                calls, inside = [], []
            elif event.name.startswith(_LOADING):
                loading.append(event)
            else:
                inside.append(event)
        unfinished += bool(calls)
    if not runs:
        raise BadInputError(
            "This ETDump times no finished run; build the runtime with EXECUTORCH_ENABLE_EVENT_TRACER, "
            "and write the dump after execute has returned."
        )
    return Dump(runs, _covered(loading), unfinished)
