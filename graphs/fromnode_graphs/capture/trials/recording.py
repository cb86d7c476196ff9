"""What `fromnode run` adds to a recording: each program's files and inputs, to try it once the script has ended."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from fromnode_graphs.capture.live import Live
from fromnode_graphs.capture.project import Project
from fromnode_graphs.capture.recording import ScriptRecording
from fromnode_graphs.capture.trials.bounds import examples_of
from fromnode_graphs.capture.trials.inputs import Examples, Feed
from fromnode_graphs.capture.trials.runner import Limits, Runner
from fromnode_graphs.capture.trials.shipment import KeptFiles, Shipment
from fromnode_graphs.capture.trials.trial_run import MethodTrial, this_runtime, untried
from fromnode_graphs.capture.watch.features import Feature, needed_for
from fromnode_graphs.capture.watch.trail import Nodes, Trail
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.findings.methods import Method, methods_of
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.schema.trials import Attempt, TrialRun
from fromnode_graphs.sources.code import Code


class TryingRecording(ScriptRecording):
    def __init__(self, code: Code, project: Project, on_program: Callable[[], None]) -> None:
        super().__init__(code, project, on_program)
        self.files = KeptFiles(self._written)
        self._examples: dict[str, Examples] = {}
        """By stage."""
        self._feeds: dict[tuple[str | None, str], list[Feed]] = {}
        """By the digest of the file, and the method."""

    def _note_examples(self, stage: Graph, live: Live) -> None:
        """Lowering drops the examples, and can narrow the bounds."""
        self.files.let_go()
        if (program := live.program and live.program()) and stage.stage not in self._examples:
            with needed_for(Feature.EXAMPLES):
                self._examples[stage.stage] = examples_of(program)

    def begin(self, first: Graph, live: Live, nodes: Nodes) -> Trail:
        self._note_examples(first, live)
        return super().begin(first, live, nodes)

    def passed(self, trail: Trail, live: Live, pass_name: str) -> None:
        super().passed(trail, live, pass_name)
        if pass_name == "export":
            self._note_examples(trail.stages[-1], live)
        pte = self._last_pte
        if live.shipped is not None and pte and pte.digest:
            self.files.keep(pte.digest, live.shipped)
            known = [self._examples[it.stage] for it in trail.stages if it.stage in self._examples]
            examples = known[-1] if known else Examples(None, [])
            for method in (it for it in pte.methods if it.name == live.method):
                self._feeds[pte.digest, method.name] = [*examples.feeds([method.values[it] for it in method.inputs])]

    def feeds_of(self, method: Method) -> list[Feed]:
        assert method.last.program
        return self._feeds[method.last.program.digest, method.name]

    def shipment_of(self, method: Method) -> Shipment:
        program = method.last.program
        assert program and program.digest
        loaded: Any = sorted(torch.ops.loaded_libraries)
        return Shipment(*self.files.paths(program.digest), method.name, program.kernels, program.backends, loaded)

    def _attempts(self, method: Method, runner: Runner, limits: Limits) -> Iterator[Attempt]:
        assert method.last.program
        try:
            trial = MethodTrial(runner, limits, self.shipment_of(method), method.last.program)
            yield from trial.attempts(self.feeds_of(method))
        except (FromnodeError, OSError) as error:
            yield untried(str(error))

    def try_out(self, bundle: Bundle, runner: Runner, limits: Limits) -> None:
        """Adds a trial run to each program of `bundle`, which is this recording's own. Ctrl+C ends only this."""
        is_stopped = False
        for method in methods_of(Stages(bundle.graphs)):
            if (program := method.last.program) and (program.digest, method.name) in self._feeds:
                program.trial = TrialRun(runtime=this_runtime(), attempts=[])
                try:
                    for attempt in () if is_stopped else self._attempts(method, runner, limits):
                        program.trial.attempts.append(attempt)
                except KeyboardInterrupt:
                    is_stopped = True
                program.trial.attempts += [untried("it was stopped with Ctrl+C", "the rest")] * is_stopped
