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
    counts = json.loads(result.stdout)
    assert counts["with an origin"] >= 0.995 * counts["tensor ops"]
    assert counts["with that line"] >= 0.995 * counts["the file holds a line"]
    return counts


def test_seeded_slice():
    assert run("--only", "^(?!transformers)", "--sample", "12", "--jobs", "1")["programs"] >= 8


@pytest.mark.large
def test_whole_corpus():
    assert run()["programs"] >= 500
