"""A script that fails is told which of two similar lines is to blame."""

import re
import traceback

import pytest
import torch
from executorch.exir import ExecutorchBackendConfig, to_edge
from executorch.exir.pass_base import ExportPass

import fromnode
from fromnode_graphs.capture.watch import trail
from fromnode_graphs.findings.report import make_report
from tests.scripts import crashes
from tests.scripts.crashes import CRASHES
from tests.support.programs import then
from tests.support.scripts import SCRIPTS, bundle_of, culprits, python

SCRIPT = SCRIPTS / "crashes.py"
CULPRITS = culprits(crashes)


@pytest.mark.parametrize("kind", CULPRITS)
def test_record_keeps_the_failure_with_its_line_and_node(kind):
    with pytest.raises(Exception) as raised, fromnode.record() as run:
        CRASHES[kind]()
    finding = run.report().findings[0]
    assert (finding.kind, [(it.file, it.line) for it in finding.lines]) == (
        kind,
        [("tests/scripts/crashes.py", CULPRITS[kind])],
    )
    (failed,) = [graph for graph in run.bundle().graphs if graph.failure]
    assert [(it.stage, it.node) for it in finding.nodes] == [(failed.stage, *failed.failure.nodes)]
    assert f"{SCRIPT}:{CULPRITS[kind]}\n" in "".join(traceback.format_exception_only(raised.value))


@pytest.mark.parametrize("words", [["fixed_size", "--strict"], ["data_dependent", "--strict"], ["crash"]], ids=" ".join)
def test_run_prints_the_line_after_pythons_own_traceback(tmp_path, words):
    plain = python(SCRIPT, *words)
    watched = python("-m", "fromnode", "run", SCRIPT, *words, cwd=tmp_path)
    before, _, after = watched.stderr.partition("\nfromnode: ")
    assert "in or below" not in after

    def frames(text):
        return [it for it in re.findall(r'File "([^<].*)", line (\d+)', text) if "preloaded" not in it[0]]

    assert (watched.returncode, frames(before)) == (plain.returncode, frames(plain.stderr))
    assert set(re.findall(r"crashes.py:(\d+)", after)) == {str(CULPRITS[words[0]])}
    assert make_report(bundle_of(tmp_path / "crashes.fromnode").graphs).findings[0].kind == words[0]


def test_error_that_has_nothing_to_do_with_a_graph_blames_no_node():
    with pytest.raises(FileNotFoundError), fromnode.record() as run:
        to_edge(then(torch.sin))
        SCRIPTS.joinpath("nothing").read_text()
    (finding,) = run.report().findings
    assert (finding.nodes, [line.code for line in finding.lines]) == ([], ['SCRIPTS.joinpath("nothing").read_text()'])


def test_fault_of_the_watcher_ends_the_recording_and_not_the_script(monkeypatch):
    monkeypatch.delenv("FROMNODE_RAISE")
    monkeypatch.delattr(trail, "link_step")
    with fromnode.record() as run:
        assert to_edge(then(torch.sin)).to_executorch().buffer
    (exported,) = run.bundle().graphs
    assert "The recording stops early" in exported.notices[0]


class Remembers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(2, 2)
        self.register_buffer("seen", torch.zeros(2))

    def forward(self, x):
        self.seen.add_(self.project(x).sin().detach())
        return self.seen.cos()


@pytest.mark.parametrize(
    ("model", "code"),
    [(Remembers(), "self.seen.add_("), (crashes.NoOutVariant(), "crashes.sharpen(y)")],
    ids=["pass", "op"],
)
def test_failure_is_of_the_method_that_failed_and_not_of_the_last(model, code):
    class FailsOnAWrite(ExportPass):
        def call_operator(self, op, args, kwargs, meta):
            assert "copy_" not in str(op)
            return super().call_operator(op, args, kwargs, meta)

    with pytest.raises(Exception, match=r"copy_|out variants"), fromnode.record() as run:
        inputs = (torch.rand(2),) if isinstance(model, Remembers) else (torch.rand(2), torch.rand(2))
        programs = {
            "forward": torch.export.export(model, inputs),
            "later": torch.export.export(torch.nn.ReLU(), inputs[:1]),
        }
        to_edge(programs).to_executorch(ExecutorchBackendConfig(passes=[FailsOnAWrite()]))
    finding = run.report().findings[0]
    assert (finding.method, [code in it.code for it in finding.lines]) == ("forward", [True])
