"""A mutation fuzzer for the browser's .pte reader. The server must end as it does on the whole file."""

import io
import os
import random
import subprocess
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.read.archive import read_entries
from fromnode_graphs.read.pte.excerpt import PROGRAM_ENTRY, Excerpt, entry_for
from fromnode_graphs.read.pte.methods import read_ptd, read_pte
from tests.support.shipped import Mixed

ROUNDS = int(os.environ.get("FROMNODE_EXCERPT_ROUNDS", 1500))


def sound_files():
    program = torch.export.export(Mixed().eval(), (torch.arange(3),))
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    final = edge.to_executorch(ExecutorchBackendConfig(external_constants=True))
    return [final.buffer, *map(bytes, final._tensor_data.values())]


def mutated(content, chance):
    content = bytearray(content)
    for _ in range(chance.randrange(4)):
        at = chance.randrange(chance.choice([64, 600, len(content)]))
        fresh = chance.choice([chance.randbytes(1), b"\xff" * 4, bytes(4)])
        content[at : at + len(fresh)] = fresh
    return bytes(content[: chance.randrange(8, len(content))] if chance.random() < 0.15 else content)


def outcome(content, cut):
    """The excerpt if the server takes it, and else None. A file with two faults may be refused for either."""
    try:
        excerpt = cut(content)
        (read_pte if entry_for(content) == PROGRAM_ENTRY else read_ptd)(Excerpt.parse(excerpt))
    except BadInputError:
        return None
    return excerpt


def test_browsers_excerpt_ends_as_the_whole_file_does(tmp_path):
    chance, sound = random.Random(4), sound_files()
    files = [it for it in (mutated(chance.choice(sound), chance) for _ in range(ROUNDS)) if entry_for(it)]
    for number, content in enumerate(files):
        (tmp_path / str(number)).write_bytes(content)
    subprocess.run(["node", Path(__file__).parent / "excerpt.js", tmp_path], check=True, timeout=60 + ROUNDS / 50)
    kinds = set()
    for number, content in enumerate(files):
        whole = outcome(content, lambda it: read_entries(io.BytesIO(it))[0].content)
        cut = (tmp_path / f"{number}.excerpt").read_bytes()
        assert outcome(content, lambda _, cut=cut: cut) == whole, number
        kinds.add(type(whole))
    assert kinds == {bytes, type(None)}
