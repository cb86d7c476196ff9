"""fromnode against ExecuTorch, on programs that nobody here wrote.

Loading torch's test samples changes its settings, so they get a process of their own.
"""

import json
import subprocess
import sys

import pytest


def run(*flags):
    result = subprocess.run([sys.executable, "-m", "tests.differential", *flags], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr[-2000:]
    print(result.stdout)
    return json.loads(result.stdout)


def against_executorch(*flags):
    counts = run(*flags)
    assert counts["with an origin"] >= 0.995 * counts["tensor ops"]
    assert counts["with that line"] >= 0.995 * counts["the file holds a line"]
    return counts


def test_seeded_slice():
    assert against_executorch("--only", "^(?!transformers)", "--sample", "12", "--jobs", "1")["programs"] >= 8


@pytest.mark.large
def test_whole_corpus():
    assert against_executorch()["programs"] >= 500


@pytest.mark.large
def test_every_op_has_the_expression_of_an_eager_run():
    counts = run("--places")
    for stage in ("exported", "quantized", "edge"):
        placed = counts[f"{stage} ops"] + counts.get(f"{stage} ops that the eager run does not place", 0)
        assert counts[f"{stage} ops, right"] >= 0.995 * placed > 1000


@pytest.mark.large
def test_verdict_is_the_runtimes_and_a_bare_file_gives_no_false_alarm():
    counts = run("--verdicts", "--sample", "1000")
    assert counts["programs"] >= 500 and counts["programs that fail"] >= 50


@pytest.mark.large
def test_shortcuts_change_no_document_of_the_corpus():
    counts = run("--shortcuts")
    assert counts["edge, shortcuts kept"] >= max(500, 20 * counts.get("edge, shortcuts given up", 0))
