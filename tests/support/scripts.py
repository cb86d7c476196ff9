"""The export scripts of tests/scripts, each run once, under `fromnode run`."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.upload import find_members
from tests.support.preloading import PRELOAD_THIS
from tests.support.sharing import new_folder, once_per_run
from tests.support.weightless import without_weights

SCRIPTS = Path(__file__).parents[1] / "scripts"


class Ran(NamedTuple):
    result: subprocess.CompletedProcess
    recording: Path
    pte: Path

    @property
    def data(self):
        return sorted(self.pte.parent.glob("*.ptd"))


def python(*words, env=PRELOAD_THIS, **options):
    env = os.environ | {"FROMNODE_NO_BROWSER": "1"} | env
    return subprocess.run([sys.executable, *map(str, words)], env=env, capture_output=True, text=True, **options)


@once_per_run
def ran(name, *flags, options=()):
    """For a script that takes the path of its .pte first."""
    folder = new_folder()
    recording, pte = folder / f"{name}.fromnode", folder / f"{name}.pte"
    result = python("-m", "fromnode", "run", *options, "-o", recording, SCRIPTS / f"{name}.py", pte, *flags)
    assert result.returncode == 0, result.stderr[-3000:]
    return Ran(result, recording, pte)


def culprits(module):
    """The number of each line that is marked `# culprit: KIND ...`, by kind."""
    lines = enumerate(Path(module.__file__).read_text().splitlines(), 1)
    return {kind: number for number, line in lines for kind in line.partition("# culprit: ")[2].split()}


def member_of(*paths):
    (member,) = find_members(io.BytesIO(without_weights(*paths)))
    return member


def bundle_of(*paths):
    return member_of(*paths).read()


@once_per_run
def stock(name, *flags):
    """The same script without fromnode: its .pte, and ExecuTorch's own figures by method."""
    pte = new_folder() / f"{name}.pte"
    result = python(SCRIPTS / "stock_figures.py", SCRIPTS / f"{name}.py", pte, *flags)
    assert result.returncode == 0, result.stderr[-3000:]
    return pte, json.loads(pte.with_suffix(".json").read_text())


def code_by_call(bundle, stage="program"):
    """For each kernel, delegate call and node of a blob: its op, and the code of the lines that it leads to."""
    stages = Stages(bundle.graphs)
    graph = stages.graphs[stage]
    calls = [node for node in graph.nodes if node.op == "call_function"]
    return [(node.target.rpartition(":")[2], {it.code for it in stages.lines(graph, node.id)}) for node in calls]
