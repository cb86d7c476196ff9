"""From files and an error's text to its lines, in Python and as a command."""

import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fromnode.storage.weightless import without_weights
from fromnode_graphs.findings.explain import explain
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.log import decoded, read_log
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema import Explanation


def explain_in(
    paths: Sequence[Path], content: bytes, limits: Mapping[str, Any], on_step: Callable[[str], None] = lambda _: None
) -> Explanation:
    log = read_log(decoded(content))
    members = find_members(io.BytesIO(without_weights(*paths)))
    if not log.messages and not log.traceback:
        return Explanation(findings=[])
    if len(members) == 1 and not members[0].program:
        return explain(Stages(members[0].read().graphs), log)
    # Only a lowering needs the server's parts, which are slow to import.
    from fromnode.reporting import make_program, opened_together

    with opened_together(paths, limits) as (service, models):
        make_program(service, models[0], on_step, "edge", only_if_given=True)
        answers = [Explanation.model_validate_json(service.findings.explanation(it.id, content)) for it in models]
    # An ETRecord's methods are models of their own, and the log may be of any.
    findings = [finding for answer in answers for finding in answer.findings]
    fitting = next((it for it in answers if all(found.kind != "other_build" for found in it.findings)), answers[0])
    return Explanation(findings=[it for it in findings if it.nodes] or fitting.findings)
