import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_missing_service_fails_under_ci_run_whoever_calls_it(tmp_path):
    # In place of the whole suite, `make` asks for one service that no machine has.
    make = tmp_path / "make"
    make.write_text(f"#!/bin/sh\n{sys.executable} -c 'from tests.support.team import program; program(\"absent\")'\n")
    make.chmod(0o755)
    env = {name: value for name, value in os.environ.items() if name != "CI"}
    result = subprocess.run(ROOT / ".ci/run", env=env | {"PATH": f"{tmp_path}:{env['PATH']}"}, capture_output=True)
    assert b"Failed: absent is not installed" in result.stderr
