"""Tries an installed fromnode, with no test tools: python -m scripts.main_job

It records a script, and has a worker lower a .pt2.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SCRIPT = Path(__file__).parents[1] / "tests/scripts/mixed.py"


def fromnode(*words: object) -> bytes:
    return subprocess.run(
        [sys.executable, "-m", "fromnode", *map(str, words)], stdout=subprocess.PIPE, check=True
    ).stdout


def report(*files: Path) -> Any:
    return json.loads(fromnode("report", *files, "--json"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        recording, pte = Path(folder, "m.fromnode"), Path(folder, "m.pte")
        fromnode("run", "--no-browser", "-o", recording, SCRIPT, pte)
        recorded, lowered = report(recording), report(pte.with_suffix(".pt2"))
        assert recorded["pte_bytes"] == pte.stat().st_size, recorded
        assert recorded["methods"] == lowered["estimates"], (recorded["methods"], lowered)
    print("A script was recorded, and its .pt2 was lowered to the same figures.")
