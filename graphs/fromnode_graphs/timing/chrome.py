"""A profile's timeline in Chrome's trace event format, which Perfetto opens."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from fromnode_graphs.findings.text import place_text
from fromnode_graphs.programs import method_label
from fromnode_graphs.schema.profile import MethodTime, Profile


def _events(method: MethodTime) -> Iterator[dict[str, Any]]:
    yield {"ph": "M", "name": "thread_name", "args": {"name": method_label(method.name, method.program)}}
    for at, inner, start, ms in method.timeline:
        call = method.instructions[at]
        op = call if inner < 0 else call.inside[inner]
        facts: dict[str, Any] = {"instruction": call.instruction, "module": op.module}
        if op.line:
            facts |= {"source": f"{op.line.file}:{op.line.line}", "code": op.line.code}
        name = f"{op.op} at {place_text(op.line)}" if op.line else op.op
        kind = "delegate" if call.delegated else "kernel"
        yield {
            "ph": "X",
            "name": name,
            "cat": kind,
            "ts": round(start * 1000, 6),
            "dur": round(ms * 1000, 6),
            "args": facts,
        }


def chrome_trace(profiles: Sequence[Profile]) -> bytes:
    """Each profile is a process, and the median run of each of its methods a thread."""
    events = []
    for process, profile in enumerate(profiles, 1):
        events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": profile.title}})
        for thread, method in enumerate(profile.methods, 1):
            events += [event | {"pid": process, "tid": thread} for event in _events(method)]
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}, ensure_ascii=False).encode()
