"""From a pasted error or a log to the nodes and lines that it is about."""

import re
from pathlib import PureWindowsPath

from fromnode_graphs.builder import is_internal
from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.findings.device.answers import SAME_BUILD
from fromnode_graphs.findings.device.calls import Calls
from fromnode_graphs.findings.device.messages import runtime_findings
from fromnode_graphs.findings.export_errors import Diagnosis, failure_findings, recognize
from fromnode_graphs.findings.methods import Method, by_program, methods_of
from fromnode_graphs.findings.stages import Stages, as_lines
from fromnode_graphs.findings.text import listed
from fromnode_graphs.provenance.places import frames_of, is_kept_by_torch, own_line
from fromnode_graphs.read.logs.log import Log
from fromnode_graphs.schema.answers import Explanation, Finding
from fromnode_graphs.schema.graph import Graph, Node, SourceLine

_FRAME = re.compile(r'File "([^"\n]{1,1000})", line (\d{1,9})[^\n]*(?:\n(?![^\n]*File ")([^\n]*))?')
_NOT_THE_MODEL = re.compile(r"^<|[/\\](sympy[/\\]|contextlib\.py|functools\.py|executorch[/\\]backends[/\\])")


def _frames_in(text: str) -> list[SourceLine]:
    frames = (SourceLine(file=file, line=int(line), code=code.strip()) for file, line, code in _FRAME.findall(text))
    return [frame for frame in frames if not is_internal(frame.file) and not _NOT_THE_MODEL.search(frame.file)]


def _nodes_on(graph: Graph, line: SourceLine) -> list[str]:
    """The text may come from another machine, where the same file has another folder."""
    place = PureWindowsPath(line.file).name, line.line

    def is_meant(node: Node) -> bool:
        kept = [it for it in frames_of(graph, node) if is_kept_by_torch(it) and not it.internal]
        ends = filter(None, [own_line(graph, node), *kept[-1:]])
        return any((PureWindowsPath(it.file).name, it.line) == place and it.code in line.code for it in ends)

    return [node.id for node in graph.nodes if is_meant(node)]


def _line_at_fault(text: str, kind: str) -> SourceLine | None:
    if kind == "data_dependent":
        # The model's own frames stand in the traceback above the message or, from a strict export, below it.
        own_code = re.search(r"(?:from user code|User Stack[^\n]*):\n(.*?)\n\n", text + "\n\n", re.DOTALL)
        frames = _frames_in(own_code[1] if own_code else text[: text.rfind("data-dependent expression")])
    else:
        frames = _frames_in(text.rpartition("Original traceback")[2].partition("\n\n")[0]) if kind == "crash" else []
    return frames[-1] if frames else None


def _export_findings(stages: Stages, text: str) -> list[Finding]:
    graphs = list(stages.graphs.values())
    failed = [graph for graph in graphs if graph.failure]
    if recorded := [it for it in failed if it.failure and it.failure.text.strip().partition("\n")[0][:200] in text]:
        return failure_findings(stages)[: len(recorded)]
    # The graph that ExecuTorch would have been at: the last one before emission.
    decomposed = [graph for graph in graphs if graph.outside_core is not None or graph.noted is not None]
    graph = next(iter(failed or decomposed[::-1] or graphs[::-1]))
    found = recognize(text, graph)
    if not found and "Original traceback" in text:
        errors = re.findall(
            r"^.*?\b(\w*(?:Error|Exception)\b[^\n]{0,300})", text[: text.rfind("Original traceback")], re.MULTILINE
        )
        found = Diagnosis(
            "crash", f"A pass failed on the op of this line{f', with {errors[-1]}' if errors else ''}.", None, []
        )
    if not found:
        return []
    finding = stages.finding(found.kind, found.text, found.advice, graph, found.nodes)
    if line := _line_at_fault(text, found.kind):
        finding = stages.finding(found.kind, found.text, found.advice, graphs[0], _nodes_on(graphs[0], line))
        finding.lines = [line]
    elif found.kind == "fixed_size":
        finding.lines = as_lines(size.frames[-1] for it in graphs for size in it.fixed_sizes or () if size.frames)
        finding.text += " The message does not say where; `fromnode run` on the script does."
    elif not found.nodes:
        finding.text += " These files hold no such op, so they may be of another model."
    return [finding]


def _runtime_findings(stages: Stages, methods: list[Method], log: Log, is_bare: bool) -> list[Finding]:
    """A log does not name its .pte, so each that it can be about answers under its own name."""
    answers = {
        its[0].file: runtime_findings(Calls(stages, its, is_bare=is_bare), log.messages) for its in by_program(methods)
    }
    for file, its in answers.items():
        for finding in its:
            finding.program = file
    findings: list[Finding] = []
    # Each has one answer for each error. An app can load several of them, and log an error of each.
    for alternatives in zip(*answers.values(), strict=True):
        fitting = [it for it in alternatives if it.kind != "other_build"]
        fitting = [it for it in fitting if it.nodes] or fitting
        if len(files := dict.fromkeys(it.program or "" for it in fitting)) > 1:
            for finding in fitting:
                finding.text += f" The log fits {listed(list(files))} alike."
        findings += fitting or alternatives
    return findings


def explain(stages: Stages, log: Log, *, is_bare: bool = False) -> Explanation:
    if stages.are_side_by_side:
        raise BadInputError("These are two exports side by side; give only the files of the build that wrote the log.")
    named = {message.name for message in log.messages if message.form == "method"}
    # A bare .pt2 does not say what its method will be called.
    methods = methods_of(stages)
    here = {method.name for method in methods if any(graph.method for graph in method.line)}
    asks_for_another = any(message.form == "no_method" for message in log.messages)
    if named and here and not is_bare and named.isdisjoint(here) and not asks_for_another:
        theirs, ours = (listed([*map(quoted, sorted(names))]) for names in (named, here))
        text = f"This log is about the method {theirs}, and this model has only {ours}."
        advice = f"{SAME_BUILD} If this is that build, have the app call one of its methods."
        return Explanation(findings=[Finding(kind="other_build", text=text, advice=advice, lines=[], nodes=[])])
    methods = [it for it in methods if it.name in named] or methods
    findings = _runtime_findings(stages, methods, log, is_bare) if log.messages else []
    # A backend's refusal of an op does not stop the export that logs it.
    if log.traceback and all(it.kind in ("error_code", "op_refused") for it in findings):
        findings[:0] = _export_findings(stages.whole(), log.traceback)
    return Explanation(findings=findings)
