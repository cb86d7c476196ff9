"""What `fromnode run --measure` adds: copies of the program on its way, to compare the one that ships with."""

import contextlib
import copy
import functools
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from executorch.exir import EdgeProgramManager
from torch.utils import _pytree as pytree

from fromnode_graphs.capture.accuracy import runtime
from fromnode_graphs.capture.accuracy.compare import Side
from fromnode_graphs.capture.accuracy.run import copied
from fromnode_graphs.capture.accuracy.shipped import Comparison
from fromnode_graphs.capture.accuracy.taps import Lowering
from fromnode_graphs.capture.accuracy.tensors import inputs_in, takes
from fromnode_graphs.capture.live import Live, graphs_in, nodes_by_id
from fromnode_graphs.capture.patches import replaced
from fromnode_graphs.capture.recording import ScriptRecording
from fromnode_graphs.capture.watch.hooks import is_heard_by, unwatched
from fromnode_graphs.capture.watch.trail import Nodes, Trail
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.findings.methods import methods_of
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.schema import Bundle, Graph, Measured
from fromnode_graphs.timing.profile import make_profile


class MeasuringRecording(ScriptRecording):
    def __init__(self, *, with_sources: bool) -> None:
        super().__init__(with_sources=with_sources)
        self._copies: dict[str, Side] = {}
        self._partitioners: dict[str, Any] = {}
        """By the stage that each gave."""
        self._manager: Any = None
        self._config: Any = None
        self._shipped: dict[str, Trail] = {}
        """The methods of the program that was written last."""

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        with super().recording():
            to_backend, to_executorch = EdgeProgramManager.to_backend, EdgeProgramManager.to_executorch

            @functools.wraps(to_backend)
            def partition(manager: Any, partitioner: Any) -> Any:
                self._keep_edge(manager)
                result = to_backend(manager, partitioner)
                for trail, live in self._methods_in(result):
                    if used := partitioner.get(live.method) if isinstance(partitioner, dict) else partitioner:
                        self._partitioners[trail.stages[-1].stage] = used
                return result

            @functools.wraps(to_executorch)
            def emit(manager: Any, config: Any = None) -> Any:
                self._keep_edge(manager)
                if is_heard_by(self):
                    self._shipped, self._config = {}, config
                return to_executorch(manager, config)

            with (
                replaced(EdgeProgramManager, "to_backend", partition),
                replaced(EdgeProgramManager, "to_executorch", emit),
            ):
                yield

    def _methods_in(self, manager: Any) -> list[tuple[Trail, Live]]:
        if is_heard_by(self) and not self.fault:
            with self.sparing_the_user(), unwatched():
                return [(self.observe(live), live) for live in graphs_in(manager)]
        return []

    def _keep_edge(self, manager: Any) -> None:
        for trail, live in self._methods_in(manager):
            if not any(stage.stage in self._partitioners for stage in trail.stages):
                with self.sparing_the_user(), unwatched():
                    self._keep(self.cut(trail, "Transformed"), live)

    def _keep(self, stage: Graph, live: Live) -> None:
        """A pass can change a weight in place, so the weights are copied too."""
        if program := live.program and live.program():
            # A buffer that the model has written to can be part of an autograd graph, which cannot be copied.
            held = pytree.tree_leaves([program.state_dict, program.constants, program.example_inputs])
            detached = {id(it): copied(it) for it in held if isinstance(it, torch.Tensor) and not it.is_leaf}
            kept = copy.deepcopy(program, detached)
            nodes = zip(nodes_by_id(live.module), nodes_by_id(kept.graph_module).values(), strict=True)
            self._copies[stage.stage] = Side("torch", kept, dict(nodes))

    def begin(self, first: Graph, live: Live, nodes: Nodes) -> Trail:
        trail = super().begin(first, live, nodes)
        self._keep(first, live)
        return trail

    def passed(self, trail: Trail, live: Live, pass_name: str) -> None:
        super().passed(trail, live, pass_name)
        if pass_name == "export" and trail.stages[-1].stage not in self._copies:
            self._keep(trail.stages[-1], live)
        if live.shipped is not None and live.method:
            self._manager, self._shipped[live.method] = live.shipped, trail

    @property
    def can_measure(self) -> bool:
        return bool(self._shipped) and not self.fault

    def measure(self, bundle: Bundle, inputs_file: Path | None) -> list[str]:
        """Adds the figures to `bundle`, which is this recording's own, and gives what else the user should know."""
        if not self.can_measure:
            return ["Nothing was measured, since no call of to_executorch() was recorded."]
        stages, ran = Stages(bundle.graphs), {}
        for method in methods_of(stages):
            assert method.last.program
            try:
                ran[method.name] = self._measure(bundle, stages.line_of(method.last)[::-1], method.name, inputs_file)
            except Exception as error:  # noqa: BLE001 - the user's model and the runtime can raise anything.
                why = str(error).strip().partition("\n")[0][:300].rstrip(". ") or type(error).__name__
                method.last.program.measured = Measured(inputs="", against="", outputs=[], error=why)
        return list(self._profile(bundle, ran))

    def _measure(self, bundle: Bundle, line: list[Graph], method: str, inputs_file: Path | None) -> list[Any]:
        own = [stage.stage for stage in self._shipped[method].stages]
        sides = {at: self._copies[stage] for at, stage in enumerate(own) if stage in self._copies}
        if inputs_file:
            inputs, note = inputs_in(inputs_file, sides[max(sides)].program)
        elif examples := [side.program.example_inputs for side in sides.values() if side.program.example_inputs]:
            inputs, note = pytree.tree_leaves(examples[-1]), "Inputs: the script's examples."
        else:
            raise FromnodeError("the script gave it no example inputs; pass some with --inputs")
        sides = {at: side for at, side in sides.items() if takes(side.program, inputs)}
        if not sides:
            raise FromnodeError("the example inputs no longer fit it; pass others with --inputs")
        outputs = runtime.outputs_of(self._manager, method, inputs)
        comparison = Comparison(line, sides, inputs, note)
        lowering = Lowering([self._partitioners[stage] for stage in own if stage in self._partitioners], self._config)
        assert line[-1].program
        line[-1].program.measured = comparison.measure(outputs, lowering)
        bundle.numbers += comparison.numbers
        return inputs

    def _profile(self, bundle: Bundle, inputs: dict[str, list[Any]]) -> Iterator[str]:
        # A dump does not name its methods, so each gets its own.
        for method, values in inputs.items():
            if (dump := runtime.dump_of(self._manager, method, values)) is None:
                yield "No profile was taken, since this ExecuTorch has no tracer; the wheels have one from 1.5.1 on."
                return
            host = f"{platform.system()} on {platform.machine()}"
            profile = make_profile(bundle.graphs, dump, f"{method}, where it was exported", method=method, host=host)
            bundle.profiles = [*(bundle.profiles or ()), profile]
            yield f"{method} takes {profile.total_ms:.3g} ms on this machine, which is not the device."
