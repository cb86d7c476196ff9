"""A report's findings, as a terminal shows them."""

from collections.abc import Iterator, Sequence

from fromnode_graphs.findings.text import finding_lines
from fromnode_graphs.schema.answers import Finding, Report


def numbered_findings(report: Report, findings: Sequence[Finding]) -> Iterator[str]:
    for number, finding in enumerate(findings, 1):
        has_several = sum(it.program == finding.program for it in report.methods) > 1
        where = ", ".join(filter(None, [finding.program, finding.method if has_several else None]))
        yield from ["", *finding_lines(finding, f"{number}. {where and f'In {where}: '}")]
