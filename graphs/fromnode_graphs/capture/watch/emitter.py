"""Sees which node each instruction is emitted for. ExecuTorch's own map leaves out branches, views and sizes."""

import bisect
import itertools
from collections.abc import Callable
from typing import Any

import torch

from fromnode_graphs.capture.live import Live, nodes_by_id
from fromnode_graphs.capture.patches import Patch, replaced
from fromnode_graphs.capture.watch.features import Feature, needed_for
from fromnode_graphs.read.pte.emission import Emission, link_program
from fromnode_graphs.read.pte.excerpt import Excerpt, cut_excerpt
from fromnode_graphs.read.pte.instructions import read_method
from fromnode_graphs.read.pte.methods import Pte, read_pte
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.targets import DELEGATE

# A key of `node.meta`: the numbers of the node's instructions, and the index of its value.
_EMITTED = "fromnode_emitted"


def noting_instructions(is_watched: Callable[[], bool]) -> Patch:
    from executorch.exir.emit import _emitter

    original = _emitter._Emitter.run_node

    def emitted_so_far(emitter: Any) -> int:
        with needed_for(Feature.INSTRUCTIONS):
            return int(emitter.instruction_start_offset) + len(emitter.chain.instructions)
        return 0

    def run_node(emitter: Any, node: torch.fx.Node) -> Any:
        first = emitted_so_far(emitter)
        result = original(emitter, node)
        # The moves that end a branch belong to the node that calls it.
        if is_watched() and node.op != "output":
            node.meta[_EMITTED] = range(first, emitted_so_far(emitter)), getattr(result, "id", None)
        return result

    return replaced(_emitter._Emitter, "run_node", run_node)


def emission_of(live: Live) -> Emission:
    emission = Emission({}, {})
    # Outer graphs come first, so the instructions of a branch end up with its own nodes.
    for node_id, node in nodes_by_id(live.module).items():
        numbers, value = node.meta.get(_EMITTED, ((), None))
        emission.instructions.update(dict.fromkeys(numbers, node_id))
        if value is not None:
            emission.values.setdefault(value, node_id)
    return emission


def result_counts(final: Graph, emission: Emission) -> dict[int, int]:
    calls = {node.id: len(node.values) for node in final.nodes if node.target == DELEGATE}
    return {number: calls[origin] for number, origin in emission.instructions.items() if origin in calls}


def _excerpt(cord: Any) -> Excerpt:
    """Joining the cord's pieces would copy every weight."""
    pieces: list[bytes] = cord._buffers
    starts = [0, *itertools.accumulate(map(len, pieces))]

    def read(offset: int, length: int) -> bytes:
        parts = range(
            bisect.bisect_right(starts, offset) - 1, min(bisect.bisect_left(starts, offset + length), len(pieces))
        )
        return b"".join(pieces[at][max(0, offset - starts[at]) : offset + length - starts[at]] for at in parts)

    return cut_excerpt(read, starts[-1], pieces)


def pte_of(manager: Any) -> Pte:
    return read_pte(_excerpt(manager._pte_data))


def program_stage(stage: str, pte: Pte, final: Graph, live: Live) -> Graph | None:
    """`live` is one method of the manager that wrote `pte`. None if that method only returns a constant."""
    method = next((method for method in pte.methods if method.name == live.method), None)
    if method is None:
        return None
    emission = emission_of(live)
    program = read_method(pte, method, stage, result_counts(final, emission))
    link_program(program, final, emission)
    assert program.program
    program.program.external_bytes = sum(map(len, live.shipped._tensor_data.values())) or None
    return program
