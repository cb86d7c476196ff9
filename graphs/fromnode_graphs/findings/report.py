"""Will it run, and what should be fixed first?"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fromnode_graphs.findings.call_stacks import CallStacks
from fromnode_graphs.findings.dim_orders import refused_dim_orders
from fromnode_graphs.findings.export_errors import REFUSED, failure_findings, fixed_sizes, outside_core_ops, refusals
from fromnode_graphs.findings.heavy import duplicated_weights, unquantized_weights
from fromnode_graphs.findings.libraries import Runtime, runtime_named
from fromnode_graphs.findings.linking import missing_parts, needed_libraries
from fromnode_graphs.findings.methods import Method, by_program, methods_of
from fromnode_graphs.findings.outputs import slid_outputs, wrong_outputs
from fromnode_graphs.findings.partitions import partition_breaks
from fromnode_graphs.findings.peak import memory_peak
from fromnode_graphs.findings.sizes import by_key, file_sizes
from fromnode_graphs.findings.slow import by_time
from fromnode_graphs.findings.stages import FATAL, Ranked, Stages
from fromnode_graphs.findings.trials import add_trials
from fromnode_graphs.findings.unaccelerated import left_in_float, no_backend
from fromnode_graphs.findings.verdict import Tried, tried_methods, verdict_on
from fromnode_graphs.findings.weights import declared_weights, stored_weights
from fromnode_graphs.programs import programs_by_stage
from fromnode_graphs.read.pte.instructions import in_control_flow
from fromnode_graphs.schema.answers import Finding, MethodFigures, ProgramFigures, Report, Sizes
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.numbers import Numbers
from fromnode_graphs.schema.profile import Profile

_COSTS = ("slow_op", "partition_break", "memory_peak")


def _of_method(stages: Stages, method: Method, runtime: Runtime | None, weight_bytes: int) -> Iterator[Ranked]:
    last = method.last
    for graph in method.line:
        yield from fixed_sizes(stages, graph)
    # Whoever has written the file has already got past the check.
    if not (last.program and last.program.file):
        checked = [graph for graph in (*method.line, *stages.graphs.values()) if graph.outside_core is not None]
        yield from outside_core_ops(stages, checked[0]) if checked else ()
    yield from wrong_outputs(stages, last)
    yield from missing_parts(stages, last, runtime)
    yield from refused_dim_orders(stages, last)
    yield from no_backend(stages, last)
    yield from left_in_float(stages, method.line)
    yield from partition_breaks(stages, last)
    yield from memory_peak(stages, last, weight_bytes)


def _of_program(stages: Stages, methods: list[Method], runtime: Runtime | None) -> tuple[Sizes | None, list[Ranked]]:
    file, sizes = methods[0].last.program, None
    ranked: list[Ranked] = []
    if file and file.file_bytes:
        programs = [method.last for method in methods]
        weights = [weight for program in programs for weight in stored_weights(stages, program)]
        sizes = file_sizes(stages, programs, weights)
        total, whole = sizes.total, "the file" if sizes.total == file.file_bytes else "the files"
        ranked += duplicated_weights(stages, weights, total)
    else:
        unwritten = (
            next(
                graph
                for graph in method.line
                if (not graph.program and not graph.delegation) or graph is method.line[-1]
            )
            for method in methods
        )
        weights = [weight for graph in unwritten for weight in declared_weights(stages, graph)]
        total, whole = sum(group[0].size for group in by_key(weights)), "the weights"
    ranked += unquantized_weights(stages, weights, total, whole)
    for method in methods:
        for found in _of_method(stages, method, runtime, total):
            found.finding.method = method.name
            ranked.append(found)
    return sizes, ranked


def not_analysed(target: str) -> str:
    return f"The script compiles for {target}, which fromnode does not analyse, so nothing is known of that program."


def _not_analysed(stages: Stages) -> list[Ranked]:
    targets = dict.fromkeys(graph.other_target for graph in stages.graphs.values() if graph.other_target)
    return [Ranked(FATAL, Finding(kind="not_analysed", text=not_analysed(it), lines=[], nodes=[])) for it in targets]


def _is_settled(stages: Stages, finding: Finding, tried: Iterable[Tried], runtime: Runtime | None) -> bool:
    """Whether a static check's finding has been overtaken by what the runtime did."""
    for one in (it for it in tried if (it.method.name, it.method.file) == (finding.method, finding.program)):
        if any(it.kind == finding.kind and it.nodes[:1] == finding.nodes[:1] for it in one.findings):
            return True
        if finding.kind == "mixed_dim_order":
            # A run says nothing of the branches that it did not take.
            graph = one.method.last
            calls = {stages.node(graph, it.node).instruction for it in finding.nodes}
            return bool(one.ran) and calls.isdisjoint(in_control_flow(graph))
        return bool(one.ran) and finding.kind == "missing_kernel" and runtime is None
    return False


def _one_for_each_expression(ranked: Iterable[Ranked]) -> list[Ranked]:
    """The highest of those that only name a cost takes in what the others say."""
    kept: dict[object, Ranked] = {}
    for it in sorted(ranked, key=lambda it: -it.rank):
        finding = it.finding
        is_single = finding.kind in _COSTS and len(finding.lines) == 1
        key = (finding.program, finding.method, finding.lines[0].key) if is_single else id(it)
        if (first := kept.setdefault(key, it).finding) is not finding:
            first.text, first.advice = f"{first.text} {finding.text}", first.advice or finding.advice
    return list(kept.values())


def _in_order(ranked: Iterable[Ranked]) -> list[Finding]:
    """What several methods have alike is said once."""
    findings: dict[tuple[object, ...], Finding] = {}
    for _, finding in sorted(ranked, key=lambda it: -it.rank):
        key = finding.program, finding.text, *(f"{it.file}:{it.line}" for it in finding.lines)
        first = findings.setdefault(key, finding)
        if first.method != finding.method and first.nodes != finding.nodes:
            first.method, first.nodes = None, first.nodes + finding.nodes
    return list(findings.values())


def make_report(
    graphs: Iterable[Graph],
    runtime: str | None = None,
    *,
    is_bare: bool = False,
    errors: Mapping[str, str] | None = None,
    profiles: Sequence[Profile] = (),
    measurements: Iterable[Numbers] = (),
    with_stacks: bool = True,
) -> Report:
    """`is_bare` says that the stages are fromnode's own lowerings of a .pt2, and `errors` why some failed."""
    stages = Stages(graphs)
    methods = methods_of(stages)
    named, tried = runtime_named(runtime) if runtime else None, tried_methods(stages, methods)
    unlowered = [Finding(kind="not_lowered", text=it, lines=[], nodes=[]) for it in (errors or {}).values()]
    stopped = failure_findings(stages) + (refusals(stages, methods[0].line) if is_bare else [])
    ranked = [Ranked(FATAL + 1, it) for it in (*stopped, *(finding for one in tried for finding in one.findings))]
    ranked += [Ranked(FATAL, it) for it in unlowered]
    ranked += _not_analysed(stages) if not methods[0].program else ()
    files, foreseen = [], []
    for its in by_program(methods):
        sizes, found = _of_program(stages, its, named)
        for _, finding in found:
            finding.program = its[0].file
        ranked += (found := [it for it in found if not _is_settled(stages, it.finding, tried, named)])
        foreseen += [finding for rank, finding in found if rank == FATAL]
        if sizes and (file := its[0].last.program) and file.file_bytes:
            files.append(ProgramFigures(name=its[0].file or "", pte_bytes=file.file_bytes, sizes=sizes))
    # A lowering that failed on a copy without weights says nothing of the model, unless ExecuTorch's refusal is known.
    stopped += [it for it in unlowered if is_bare and REFUSED in it.text]
    # A script can also fail in what it does after it has made its programs.
    shipped = {graph.stage for method in methods if method.program for graph in method.line}
    if all(it.stage in shipped and not it.failure.during for it in stages.graphs.values() if it.failure):
        stopped = stopped[len(failure_findings(stages)) :]
    verdict = verdict_on(methods, tried, stopped, foreseen, is_bare=is_bare)
    report = Report(verdict=verdict, methods=[method.figures() for method in methods], findings=[])
    if is_bare:
        report.estimates = report.methods if methods[0].program else None
        report.methods = [MethodFigures(name=method.name) for method in methods]
    report.libraries = needed_libraries(stages, [it.program for it in methods if it.program]) or None
    if files:
        report.pte_bytes, report.sizes, report.programs = (
            files[0].pte_bytes,
            files[0].sizes,
            files if files[1:] else None,
        )
    if with_stacks:
        report.stacks = CallStacks(stages).costs([it.program for it in methods if it.program]) or None
    ranked = [*by_time(stages, ranked, profiles), *slid_outputs(stages, measurements)]
    report.findings = _in_order(_one_for_each_expression(ranked))
    programs = programs_by_stage(list(stages.graphs.values()))
    for finding in report.findings:
        finding.program = finding.program or next((programs.get(it.stage) for it in finding.nodes), None)
    add_trials(report, stages, methods)
    return report
