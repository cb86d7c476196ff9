"""Writes the examples: two recordings of MiniLM, and an error of its runtime.

Run it as `python -m scripts.make_shipped_example`. It needs ExecuTorch 1.5.1 or later, whose wheel can take a
profile, and downloads the model.
"""

import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from fromnode_graphs.read.recording import write_bundle
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema.model import Bundle

ROOT = Path(__file__).parents[1]
SCRIPT = ROOT / "tests/scripts/minilm.py"
EXAMPLES = ROOT / "frontend/static/examples"
UNKNOWN_TOKEN = """
import sys, torch
from executorch.runtime import Runtime
tokens = torch.tensor([[101, 7592, 40000, 102]])
Runtime.get().load_program(sys.argv[1]).load_method("forward").execute([tokens, torch.ones_like(tokens)])
"""


def for_anyone(bundle: Bundle) -> Bundle:
    """With the whole text of no file but this project's own."""
    assert bundle.sources and bundle.profiles
    bundle.sources.files = {SCRIPT.relative_to(ROOT).as_posix(): SCRIPT.read_text()}
    return bundle


def keep(recording: Path, name: str) -> None:
    (member,) = find_members(io.BytesIO(recording.read_bytes()))
    (EXAMPLES / name).write_bytes(write_bundle(for_anyone(member.read())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        recording, pte = Path(folder, "minilm.fromnode"), Path(folder, "minilm.pte")
        run = [sys.executable, "-m", "fromnode", "run", "--measure", "--no-browser", "-o", recording, SCRIPT, pte]
        subprocess.run(list(map(str, run)), check=True)
        keep(recording, "minilm.fromnode")
        log = subprocess.run(
            [sys.executable, "-c", UNKNOWN_TOKEN, pte], capture_output=True, text=True, check=False
        ).stderr
        (EXAMPLES / "minilm.log").write_text("".join(re.findall(r"(?m)^\[(?:op_|method)\w*\.cpp.*\n", log)))
        tune = ["-m", "fromnode", "tune", "--no-browser", "-o", recording, SCRIPT, pte, "--int8-embedding"]
        subprocess.run([sys.executable, *map(str, tune)], check=True)
        SCRIPT.with_name("minilm_tuned.py").unlink(missing_ok=True)
        keep(recording, "minilm-int8-embedding.fromnode")
