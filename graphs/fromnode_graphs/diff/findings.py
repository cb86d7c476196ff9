"""The findings that one build has and the other has not."""

import re
from collections.abc import Iterator

from fromnode_graphs.delegation import gaps_of
from fromnode_graphs.diff.changes import plain_line
from fromnode_graphs.findings.methods import methods_of
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.pairs.matches import expression_of
from fromnode_graphs.schema.answers import Finding, Report
from fromnode_graphs.schema.graph import SourceLine

_ONE_FOR_A_METHOD = ("memory_peak", "no_backend", "left_in_float")


def _code(line: SourceLine) -> str:
    return "".join(expression_of(line).split())


def _keys(finding: Finding) -> set[object]:
    """A finding is still there if any of these is. None holds a figure or a line's number."""
    if finding.kind in _ONE_FOR_A_METHOD or finding.kind == "unquantized_weight":
        return {(finding.kind, finding.advice if finding.kind == "unquantized_weight" else None)}
    codes = {_code(it) for it in finding.lines} - {""}
    return {(finding.kind, it) for it in codes or [re.sub(r"\S+:\d+|[\d.,]+", "", finding.text)]}


def _held(stages: Stages, report: Report) -> Iterator[object]:
    yield from (key for it in report.findings for key in _keys(it))
    # A report names only the first few of these.
    for graph in (it.last for it in methods_of(stages)):
        yield from (("partition_break", _code(it)) for node in gaps_of(graph) for it in stages.lines(graph, node))


def only_in(report: Report, other_stages: Stages, other: Report) -> list[Finding]:
    known = {key for it in other.findings for key in _keys(it)}
    found = [it for it in report.findings if known.isdisjoint(_keys(it))]
    known = {*_held(other_stages, other)} if found else known
    found = [it for it in found if known.isdisjoint(_keys(it))]
    return [it.model_copy(update={"lines": [*map(plain_line, it.lines)]}) for it in found]
