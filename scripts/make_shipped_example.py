"""Writes the examples: three recordings of MiniLM, and an error of its runtime.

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

ROOT = Path(__file__).parents[1]
SCRIPT = ROOT / "tests/scripts/minilm.py"
IN_FLOAT = ROOT / "benchmarks/public_models.py"
EXAMPLES = ROOT / "frontend/static/examples"
UNKNOWN_TOKEN = """
import sys, torch
from executorch.runtime import Runtime
tokens = torch.tensor([[101, 7592, 40000, 102]])
Runtime.get().load_program(sys.argv[1]).load_method("forward").execute([tokens, torch.ones_like(tokens)])
"""


def record(name: str, command: str, script: Path, *words: object) -> None:
    """The example has the whole text of no file but this project's own."""
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, name)
        arguments = ["-m", "fromnode", *command.split(), "--no-browser", "-o", recording, script, *words]
        subprocess.run([sys.executable, *map(str, arguments)], check=True)
        (member,) = find_members(io.BytesIO(recording.read_bytes()))
        bundle = member.read()
    assert bundle.sources
    bundle.sources.files = {script.relative_to(ROOT).as_posix(): script.read_text()}
    (EXAMPLES / name).write_bytes(write_bundle(bundle))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        pte = Path(folder, "minilm.pte")
        record("minilm.fromnode", "run --measure", SCRIPT, pte)
        failed = subprocess.run([sys.executable, "-c", UNKNOWN_TOKEN, pte], capture_output=True, text=True, check=False)
        (EXAMPLES / "minilm.log").write_text("".join(re.findall(r"(?m)^\[(?:op_|method)\w*\.cpp.*\n", failed.stderr)))
        record("minilm-int8-embedding.fromnode", "run", SCRIPT, pte, "--int8-embedding")
        record("minilm-tuned.fromnode", "tune", IN_FLOAT, "minilm", pte)
        IN_FLOAT.with_name("minilm_tuned.py").unlink(missing_ok=True)
