"""The outputs of the program that ships against the first program of its script, and where the two part."""

import math
import time
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch

from fromnode_graphs.capture.accuracy.compare import Side, compare_nodes
from fromnode_graphs.capture.accuracy.run import output_distances, run
from fromnode_graphs.capture.accuracy.taps import Lowering, tapped_run
from fromnode_graphs.pairs.parting import locate_parting, pairs_along
from fromnode_graphs.pairs.quantized import is_quantizing
from fromnode_graphs.pairs.values import CEILING_DB, COLUMNS
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.numbers import Numbers, Row
from fromnode_graphs.schema.trials import Measured, Parting


class Standard(NamedTuple):
    """In dB: outputs below `parted` are wrong, and no fall from above `ceiling` counts."""

    parted: float
    ceiling: float


FULL_PRECISION, REDUCED_PRECISION = Standard(60, 100), Standard(20, CEILING_DB)
# Two results are about as wrong if neither has twice the error of the other.
_ALIKE_DB = 6
_RUINED_DB = -100.0


def _worst(expected: list[Any], actual: list[Any]) -> float:
    return max(_RUINED_DB, min((it.quality for it in output_distances(expected, actual)), default=math.inf))


def _is_quantized(graph: Graph) -> bool:
    return any(map(is_quantizing, graph.nodes))


class Comparison:
    def __init__(self, line: Sequence[Graph], sides: dict[int, Side], inputs: list[Any], note: str) -> None:
        """`sides` holds a copy of the program at some stages of `line`, by position. The last is the edge program."""
        self._line, self._sides, self._inputs, self._note = line, sides, inputs, note
        self._first = min(sides)
        halved = any(value.dtype in ("float16", "bfloat16") for graph in line for value in graph.values)
        self._standard = REDUCED_PRECISION if halved or any(map(_is_quantized, line)) else FULL_PRECISION
        self._expected = run(sides[self._first].program, inputs)
        self.numbers: list[Numbers] = []

    def measure(self, shipped: list[Any], lowering: Lowering) -> Measured:
        against = "the first exported program" if _is_quantized(self._line[self._first]) else "the float model"
        measured = Measured(inputs=self._note, against=against, outputs=output_distances(self._expected, shipped))
        if (worst := _worst(self._expected, shipped)) < self._standard.parted:
            measured.parting = self._parting(shipped, worst, lowering)
        return measured

    def _parting(self, shipped: list[Any], worst: float, lowering: Lowering) -> Parting:
        earlier, outputs = self._first, self._expected
        for at in sorted(self._sides)[1:]:
            outputs = run(self._sides[at].program, self._inputs)
            # Being as far off is not enough: it has to be the same error.
            if _worst(outputs, shipped) >= worst + _ALIKE_DB:
                line = self._line[earlier : at + 1]
                quantizing = _is_quantized(line[-1]) and not _is_quantized(line[0])
                pairs = pairs_along(line, quantizing=quantizing)
                rows = compare_nodes(self._sides[earlier], self._sides[at], pairs, self._inputs).rows
                return self._located("quantization" if quantizing else "passes", line[-1], rows)
            earlier = at
        edge = self._sides[earlier].program
        lost = self._lost_initial_values(edge)
        if lost and _worst(run(edge, self._inputs, zeroed=lost), shipped) >= worst + _ALIKE_DB:
            return Parting(cause="initial_values", stage=self._line[earlier].stage, nodes=[*lost.values()])
        parting = self._on_the_runtime(worst, lowering)
        if _worst(self._expected, outputs) <= worst + _ALIKE_DB:
            parting.cause = "both"
        return parting

    def _lost_initial_values(self, program: torch.export.ExportedProgram) -> dict[str, str]:
        """The edge program's mutated buffers that are not all zeros and have no bytes in the .pte, with their nodes."""
        last = self._line[-1]
        assert last.program
        with_bytes = {it.node for it in last.program.stored}
        stored = {node.signature for node in last.nodes if node.id in with_bytes}
        signature, held = program.graph_signature, {**program.state_dict, **program.constants}
        return {
            name: node
            for node, name in signature.inputs_to_buffers.items()
            if name in signature.buffers_to_mutate.values() and f"buffer:{name}" not in stored and held[name].any()
        }

    def _on_the_runtime(self, worst: float, lowering: Lowering) -> Parting:
        at = max(self._sides)
        unknown = Parting(cause="runtime", stage=self._line[at].stage, nodes=[])
        try:
            outputs, rows = tapped_run(self._sides[at], lowering, self._inputs)
        except Exception as error:  # noqa: BLE001 - a backend may refuse the further outputs in any way.
            unknown.not_found = f"the program cannot be run with its inner values as outputs ({str(error)[:200]})"
            return unknown
        if abs(_worst(self._expected, outputs) - worst) > _ALIKE_DB:
            unknown.not_found = "the fault does not recur when the program is lowered with its inner values as outputs"
            return unknown
        return self._located("runtime", self._line[at], rows)

    def _located(
        self, cause: Literal["quantization", "passes", "runtime"], graph: Graph, rows: dict[str, Row]
    ) -> Parting:
        parting = Parting(cause=cause, stage=graph.stage, nodes=[])
        locate_parting(parting, graph, rows, self._standard.ceiling)
        what = {
            "quantization": "across quantization",
            "passes": "across the passes",
            "runtime": "torch against runtime",
        }
        title = f"Accuracy of {graph.method}, {what[cause]}" if graph.method else f"Accuracy, {what[cause]}"
        # The two stages need not be parent and child, which is what `against` means.
        ordered = [rows[node.id].model_copy(update={"against": None}) for node in graph.nodes if node.id in rows]
        self.numbers.append(
            Numbers(
                kind="accuracy",
                title=title,
                stage=graph.stage,
                columns=COLUMNS,
                rows=ordered,
                notes=[self._note],
                measured=time.time(),
            )
        )
        return parting
