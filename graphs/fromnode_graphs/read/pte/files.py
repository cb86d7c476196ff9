"""A .pte together with its .ptd files."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.read.pte.excerpt import Excerpt
from fromnode_graphs.read.pte.instructions import read_method
from fromnode_graphs.read.pte.methods import (
    Method,
    Pte,
    Tensor,
    external_key,
    read_ptd,
    read_pte,
    without_inline_weights,
)
from fromnode_graphs.schema.graph import Graph

# A planner may leave room that no tensor of the file uses.
_SLACK = 2**24
# No JSON starts so.
_PACKED = b"fromnode: a program and the excerpts of its .pte\n"


@dataclass(frozen=True)
class Shipped:
    program: Excerpt
    data: Sequence[Excerpt] = ()

    @functools.cached_property
    def pte(self) -> Pte:
        return read_pte(self.program)

    @functools.cached_property
    def _external_sizes(self) -> dict[str, int]:
        return {external_key(name): size for file in self.data for name, size in read_ptd(file).items()}

    def stage(self, method: Method, stage: str, result_counts: Mapping[int, int] | None = None) -> Graph:
        graph = read_method(self.pte, method, stage, result_counts)
        assert graph.program
        self._refuse_impossible(graph)
        outside = [it for it in graph.program.stored if it.key.startswith(external_key(""))]
        if not self.data:
            graph.notices += ["Some of its weights are in a .ptd file; give that too, to have it checked."] * bool(
                outside
            )
            return graph
        if misfit := next((it for it in outside if self._external_sizes.get(it.key) != it.size), None):
            raise BadInputError(
                f"The .pte needs {misfit.size:,} bytes under the name {quoted(misfit.key.partition(':')[2])}, which no "
                ".ptd given here holds; give all the .ptd files that were written with it."
            )
        graph.program.external_bytes = sum(file.size for file in self.data)
        return graph

    @functools.cached_property
    def _planned_bytes(self) -> int:
        """Methods can share an arena, so this is how far any of them reaches."""
        methods = self.pte.methods
        ends = [it.place[1] + it.size for one in methods for it in one.values if isinstance(it, Tensor) and it.place]
        ends += [offset + size for one in methods for it in one.instructions for _, offset, size in it.scratch]
        return max(ends, default=0)

    def _refuse_impossible(self, graph: Graph) -> None:
        """One flipped bit in a size leaves the file well-formed."""
        assert graph.program and graph.plan
        inside = [it.size for it in graph.program.stored if not it.key.startswith(external_key(""))]
        arenas, reach = graph.plan.arenas or [0], self._planned_bytes
        widest = max((max(it.arenas, default=0) for it in self.pte.methods), default=0)
        for what, size, most in (
            ("a weight", max(inside, default=0), self.pte.size),
            ("an arena", max(map(abs, arenas)), (2 * reach + _SLACK) * (min(arenas) >= 0)),
            ("planned tensors", reach, 2 * widest + _SLACK),
        ):
            if size > most:
                raise BadInputError(
                    f"This .pte is damaged: it claims {what} of {size:,} bytes, which the rest of it rules out; "
                    "copy it again, or write it again."
                )

    def excerpts(self) -> list[bytes]:
        """That of the .pte comes first. They are stored, so they hold no weights."""
        return [it.to_bytes() for it in (without_inline_weights(self.program), *self.data)]

    def packed_with(self, exported: bytes) -> bytes:
        """What a worker needs to link the two."""
        parts = [exported, *self.excerpts()]
        return _PACKED + b"".join(len(part).to_bytes(8, "little") + part for part in parts)


def unpacked(program: bytes) -> tuple[bytes, Shipped | None]:
    """A stored program as its JSON, and the files that came with it."""
    if not program.startswith(_PACKED):
        return program, None
    parts, at = [], len(_PACKED)
    while at < len(program):
        start, at = at + 8, at + 8 + int.from_bytes(program[at : at + 8], "little")
        parts.append(program[start:at])
    pte, *data = map(Excerpt.parse, parts[1:])
    return parts[0], Shipped(pte, data)
