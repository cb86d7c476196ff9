"""The ops that no backend took, and that a profile shows to be slow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from fromnode_graphs.findings.stages import Ranked, Stages
from fromnode_graphs.findings.text import ms_text, place_text
from fromnode_graphs.schema.profile import MethodTime, Profile, TimedInstruction

_LEAST_SHARE = 0.05
_MOST_FINDINGS = 3


def _of_method(stages: Stages, profile: Profile, method: MethodTime) -> Iterator[tuple[object, Ranked]]:
    graph = stages.graphs[method.stage]
    groups: defaultdict[tuple[object, ...], list[TimedInstruction]] = defaultdict(list)
    for it in method.instructions:
        if not it.delegated:
            groups[method.stage, it.op, it.line and (it.line.file, it.line.line)].append(it)
    for key, calls in groups.items():
        # A run that was interrupted there does not make an op slow, so it has to be slow in its fastest run too.
        ms, usual = sum(it.ms for it in calls), sum(it.min_ms or 0 for it in calls)
        if not method.ms or min(ms / method.ms, usual / (method.min_ms or method.ms)) < _LEAST_SHARE:
            continue
        share = ms / method.ms
        nodes = list(dict.fromkeys(node for it in calls for node in it.nodes))
        run = "the run" if method.runs > 1 else "the only run, which may be noise,"
        where = f" at {place_text(calls[0].line)}" if calls[0].line else ""
        measured = f"on the exporting machine ({profile.host})" if profile.host else f"in {profile.title}"
        text = f"{calls[0].op}{where} is not delegated, and takes {ms_text(ms)}, {share:.0%} of {run} {measured}."
        reason = next(filter(None, (stages.node(graph, node).not_delegated for node in nodes)), "")
        advice = (
            "Use ops that the backend takes in its place, or link ExecuTorch's optimized kernels."
            if any(it.delegated for it in method.instructions)
            else "Lower with a partitioner, such as XnnpackPartitioner; the portable kernels are not made for speed."
        )
        finding = stages.finding("slow_op", f"{text} {reason}".strip(), advice, graph, nodes)
        finding.method = method.name
        yield key, Ranked(share, finding)


def slow_ops(stages: Stages, profiles: Iterable[Profile]) -> list[Ranked]:
    """What several profiles show is said once, for the one in which it weighs most.

    The host's time stands in only for a method that no device has run, and comes after any device's.
    """
    runs = [(profile, method) for profile in profiles for method in profile.methods]
    on_device = {method.stage for profile, method in runs if not profile.host}
    found = [
        (key, Ranked(share * (_LEAST_SHARE if profile.host and on_device else 1), finding))
        for profile, method in runs
        if not (profile.host and method.stage in on_device)
        for key, (share, finding) in _of_method(stages, profile, method)
    ]
    worst = dict(sorted(found, key=lambda it: it[1].rank))
    return sorted(worst.values(), key=lambda it: -it.rank)[:_MOST_FINDINGS]
