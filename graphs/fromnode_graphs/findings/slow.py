"""The ops that no backend took, and that a profile shows to be slow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fromnode_graphs.findings.stages import Ranked, Stages
from fromnode_graphs.findings.text import listed, ms_text, place_text
from fromnode_graphs.schema.profile import MethodTime, Profile, TimedInstruction

_LEAST_SHARE = 0.05
_MOST_FINDINGS = 3
TUNE = "`fromnode tune` on the script tries other forms of such ops, and keeps those that are faster."


def _of_method(stages: Stages, profile: Profile, method: MethodTime) -> Iterator[tuple[object, Ranked]]:
    graph = stages.graphs[method.stage]
    groups: defaultdict[tuple[object, ...], list[TimedInstruction]] = defaultdict(list)
    for it in method.instructions:
        if not it.delegated:
            groups[method.stage, (it.line.file, it.line.line) if it.line else it.op].append(it)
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
        ops = [*dict.fromkeys(it.op for it in sorted(calls, key=lambda it: -it.ms))]
        verbs = "are not delegated, and take" if ops[1:] else "is not delegated, and takes"
        text = f"{listed(ops)}{where} {verbs} {ms_text(ms)}, {share:.0%} of {run} {measured}."
        reason = next(filter(None, (stages.node(graph, node).not_delegated for node in nodes)), "")
        advice = (
            TUNE
            if any(it.delegated for it in method.instructions)
            else "Lower with a partitioner, such as XnnpackPartitioner; the portable kernels are not made for speed."
        )
        finding = stages.finding("slow_op", f"{text} {reason}".strip(), advice, graph, nodes)
        finding.method = method.name
        yield key, Ranked(share, finding)


def _slow_ops(stages: Stages, profiles: Iterable[Profile]) -> list[Ranked]:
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


def by_time(stages: Stages, ranked: Iterable[Ranked], profiles: Sequence[Profile]) -> list[Ranked]:
    """Adds the slow ops. For a method that was timed they take the place of the gaps, which only stand for time."""
    timed = {method.stage for profile in profiles for method in profile.methods if method.runs > 1}
    kept = [it for it in ranked if it.finding.kind != "partition_break" or it.finding.nodes[0].stage not in timed]
    return kept + _slow_ops(stages, profiles)
