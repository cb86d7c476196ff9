"""What `fromnode tune` tried, with its lines, and as the advice of the findings that it bears on."""

from collections.abc import Sequence

from fromnode_graphs.findings.methods import Method
from fromnode_graphs.findings.stages import Stages, merged
from fromnode_graphs.schema.answers import Finding, Report, Trial, Tuned
from fromnode_graphs.schema.trials import TriedRemedy

_MOST_LINES = 20
_REMEDIED = ("slow_op", "partition_break", "no_backend", "memory_peak")


def _trial(stages: Stages, tried: TriedRemedy, program: str | None) -> Trial:
    lines = merged(line for it in tried.nodes for line in stages.lines(stages.graphs[it.stage], it.node))
    return Trial(**vars(tried), lines=lines[:_MOST_LINES], program=program)


def _advise(finding: Finding, trials: Sequence[Trial]) -> None:
    """Keeping modules in float mends accuracy, and none of these."""
    places = {it.key for it in finding.lines}
    own = [it for it in trials if it.program == finding.program and it.remedy != "float_modules"]
    fitting = [it for it in own if places & {at.key for at in it.lines}]
    if fitting and finding.kind in _REMEDIED:
        trial = max(fitting, key=lambda it: (it.kept, -len(it.lines)))
        finding.advice = f"{trial.title}. That was tried, and {'kept' if trial.kept else 'not kept'}: {trial.why}."


def add_trials(report: Report, stages: Stages, methods: Sequence[Method]) -> None:
    trials, tuned = [], []
    for method in methods:
        if tuning := method.last.program and method.last.program.tuning:
            trials += [_trial(stages, it, method.file) for it in tuning.trials]
            result = _trial(stages, tuning.result, method.file) if tuning.result else None
            others = {name: it for name, it in vars(tuning).items() if name not in ("trials", "result")}
            tuned.append(Tuned(program=method.file, result=result, **others))
    report.trials, report.tuned = trials if tuned else None, tuned or None
    for finding in report.findings:
        _advise(finding, trials)
