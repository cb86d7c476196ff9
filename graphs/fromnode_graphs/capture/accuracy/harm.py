"""Which modules' quantization harms the outputs. The quantized graph is run with only some of it in effect."""

import copy
import functools
import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node, map_arg

from fromnode_graphs.capture.accuracy.run import copied, run
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.provenance.places import own_line
from fromnode_graphs.schema.document import Span
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.trials import EXACT_DB, Harm
from fromnode_graphs.targets import op_stem, quantizes, short_target

_FUSED = ("relu", "hardtanh", "relu6", "clamp")
_SOUND_DB = 60


class Restored(NamedTuple):
    """The result of a dequantize op: what it would be in float, and what it is."""

    exact: Any
    rounded: Any


@dataclass
class Unit:
    """The quantized ops of one module."""

    module: str
    ops: list[Node] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)
    float_bytes: int = 0
    noise: dict[str, float] = field(default_factory=dict)
    """As a share of the signal, for its weights and for its activations."""


def _role(node: Node) -> str:
    target = short_target(str(node.target))
    if node.op != "call_function" or not quantizes(target) or "choose_qparams" in target:
        return ""
    return "dequantize" if "dequantize" in target else "quantize"


def _state(program: ExportedProgram) -> dict[str, Any]:
    held = {**program.state_dict, **program.constants}
    return {
        it.arg.name: held.get(it.target or "")
        for it in program.graph_signature.input_specs
        if it.kind != InputKind.USER_INPUT
    }


def noise_share(expected: Iterable[Sequence[Any]], actual: Iterable[Sequence[Any]]) -> float:
    """Of the worst output, over all samples together."""
    signal, noise = defaultdict[int, float](float), defaultdict[int, float](float)
    for wanted, got in zip(expected, actual, strict=True):
        for at, (a, b) in enumerate(zip(wanted, got[len(got) - len(wanted) :], strict=True)):
            if isinstance(a, torch.Tensor):
                finite = a.isfinite()
                signal[at] += float(a[finite].double().square().sum())
                noise[at] += float((a[finite].double() - b[finite].double()).square().sum())
    shares = [noise[at] / signal[at] if signal[at] else noise[at] and math.inf for at in signal]
    return max((math.inf if math.isnan(it) else it for it in shares), default=0)


def decibels(share: float) -> float:
    return max(-EXACT_DB, min(EXACT_DB, -10 * math.log10(share))) if share else EXACT_DB


class Simulation:
    def __init__(
        self,
        exact: ExportedProgram,
        quantized: ExportedProgram,
        graph: Graph,
        roots: Mapping[str, str],
        folded: Mapping[str, str],
    ) -> None:
        """`graph` is that of `exact`. `roots` names each op's float self, and `folded` the layer of each batch norm."""
        self._exact, self._program, self._graph = exact, quantized, graph
        self._nodes = list(quantized.graph.nodes)
        self._roles = {it: role for it in self._nodes if (role := _role(it))}
        self._last_use = {used: node for node in self._nodes for used in node.all_input_nodes}
        self._weights: dict[Node, torch.Tensor] = {}
        self._owners: dict[Node, Node] = {}
        """For a quantize node with a fixed scale, the quantized op whose result it takes."""
        self._floats, self._float_state = {it.name: it for it in exact.graph.nodes}, _state(exact)
        self._norms = {layer: self._floats[norm] for norm, layer in folded.items() if norm in self._floats}
        modules, units = {it.id: it.module for it in graph.nodes}, dict[str, Unit]()
        for node in self._nodes:
            takes = [it for it in node.all_input_nodes if self._roles.get(it) == "dequantize"]
            if takes and (origin := roots.get(node.name) or "") in self._floats and self._is_quantized(node, takes):
                unit = units.setdefault(modules[origin], Unit(modules[origin]))
                unit.ops.append(node)
                unit.origins.append(origin)
                unit.float_bytes += sum(self._note_weight(node, it, self._floats[origin]) for it in takes)
        self.units = list(units.values())

    def _is_quantized(self, node: Node, takes: list[Node]) -> bool:
        """A float op can follow a quantized one too, but it has no integer weight, and its result is not rounded."""
        end = node
        if len(node.users) == 1 and op_stem(short_target(str((user := next(iter(node.users))).target))) in _FUSED:
            end = user
        ends = [it for it in end.users if self._roles.get(it) == "quantize" and len(it.all_input_nodes) == 1]
        if found := any(it.all_input_nodes[0].op == "placeholder" for it in takes) or len(ends) == len(end.users):
            self._owners |= dict.fromkeys(ends, node)
        return found

    def _note_weight(self, op: Node, restoring: Node, origin: Node) -> int:
        at = next((at for at, it in enumerate(op.args) if it is restoring), len(origin.args))
        weight = self._float_state.get(getattr(next(iter(origin.args[at:]), None), "name", ""))
        if (
            weight is None
            or restoring.all_input_nodes[0].op != "placeholder"
            or weight.shape != restoring.meta["val"].shape
        ):
            return 0
        if norm := self._norms.get(origin.name):
            if weight.dim() == 1:
                return 0
            gain, _, _, variance = (self._float_state.get(getattr(it, "name", "")) for it in norm.args[1:5])
            factor = (1 if gain is None else gain) / (variance + norm.args[7]).sqrt()
            weight = weight * factor.reshape(
                *[1] * ("transpose" in str(op.target)), -1, *[1] * (weight.dim() - 1 - ("transpose" in str(op.target)))
            )
        self._weights[restoring] = weight.detach()
        return int(weight.numel() * weight.element_size())

    def _start(self, inputs: Sequence[Any]) -> dict[Node, Any]:
        given, state = iter(copied(list(inputs))), _state(self._program)
        values = {
            it: state[it.name] if it.name in state else next(given) for it in self._nodes if it.op == "placeholder"
        }
        return {node: copied(it) if self._is_changed_later(node) else it for node, it in values.items()}

    def _value(
        self, node: Node, values: dict[Node, Any], weights: Collection[Node], activations: Collection[Node]
    ) -> Any:
        def argument(used: Node) -> Any:
            if not isinstance(found := values[used], Restored):
                return found
            is_weight = used.all_input_nodes[0].op == "placeholder"
            return found.rounded() if node in (weights if is_weight else activations) else found.exact

        if node.op == "get_attr":
            return getattr(self._program.graph_module, str(node.target))
        call: Any = node.target
        args, kwargs = map_arg((node.args, node.kwargs), argument)
        if (role := self._roles.get(node)) == "quantize":
            restoring: Any = next(iter(node.users))
            settings = map_arg((restoring.args[1:], restoring.kwargs), lambda it: values.get(it))

            def rounded() -> Any:
                return restoring.target(call(*args, **kwargs), *settings[0], **settings[1])

            return Restored(rounded() if self._owners.get(node) in activations else args[0], rounded)
        if role and isinstance(found := values[node.all_input_nodes[0]], Restored):
            return found
        if role:
            exact = self._weights[node] if node in self._weights else call(*args, **kwargs)
            return Restored(exact, lambda: call(*args, **kwargs))
        return call(*args, **kwargs)

    def _steps(
        self, values: dict[Node, Any], start: int, weights: Collection[Node], activations: Collection[Node]
    ) -> Iterator[int]:
        """Stops before each node."""
        for at, node in enumerate(self._nodes[start:-1], start):
            yield at
            if node.op != "placeholder":
                with torch.no_grad():
                    values[node] = self._value(node, values, weights, activations)
                for used in (it for it in node.all_input_nodes if self._last_use[it] is node):
                    del values[used]

    def _finish(
        self, values: dict[Node, Any], start: int, weights: Collection[Node], activations: Collection[Node]
    ) -> list[Any]:
        for _ in self._steps(values, start, weights, activations):
            pass
        outputs: Any = map_arg(self._nodes[-1].args[0], values.__getitem__)
        results = zip(outputs, self._program.graph_signature.output_specs, strict=True)
        return [
            it.exact if isinstance(it, Restored) else it for it, spec in results if spec.kind == OutputKind.USER_OUTPUT
        ]

    def outputs(self, inputs: Sequence[Any], units: Iterable[Unit] = ()) -> list[Any]:
        """With only these modules quantized."""
        ops = {op for unit in units for op in unit.ops}
        return self._finish(self._start(inputs), 0, ops, ops)

    def _each_alone(self, inputs: Sequence[Any]) -> Iterator[tuple[Unit, str, list[Any]]]:
        """Up to a module's first op, its run is the float one, so that part is run only once."""
        values, firsts = self._start(inputs), {unit.ops[0]: unit for unit in self.units}
        for at in self._steps(values, 0, (), ()):
            if not (unit := firsts.get(self._nodes[at])):
                continue
            for kind in ("weights", "activations")[not unit.float_bytes :]:
                # A later op may write in place.
                kept = {id(it): it for node, it in values.items() if not self._is_changed_later(node)}
                own = {node: copy.deepcopy(it, kept) for node, it in values.items()}
                yield unit, kind, self._finish(own, at, *((unit.ops, ()) if kind == "weights" else ((), unit.ops)))

    def _is_changed_later(self, node: Node) -> bool:
        is_state = node.name in self._buffers and not all(it in self._roles for it in node.users)
        return is_state or (node.op == "call_function" and node not in self._weights)

    @functools.cached_property
    def _buffers(self) -> Collection[str]:
        return {*self._program.graph_signature.inputs_to_buffers}

    def rank(self, samples: Sequence[Sequence[Any]], seconds: float) -> int:
        """Notes each unit's noise, on as many samples as there is time for, and gives that number."""
        end, used = time.monotonic() + seconds, 0
        totals: defaultdict[tuple[str, str], float] = defaultdict(float)
        for inputs in samples:
            started, reference = time.monotonic(), [self.outputs(inputs)]
            if not used and decibels(noise_share([run(self._exact, list(inputs))], reference)) < _SOUND_DB:
                raise FromnodeError("the quantized graph without its rounding does not give the float model's outputs")
            for unit, kind, outputs in self._each_alone(inputs):
                totals[unit.module, kind] += noise_share(reference, [outputs])
                if not used and time.monotonic() > end:
                    raise FromnodeError(f"one sample takes more than {seconds:.0f} s")
            used += 1
            if 2 * time.monotonic() - started > end:
                break
        for unit in self.units:
            unit.noise = {kind: totals[unit.module, kind] / used for kind in ("weights", "activations")}
        return used

    def harms(self) -> list[Harm]:
        nodes = {it.id: it for it in self._graph.nodes}

        def harm(unit: Unit) -> Harm:
            frame = own_line(self._graph, nodes[unit.origins[0]])
            return Harm(
                module=unit.module,
                nodes=unit.origins,
                line=frame and Span(**{name: getattr(frame, name) for name in Span.model_fields}),
                bytes=unit.float_bytes,
                weights_db=decibels(unit.noise["weights"]),
                activations_db=decibels(unit.noise["activations"]),
            )

        return [*map(harm, sorted(self.units, key=lambda it: -sum(it.noise.values())))]
