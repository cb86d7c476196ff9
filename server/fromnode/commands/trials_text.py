"""The trials of `fromnode tune`, and the ranking of quantized modules, as a terminal shows them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fromnode_graphs.findings.text import counted, decibel_text, ms_text, place_text, size_text
from fromnode_graphs.pairs.matches import expression_of
from fromnode_graphs.schema.answers import Report, Trial
from fromnode_graphs.schema.trials import Harm

_MOST_HARMS = 12


def _cut(code: str, most: int) -> str:
    return code if len(code) <= most else f"{code[: most - 3]}..."


def harm_lines(harms: Sequence[Harm], most: int = _MOST_HARMS) -> Iterator[str]:
    yield "The outputs, if only one module's weights or activations are quantized; the most harmful first:"
    yield f"{'weights':>10}{'activations':>13}{'in float':>11}  module"
    for it in harms[:most]:
        place = f"  {place_text(it.line)}  {_cut(expression_of(it.line), 60)}" if it.line else ""
        figures = f"{decibel_text(it.weights_db if it.bytes else None):>10}{decibel_text(it.activations_db):>13}"
        yield f"{figures}{size_text(it.bytes) if it.bytes else '-':>11}  {it.module or '(the model itself)'}{place}"
    yield from [f"and {counted(len(harms) - most, 'more module')}"] * (len(harms) > most)


def _figures(trial: Trial) -> str:
    columns: list[tuple[str, tuple[Any, Any], Callable[[Any], str]]] = [
        ("time", trial.ms, ms_text),
        ("file", trial.pte_bytes, size_text),
        ("arena", trial.arena_bytes, size_text),
        ("memory", trial.memory_bytes or (None, None), size_text),
        ("partitions", trial.partitions, str),
        ("accuracy", trial.sqnr_db, decibel_text),
    ]
    known = [
        (name, write(old), write(new)) for name, (old, new), write in columns if old is not None and new is not None
    ]
    return ", ".join(f"{name} {old}{f' -> {new}' * (old != new)}" for name, old, new in known)


def _trial_lines(trial: Trial) -> Iterator[str]:
    yield f"{'kept' if trial.kept else 'no':>6}  {trial.title}: {trial.why}."
    for line in trial.lines[:1]:
        more = f", and {counted(len(trial.lines) - 1, 'more line')}" * (len(trial.lines) > 1)
        yield f"        {place_text(line)}  {_cut(expression_of(line), 70)}{more}"
    yield from [f"        {figures}"] if (figures := _figures(trial)) else []


def tuned_lines(report: Report) -> Iterator[str]:
    for tuned in report.tuned or ():
        yield from ["", *harm_lines(tuned.harms)] if tuned.harms else []
        trials = [it for it in report.trials or () if it.program == tuned.program]
        of = f" of {tuned.program}" if tuned.program else ""
        yield from ["", f"Trials{of}, timed on one thread of the exporting machine ({tuned.host}):"] * bool(trials)
        yield from (line for it in (*trials, *filter(None, [tuned.result])) for line in _trial_lines(it))
        yield from ["Nothing was kept."] * bool(trials and not tuned.result)
        yield from ["", *tuned.notes] * bool(tuned.notes)
