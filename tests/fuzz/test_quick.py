"""Short seeded runs of the fuzzers. `make fuzz` runs the long ones."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz.readers import ROUNDS, accepts
from tests.support.archives import sample
from tests.support.server import Server


@pytest.mark.parametrize("target", ROUNDS)
def test_reader_accepts_or_refuses_but_never_crashes(target):
    rounds = {"archive": 1200, "expression": 5000}.get(target, 200)
    assert {accepts(target, seed) for seed in range(rounds)} == {True, False}


def test_browsers_zip_reader_never_crashes():
    result = subprocess.run(["node", Path(__file__).parent / "zip.js", "300", "600"], capture_output=True, text=True)
    assert "600 rounds" in result.stdout, result.stderr


def test_api_never_answers_5xx_or_outside_its_schema(server, tmp_path):
    model_id = server.lowered_into(tmp_path / "data", sample("nested_cond"))
    with Server(tmp_path / "data") as own:
        # Random ids only ever meet a 404, so a second run names a real model.
        real = f'[parameters]\nid = "{model_id}"\nstage = "edge"\n'
        only_a_models = ["--include-path-regex", "[{]id[}]", "--exclude-method", "DELETE"]
        for config, flags in ((real, only_a_models), ("", [])):
            (tmp_path / "schemathesis.toml").write_text(config)
            command = [Path(sys.executable).parent / "st", "run", f"{own.url}/openapi.json", "--seed", "1", *flags]
            command += ["--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"]
            command += ["--max-examples", os.environ.get("FROMNODE_API_EXAMPLES", "10")]
            result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
            assert result.returncode == 0, result.stdout[-5000:]
