"""Finds few modules to keep in float, with which a quantized model is accurate enough."""

import bisect
from collections.abc import Iterable, Sequence
from typing import Any

from fromnode_graphs.capture.accuracy.harm import Simulation, Unit, decibels, noise_share
from fromnode_graphs.capture.tuning.catalogue import Site
from fromnode_graphs.pairs.quantized import folded_norms
from fromnode_graphs.schema.graph import Graph, Link

# What quantizing an op without weights is taken to be worth, in bytes of weights.
_WORTH_OF_AN_OP = 256
_MOST_RETRIED = 8


def simulation_of(exact: Any, line: Sequence[Graph], site: Site) -> Simulation:
    """`line` leads from the float program's stage to the one that was lowered."""
    first, origins = line[0], site._replace(line=line).origins()
    targets = {it.id: it.target for it in first.nodes}
    roots = {node.id: it for node in line[-1].nodes for it in sorted(origins[node.id]) if targets[it] == node.target}
    links = [Link(node=node, origin=origin, evidence="root") for node, origin in roots.items()]
    return Simulation(exact, site.program, first, roots, folded_norms(first, links))


class Search:
    def __init__(self, simulation: Simulation, samples: Sequence[Sequence[Any]]) -> None:
        """The simulation has been ranked."""
        self._simulation, self._samples = simulation, samples
        self._order = sorted(
            simulation.units, key=lambda it: sum(it.noise.values()) / (it.float_bytes + _WORTH_OF_AN_OP)
        )
        self.expected = [simulation.outputs(it) for it in samples]

    def _accuracy(self, units: Iterable[Unit]) -> float:
        return decibels(noise_share(self.expected, (self._simulation.outputs(it, units) for it in self._samples)))

    def in_float(self, least_db: float) -> tuple[str, ...]:
        """Modules are quantized in the order of their harm for each byte, for as long as the outputs allow."""
        counts = range(1, len(self._order) + 1)
        count = bisect.bisect_left(counts, True, key=lambda it: self._accuracy(self._order[:it]) < least_db)
        quantized, left = self._order[:count], self._order[count:]
        # The first that did not fit may be followed by some that do.
        mild = [it for it in left[1:] if decibels(sum(it.noise.values())) > least_db]
        for unit in sorted(mild, key=lambda it: -it.float_bytes)[:_MOST_RETRIED]:
            quantized += [unit] * (self._accuracy([*quantized, unit]) >= least_db)
        modules = [it.module for it in quantized]
        return _shortened([it.module for it in left if it.module not in modules], modules)


def _shortened(floats: Sequence[str], quantized: Sequence[str]) -> tuple[str, ...]:
    """A name that ends in a dot stands for all below it."""

    def name_of(module: str) -> str:
        parts = module.split(".")
        above = (".".join(parts[:depth]) + "." for depth in range(1, len(parts)))
        return next((it for it in above if not any(f"{other}.".startswith(it) for other in quantized)), module)

    return tuple(sorted({*map(name_of, floats)}))
