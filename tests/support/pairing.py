"""Whether a .pte pairs with its own files where no digest says so: python -m tests.support.pairing PATTERN"""

import io
import re
import sys
import tempfile
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower

import fromnode
from fromnode_graphs.capture.jobs import make_stage
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.read.recording import write_bundle
from tests.differential.corpus import corpus
from tests.support.scripts import member_of


def refusal(source, pte):
    """None if the two pair."""
    try:
        member = member_of(pte, source)
        member.read()
        for stage in member.further:
            make_stage(member.program, stage, lambda _: None)
    except FromnodeError as error:
        return str(error)
    return None


def own_refusals(program, folder):
    """By the ending of each file that was refused."""
    pte = folder / "model.pte"
    torch.export.save(program, saved := io.BytesIO())
    pte.with_suffix(".pt2").write_bytes(saved.getvalue())
    with fromnode.record() as run:
        edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()], generate_etrecord=True)
        final = edge.to_executorch()
    pte.write_bytes(final.buffer)
    final.get_etrecord().save(pte.with_suffix(".etrecord"))
    bundle = run.bundle()
    bundle.graphs[-1].program.digest = None
    pte.with_suffix(".fromnode").write_bytes(write_bundle(bundle))
    found = {ending: refusal(pte.with_suffix(ending), pte) for ending in (".fromnode", ".etrecord", ".pt2")}
    return {ending: text for ending, text in found.items() if text}


if __name__ == "__main__":
    for name, build in corpus().items():
        if re.search(sys.argv[1], name):
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    print(name, own_refusals(build(), Path(scratch)) or "pairs", flush=True)
                except Exception as error:  # noqa: BLE001 - torch and ExecuTorch refuse many of these programs.
                    print(name, "was not shipped:", type(error).__name__, flush=True)
