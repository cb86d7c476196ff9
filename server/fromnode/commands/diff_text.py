"""A diff in words: for a terminal, and as a comment on a pull request."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from fromnode.commands.terminal import printable
from fromnode_graphs.findings.text import (
    counted,
    decibel_text,
    finding_lines,
    listed,
    ms_text,
    place_text,
    size_text,
    source_lines,
)
from fromnode_graphs.programs import method_label
from fromnode_graphs.schema.diff import Change, Diff, MethodDiff, TimeDifference

_MOST_LINES = 2
_MOST_IN_A_COMMENT = 8
_MOST_IN_BRIEF = 3

Row = tuple[str, str, str, str]
"""A figure's name, its old and new value, and the difference."""


def _count(count: int) -> str:
    return f"{count:,}"


def _signed(amount: Any, write: Callable[[Any], str]) -> str:
    return f"{'-' if amount < 0 else '+'}{write(abs(amount))}"


def _row(name: str, figures: tuple[Any, Any], write: Callable[[Any], str]) -> Iterator[Row]:
    old, new = figures
    if old is not None or new is not None:
        change = "" if old is None or new is None or old == new else _signed(new - old, write)
        share = f" ({(new - old) / old:+.1%})" if change and old and write is not _count else ""
        yield name, "-" if old is None else write(old), "-" if new is None else write(new), change + share


def _time_row(time: TimeDifference) -> Row:
    old, new = time.ms
    spread = f"{_signed(new - old, ms_text)} ± {ms_text(time.spread_ms)}"
    change = f"within the noise ({spread})" if time.is_noise else f"{spread} ({(new - old) / (old or 1):+.0%})"
    return "time", ms_text(old), ms_text(new), change


def _method_rows(method: MethodDiff) -> Iterator[Row]:
    yield "verdict", method.verdict[0] or "-", method.verdict[1] or "-", ""
    yield from _row("file", method.pte_bytes, size_text)
    yield from _row("arena", method.arena_bytes, size_text)
    yield from _row("partitions", method.partitions, _count)
    yield from _row("ops outside", method.outside_ops, _count)
    if method.sqnr_db:
        yield "accuracy", decibel_text(method.sqnr_db[0]), decibel_text(method.sqnr_db[1]), ""
    yield from [_time_row(method.time)] if method.time else []


def _label(method: MethodDiff) -> str:
    return method_label(method.name, method.program)


def _others(diff: Diff, quote: Callable[[str], str]) -> Iterator[str]:
    for source in dict.fromkeys(it.time.source for it in diff.methods if it.time):
        yield f"Times are {quote(source)}."
    for what, names in (("Libraries to link", diff.libraries), ("Kernels", diff.kernels)):
        parts = [
            f"{lead} {listed([*map(quote, its)])}"
            for lead, its in (("now", names.added), ("no longer", names.removed))
            if its
        ]
        yield from [f"{what}: {'; '.join(parts)}."] * bool(parts)
    versions = [
        f"{name} {old}{f' -> {new}' * (old != new)}" for name, (old, new) in diff.versions.items() if old and new
    ]
    yield from [f"Made with {', '.join(map(quote, versions))}."] * bool(versions)


def _costs(change: Change) -> str:
    parts = [
        change.pte_bytes and f"{_signed(change.pte_bytes, size_text)} file",
        change.peak_bytes and f"{_signed(change.peak_bytes, size_text)} {'arena' if change.kind == 'rest' else 'peak'}",
        change.outside_ops and f"{_signed(change.outside_ops, lambda it: counted(it, 'op'))} outside",
        change.ms and _signed(change.ms, ms_text),
    ]
    return ", ".join(it for it in parts if isinstance(it, str)) or "no cost in these figures"


def _where(diff: Diff, change: Change) -> str:
    method = method_label(change.method, change.program) if change.method and diff.methods[1:] else ""
    module = change.module + f" ({len(change.modules)} alike)" * (len(change.modules) > 1)
    return ", ".join(filter(None, [method, module]))


def _sentence(change: Change) -> str:
    return change.text + f". The builds part at {change.parts_at}" * bool(change.parts_at)


def _change_lines(diff: Diff, number: int, change: Change) -> Iterator[str]:
    where = _where(diff, change)
    lead = "Also:" if change.kind == "rest" else f"{number}."
    yield from ["", f"{lead} {_costs(change)}", f"  {where and f'In {where}: '}{_sentence(change)}."]
    yield from [f"  {change.reason}"] if change.reason else []
    for line in change.lines[:_MOST_LINES]:
        yield from source_lines(line.model_copy(update={"caller": None}), says_how=False)
    yield from [f"  and {counted(len(change.lines) - _MOST_LINES, 'more line')}"] * (len(change.lines) > _MOST_LINES)


def _shown(diff: Diff, top: int) -> tuple[list[Change], list[Change]]:
    """The first rows with what was not matched, and those that are left out."""
    ranked = [it for it in diff.changes if it.kind != "rest"]
    return ranked[:top] + diff.changes[len(ranked) :], ranked[top:]


def _left_out(changes: list[Change]) -> str:
    sums = {
        name: sum(getattr(it, name) or 0 for it in changes) for name in ("pte_bytes", "peak_bytes", "outside_ops", "ms")
    }
    return f"{counted(len(changes), 'smaller change')}: {_costs(changes[0].model_copy(update=sums))}"


def terminal_lines(diff: Diff, top: int) -> Iterator[str]:
    yield diff.summary
    for method in diff.methods:
        yield from ["", f"{_label(method):<14}{'old':>12}{'new':>12}"]
        yield from (
            f"  {name:<12}{old:>12}{new:>12}  {change}".rstrip() for name, old, new, change in _method_rows(method)
        )
    yield from ["", *others] if (others := [*_others(diff, str), *diff.notes]) else []
    shown, left_out = _shown(diff, top)
    for number, change in enumerate(shown, 1):
        yield from _change_lines(diff, number, change)
    yield from ["", f"And {_left_out(left_out)}. --top shows more."] if left_out else []
    for lead, findings in (("New finding: ", diff.new_findings), ("Gone: ", diff.gone_findings)):
        for it in findings:
            brief = it.model_copy(
                update={"lines": it.lines[:1]} | ({"advice": None} if findings is diff.gone_findings else {})
            )
            yield from ["", *finding_lines(brief, lead)]


def brief_lines(diff: Diff) -> Iterator[str]:
    """For the end of `fromnode run`."""
    totals = diff.totals
    rows = [
        *_row("file", totals.pte_bytes, size_text),
        *_row("arena", totals.arena_bytes, size_text),
        *_row("partitions", totals.partitions, _count),
    ]
    moved = ", ".join(f"{name} {change}" for name, _, _, change in rows if change)
    yield f"Since the last run: {diff.summary[0].lower()}{diff.summary[1:-1]}{moved and f'; {moved}'}."
    for change in [it for it in diff.changes if it.kind not in ("rest", "affected")][:_MOST_IN_BRIEF]:
        where = ", ".join(filter(None, [*map(place_text, change.lines[:1]), _where(diff, change)]))
        yield f"  {where and f'{where}: '}{change.text} ({_costs(change)})"


def _code(text: str) -> str:
    """Inside backticks nothing is markup, a mention or a link. Only a bar would still end a table's cell."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    plain = printable(text).replace("|", "\N{BROKEN BAR}")
    return f"{fence} {plain} {fence}" if "`" in text else f"`{plain}`" if plain.strip() else ""


def markdown_lines(diff: Diff, over_budget: list[str]) -> Iterator[str]:
    yield from [f"### fromnode: {diff.summary}", ""]
    yield from [*(f"- **Over budget:** {_code(it)}" for it in over_budget), ""] if over_budget else []
    for method in diff.methods:
        yield from [f"| {_code(_label(method))} | Old | New | Change |", "|---|--:|--:|---|"]
        yield from [*(f"| {' | '.join(row)} |" for row in _method_rows(method)), ""]
    shown, left_out = _shown(diff, _MOST_IN_A_COMMENT)
    yield from ["| Cost | Where | What |", "|---|---|---|"] if shown else []
    for change in shown:
        where = [_where(diff, change), *(f"{place_text(it)}  {it.code[:80]}" for it in change.lines[:1])]
        yield f"| {_costs(change)} | {'<br>'.join(filter(None, map(_code, where)))} | {_code(_sentence(change))} |"
    yield from ["", f"And {_left_out(left_out)}.", ""] if left_out else [""] * bool(shown)
    for lead, findings in (("New finding", diff.new_findings), ("Gone", diff.gone_findings)):
        yield from (f"- **{lead}:** {_code(it.text)}" for it in findings[:_MOST_IN_A_COMMENT])
    yield from (f"- {it}" for it in (*_others(diff, _code), *map(_code, diff.notes)))
