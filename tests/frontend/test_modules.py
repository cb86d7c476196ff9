"""Runs the frontend's pure modules under Node's test runner."""

import re
import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.test.js")), ids=lambda path: path.name)
def test_frontend_properties(path):
    result = subprocess.run(["node", "--test-reporter=tap", path], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:]
    assert re.search(r"^# pass [1-9]", result.stdout, re.MULTILINE)
