"""Wrote dumps-1.6.zip: python -m tests.samples.write_dumps PYTHON

The scripts are recorded here, and their programs run by PYTHON, which has ExecuTorch 1.6 or later.
"""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.archives import entries_of, zipped
from tests.support.scripts import SCRIPTS, ran
from tests.support.weightless import without_weights

DUMPS = {
    "heavy": (("heavy",), ["5"]),
    "both": (("heavy",), ["2", "forward", "loop", "--tensors"]),
    "llama": (("llama", "--small"), ["3", "decode"]),
    "mixed": (("mixed",), ["1"]),
}


def without_local_paths(path):
    entries = entries_of(without_weights(path))
    for name, content in entries.items():
        if name.endswith("stages.json"):
            content = json.dumps(json.loads(content) | {"sources": None}).encode()
        entries[name] = re.sub(rb'(?<=")/[^" ]*/(?=site-packages/|tests/scripts/)', b"", content)
    return zipped(entries)


if __name__ == "__main__":
    heavy, packed = ran("heavy"), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in (heavy.recording, heavy.pte.with_suffix(".etrecord"), ran("llama", "--small").recording):
            archive.writestr(path.name, without_local_paths(path))
        archive.writestr("heavy.pte", without_weights(heavy.pte))
        for name, (script, words) in DUMPS.items():
            dump = ran(*script).pte.with_name(f"{name}.etdp")
            command = [sys.argv[1], SCRIPTS / "dump.py", ran(*script).pte, dump, *words]
            subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": ""})
            for path in (dump, dump.with_suffix(".json")):
                archive.write(path, path.name)
    with Path(__file__).with_name("dumps-1.6.zip").open("xb") as file:
        file.write(packed.getvalue())
