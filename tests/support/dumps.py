"""Real ETDumps with their recordings, and what ExecuTorch's Inspector read in them."""

import functools
import io
import json
import tempfile
import zipfile
from pathlib import Path

from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.recording import write_bundle
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.timing.profile import make_profile

HOST = "forward, where it was exported"
_folder = tempfile.TemporaryDirectory(prefix="dumps-")


@functools.cache
def dumped(name):
    with zipfile.ZipFile(Path(__file__).parents[1] / "samples/dumps-1.6.zip") as archive:
        return Path(archive.extract(name, _folder.name))


@functools.cache
def graphs_of(name):
    return find_members(io.BytesIO(dumped(name).read_bytes()))[0].read().graphs


@functools.cache
def measured(tag, dump="both.etdp"):
    """The host's ticks are taken as microseconds, so that its figures are a thousand times any device's."""
    bundle = find_members(io.BytesIO(dumped("heavy.fromnode").read_bytes()))[0].read()
    bundle.profiles = [make_profile(Stages(bundle.graphs), dumped(dump).read_bytes(), HOST, ticks="us", host=tag)]
    return write_bundle(bundle)


def inspected(path):
    """The Inspector's events, for each sequence of events that ran."""
    return [block["events"] for block in json.loads(path.read_text()) if block["name"] == "Execute"]
