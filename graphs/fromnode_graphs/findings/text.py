"""A finding as lines for a terminal."""

from fromnode_graphs.schema import Finding

_MOST_LINES = 5


def finding_lines(finding: Finding, lead: str = "") -> list[str]:
    lines = [lead + finding.text]
    for line in finding.lines[:_MOST_LINES]:
        lines += [f"  {line.file}:{line.line}", *([f"    {line.code}"] if line.code else [])]
    if finding.lines[_MOST_LINES:]:
        lines.append(f"  and {len(finding.lines) - _MOST_LINES} more lines")
    return lines + ([f"  Try: {finding.advice}"] if finding.advice else [])
