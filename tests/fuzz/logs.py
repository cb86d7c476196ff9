"""A fuzzer's round for pasted errors, from what the real runtime and exporter print."""

import functools
import io
import os
import re
import sys
import tempfile
import traceback
from pathlib import Path

from fromnode_graphs.findings.explain import explain
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.logs.log import read_log
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema.answers import Explanation
from tests.fuzz.mutations import garbled
from tests.support.scripts import python

ODD_NUMBERS = ["0", "1", "2", "3", "7", "-1", "999999999", "9" * 5000, "٣", ""]


def write_samples(folder):
    """In a process of its own, whose standard error is the runtime's log."""
    import fromnode
    from tests.scripts import crashes, device_errors

    for kind in [*device_errors.CASES, *crashes.CRASHES]:
        with Path(folder, f"{kind}.log").open("w") as log:
            os.dup2(log.fileno(), 2)
            try:
                with fromnode.record() as run:
                    program = crashes.CRASHES[kind]() if kind in crashes.CRASHES else device_errors.ship(kind)
                device_errors.run(program.buffer, kind)
            except Exception:  # noqa: BLE001 - the error is the sample.
                traceback.print_exc(file=log)
        run.save(Path(folder, f"{kind}.fromnode"))


@functools.cache
def samples():
    with tempfile.TemporaryDirectory() as folder:
        result = python("-m", __name__, folder, cwd=Path(__file__).parents[2])
        assert result.returncode == 0, result.stderr[-3000:]
        return [
            (log.read_text(), find_members(io.BytesIO(log.with_suffix(".fromnode").read_bytes()))[0].read().graphs)
            for log in sorted(Path(folder).glob("*.log"))
        ]


def log_round(rng):
    (text, graphs), (other_text, other_graphs) = rng.choices(samples(), k=2)
    graphs = other_graphs if rng.random() < 0.3 else graphs
    lines = text.splitlines() + (other_text.splitlines() if rng.random() < 0.3 else [])
    share = rng.choice((1, 1, 0.8, 0.3))
    text = rng.choice(("\n", "\n", "\r\n", "; ")).join(line for line in lines if rng.random() < share)
    share = rng.choice((0, 0.1, 0.5))
    text = re.sub(r"\d+", lambda it: rng.choice(ODD_NUMBERS) if rng.random() < share else it[0], text)
    content = text.encode(rng.choice(("utf-8", "utf-8", "utf-16")))
    log = read_log(garbled(content, rng) if rng.random() < 0.3 else content)
    is_bare = rng.random() < 0.2
    answer = explain(Stages(graphs[:1] if is_bare else graphs), log, is_bare=is_bare)
    nodes = {(graph.stage, node.id) for graph in graphs for node in graph.nodes}
    for finding in Explanation.model_validate_json(answer.to_json()).findings:
        assert all((it.stage, it.node) in nodes for it in finding.nodes)
    return bool(answer.findings)


if __name__ == "__main__":
    write_samples(sys.argv[1])
