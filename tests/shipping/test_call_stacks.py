"""Expressions, callers and costs by call stack, as the commands print them."""

import inspect
import json
import re
from pathlib import Path

import pytest
import torch

import fromnode
from tests.scripts.expressions import Mixed
from tests.support import commands
from tests.support.dumps import dumped, measured
from tests.support.scripts import ran


@pytest.fixture(scope="module")
def run():
    return ran("helpers")


def underlined(text):
    return {code[len(pad) : len(pad + marks)] for code, pad, marks in re.findall(r"(?m)^(.*)\n( *)(\^+)$", text)}


def test_terminal_underlines_each_expression_and_names_the_users_frame(run):
    text = commands.fromnode("report", run.recording).stdout
    in_library, own_call = "(x * x).mean(-1, keepdim=True)", "self.norm(bent(self.stem(x)))"
    # The largest tensor is the partition's result, which a transpose of XNNPACK's own writes.
    assert underlined(text) == {"self.head(x)", "(x + 1).erf()", in_library, own_call}
    assert re.search(r"llama/norm.py:\d+, in norm\n.*\n.*\n  from your tests/scripts/helpers.py:22\n", text)
    assert "in or below" not in text
    assert underlined(commands.fromnode("trace", run.recording, "exported:mean").stdout) == {in_library, own_call}


def test_file_that_nobody_watched_does_not_claim_the_line(run):
    (finding,) = (it for it in fromnode.report(run.pte.with_suffix(".pt2")).findings if "erf" in it.text)
    assert [(it.line, it.or_below, it.column) for it in finding.lines] == [(22, True, None)]
    assert (
        "in or below this call; fromnode run" in commands.fromnode("trace", run.pte.with_suffix(".pt2"), "erf").stdout
    )


def collapsed(path):
    rows = (line.rpartition(" ") for line in path.read_text().splitlines())
    return {tuple(it.partition(" (")[0] for it in stack.split(";")[1:]): int(count) for stack, _, count in rows}


def test_costs_add_up_along_the_stack(run, tmp_path):
    def stacks(cost):
        commands.fromnode("report", run.recording, "--cost", cost, "--collapsed", tmp_path / "stacks", check=True)
        return collapsed(tmp_path / "stacks")

    top, norm = ("Segments.forward",), ("Segments.forward", "RMSNorm.forward")
    convolutions = 4 * (4 * 3 * 9 + 4 + 21 * 4 + 21)
    assert {key: stacks("bytes")[key] for key in (top, norm)} == {top: convolutions, norm: 4 * 64}
    assert stacks("peak")[top] == 4 * 21 * 64 * 64
    # erf and the cast of the 1 beside it, mean, and argmax.
    assert stacks("outside") == {(*top, "bent"): 2, (*norm, "RMSNorm._norm"): 1, top: 1}
    table = commands.fromnode("report", run.recording, "--by", "function", "--cost", "outside").stdout
    assert re.search(r"(?m) 1 +4  Segments.forward \(helpers.py\)$", table)


def test_time_by_stack_adds_up_to_the_run(tmp_path):
    files = dumped("heavy.fromnode"), dumped("heavy.etdp")
    profile = json.loads(commands.fromnode("profile", *files, "--json", "--collapsed", tmp_path / "stacks").stdout)
    lines = (tmp_path / "stacks").read_text().splitlines()
    assert sum(int(it.rpartition(" ")[2]) for it in lines) == pytest.approx(profile["total_ms"] * 1e6, abs=len(lines))
    table = commands.fromnode("profile", *files, "--by", "function").stdout
    assert re.search(r"time +bytes +peak +outside\n", table) and "in or below each line" in table


def test_expression_that_goes_on_below_says_so(tmp_path):
    with fromnode.record() as run:
        torch.export.export(Mixed(), (torch.ones(4),))
    run.save(tmp_path / "mixed.fromnode")
    text = commands.fromnode("trace", tmp_path / "mixed.fromnode", "sub").stdout
    last = Path(inspect.getfile(Mixed)).read_text().splitlines().index("            - spread(x)") + 1
    assert re.search(rf"self.inner\(x.tanh\(\)\)\n +\^{{20}} and on to line {last}\n", text)


def test_functions_of_a_bare_file_hold_all_its_weights_and_claim_no_op(run):
    table = commands.fromnode("report", run.pte.with_suffix(".pt2"), "--by", "function").stdout
    assert table.startswith("If it is lowered for XNNPACK")
    assert re.search(rf"(?m)^ +{4 * (21 * 4 + 21)} B .* forward \(helpers.py:23\) or below$", table)


def test_stacks_are_the_given_dumps_and_not_the_recordings_own(tmp_path):
    (tmp_path / "measured.fromnode").write_bytes(measured("this machine"))
    for name, recording in (("ours", tmp_path / "measured.fromnode"), ("plain", dumped("heavy.fromnode"))):
        commands.fromnode("profile", recording, dumped("heavy.etdp"), "--collapsed", tmp_path / name, check=True)
    assert (tmp_path / "ours").read_text() == (tmp_path / "plain").read_text() != ""
