"""What a release wrote, from tests/samples/write_release.py."""

import functools
import json
import shutil
import tempfile
from pathlib import Path

_folder = tempfile.TemporaryDirectory(prefix="release-")
TOKEN = "for-members"


@functools.cache
def released():
    shutil.unpack_archive(Path(__file__).parents[1] / "samples/release-1.zip", _folder.name)
    return Path(_folder.name)


def expected(part):
    return json.loads((released() / "expected.json").read_text())[part]


def released_store(folder):
    return shutil.copytree(released() / "store", folder / "store")
