"""What `fromnode run --measure` adds: copies of the program on its way, to compare the one that ships with."""

import contextlib
import copy
import functools
import platform
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.utils import _pytree as pytree

from fromnode_graphs.capture.accuracy.run import copied
from fromnode_graphs.capture.importing import once_imported
from fromnode_graphs.capture.live import Live, graphs_in, nodes_by_id
from fromnode_graphs.capture.patches import replaced
from fromnode_graphs.capture.project import Project
from fromnode_graphs.capture.trials.recording import TryingRecording
from fromnode_graphs.capture.watch.hooks import is_heard_by, unwatched
from fromnode_graphs.capture.watch.trail import Nodes, Trail
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.findings.methods import Method, methods_of
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.schema.trials import Measured
from fromnode_graphs.sources.code import Code
from fromnode_graphs.timing.profile import make_profile


class _Shipped(NamedTuple):
    trail: Trail
    manager: Any
    config: Any


class MeasuringRecording(TryingRecording):
    """Like the watcher, it leaves it to the script to import ExecuTorch."""

    def __init__(self, code: Code, project: Project, on_program: Callable[[], None]) -> None:
        super().__init__(code, project, on_program)
        self._copies: dict[str, tuple[Any, Nodes]] = {}
        self._partitioners: dict[str, Any] = {}
        """By the stage that each gave."""
        self._config: Any = None
        self._shipped: dict[tuple[str | None, str], _Shipped] = {}
        """By the digest of the file, and the method."""

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        with super().recording(), once_imported({"executorch.exir": self._noting_lowerings}):
            yield

    @contextlib.contextmanager
    def _noting_lowerings(self) -> Iterator[None]:
        from executorch.exir import EdgeProgramManager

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
                self._config = config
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
            self._copies[stage.stage] = kept, dict(nodes)

    def begin(self, first: Graph, live: Live, nodes: Nodes) -> Trail:
        trail = super().begin(first, live, nodes)
        self._keep(first, live)
        return trail

    def passed(self, trail: Trail, live: Live, pass_name: str) -> None:
        super().passed(trail, live, pass_name)
        if pass_name == "export" and trail.stages[-1].stage not in self._copies:
            self._keep(trail.stages[-1], live)
        if live.shipped is not None and live.method and self._last_pte:
            self._shipped[self._last_pte.digest, live.method] = _Shipped(trail, live.shipped, self._config)

    @property
    def can_measure(self) -> bool:
        return bool(self._shipped) and not self.fault

    def measure(self, bundle: Bundle, inputs_file: Path | None) -> list[str]:
        """Adds the figures to `bundle`, which is this recording's own, and gives what else the user should know."""
        if not self.can_measure:
            return ["Nothing was measured, since the recording holds no finished call of to_executorch()."]
        ran = []
        for method in methods_of(Stages(bundle.graphs)):
            assert method.last.program
            try:
                # This process would not survive what ended that one.
                first = (trial := method.last.program.trial) and trial.attempts[0]
                if first and first.status != "runs" and (first.why or not inputs_file):
                    raise FromnodeError(first.why if first.status == "untried" else "it does not run")
                shipped = self._shipped[method.last.program.digest, method.name]
                ran.append((method, shipped, self._measure(bundle, method, shipped, inputs_file)))
            except Exception as error:  # noqa: BLE001 - the user's model and the runtime can raise anything.
                why = str(error).strip().partition("\n")[0][:300].rstrip(". ") or type(error).__name__
                method.last.program.measured = Measured(inputs="", against="", outputs=[], error=why)
        return list(self._profile(bundle, ran))

    def _measure(self, bundle: Bundle, method: Method, shipped: _Shipped, inputs_file: Path | None) -> list[Any]:
        from fromnode_graphs.capture.accuracy import runtime
        from fromnode_graphs.capture.accuracy.compare import Side
        from fromnode_graphs.capture.accuracy.shipped import Comparison
        from fromnode_graphs.capture.accuracy.taps import Lowering
        from fromnode_graphs.capture.accuracy.tensors import inputs_in, takes

        line, own = method.line[::-1], [stage.stage for stage in shipped.trail.stages]
        sides = {at: Side("torch", *self._copies[stage]) for at, stage in enumerate(own) if stage in self._copies}
        if inputs_file:
            inputs, note = inputs_in(inputs_file, sides[max(sides)].program)
        elif examples := [side.program.example_inputs for side in sides.values() if side.program.example_inputs]:
            inputs, note = pytree.tree_leaves(examples[-1]), "Inputs: the script's examples."
        else:
            raise FromnodeError("the script gave it no example inputs; pass some with --inputs")
        sides = {at: side for at, side in sides.items() if takes(side.program, inputs)}
        if not sides:
            raise FromnodeError("the example inputs no longer fit it; pass others with --inputs")
        outputs = runtime.outputs_of(shipped.manager, method.name, inputs)
        comparison = Comparison(line, sides, inputs, note)
        lowering = Lowering([self._partitioners[stage] for stage in own if stage in self._partitioners], shipped.config)
        assert line[-1].program
        line[-1].program.measured = comparison.measure(outputs, lowering)
        bundle.numbers += comparison.numbers
        return inputs

    def _profile(self, bundle: Bundle, ran: list[tuple[Method, _Shipped, list[Any]]]) -> Iterator[str]:
        from fromnode_graphs.capture.accuracy import runtime

        # A dump does not name its methods, so each gets its own.
        for one, shipped, inputs in ran:
            method = one.label
            if (dump := runtime.dump_of(shipped.manager, one.name, inputs)) is None:
                yield "No profile was taken, since this ExecuTorch has no tracer; the wheels have one from 1.5.1 on."
                return
            host = f"{platform.system()} on {platform.machine()}"
            title = f"{method}, where it was exported"
            profile = make_profile(Stages(bundle.graphs), dump, title, ticks="ns", method=method, host=host)
            bundle.profiles = [*(bundle.profiles or ()), profile]
            yield f"{method} takes {profile.total_ms:.3g} ms on this machine, which is not the device."
