"""Real ETDumps with their recordings, and what ExecuTorch's Inspector read in them."""

import functools
import io
import json
import tempfile
import zipfile
from pathlib import Path

from fromnode_graphs.read.upload import find_members

_folder = tempfile.TemporaryDirectory(prefix="dumps-")


@functools.cache
def dumped(name):
    with zipfile.ZipFile(Path(__file__).parents[1] / "samples/dumps-1.6.zip") as archive:
        return Path(archive.extract(name, _folder.name))


@functools.cache
def graphs_of(name):
    return find_members(io.BytesIO(dumped(name).read_bytes()))[0].read().graphs


def inspected(path):
    """The Inspector's events, for each sequence of events that ran."""
    return [block["events"] for block in json.loads(path.read_text()) if block["name"] == "Execute"]
