"""What `fromnode.record` and `fromnode run` keep: the stages of each program that was watched."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fromnode_graphs.capture.live import Live, graphs_in, graphs_of
from fromnode_graphs.capture.project import Project, for_others, model_libraries
from fromnode_graphs.capture.watch import crash
from fromnode_graphs.capture.watch.core_aten import outside_core_aten
from fromnode_graphs.capture.watch.emitter import program_stage, pte_of
from fromnode_graphs.capture.watch.features import Feature, lost_features, needed_for
from fromnode_graphs.capture.watch.trail import Trail
from fromnode_graphs.capture.watch.watcher import Watcher
from fromnode_graphs.capture.written import WrittenFiles
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.export_errors import failure_findings, locate
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.pte.methods import Pte
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.sources.code import Code
from fromnode_graphs.stage_names import PROGRAM_TITLE, named_bundle

_NOTHING = "Nothing was recorded; export, transform or lower a program inside the with block."


class Recording(Watcher):
    """Its stages are the first and last graph of each program, those that are named, and the instructions."""

    _BEFORE_A_FAILURE: str | None = None

    def __init__(self, code: Code = Code.STATEMENTS, project: Project | None = None) -> None:
        super().__init__(keep_steps=True)
        self._code, self._project = code, project or Project(Path.cwd())
        self.whole_files: dict[str, str] = {}
        """Those of the last bundle, for this machine alone."""
        self._titles: dict[str, str] = {}
        self._programs: dict[str, Graph] = {}
        """By the stage that each was emitted from."""
        self._last_pte: Pte | None = None
        self._unfinished: list[Graph] = []
        self.failed_stage: Graph | None = None

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        try:
            with self.watching():
                yield
        except Exception as error:
            self.keep_failure(error)
            raise
        finally:
            # Later code, such as to_executorch, can change these very graphs.
            with self.sparing_the_user():
                for trail in self.kept_trails():
                    self.cut(trail)

    def cut(self, trail: Trail, title: str | None = None) -> Graph:
        """Makes the program's present state a stage, unless it is one."""
        if trail.has_moved:
            trail.add_stage(self.new_stage_id())
            if title:
                self._titles[trail.stages[-1].stage] = title
        return trail.stages[-1]

    def name(self, title: str, value: Any) -> None:
        for live in graphs_of(title, value):
            self._titles[self.cut(self.observe(live)).stage] = title

    def passed(self, trail: Trail, live: Live, pass_name: str) -> None:
        if live.shipped is None:
            return
        final = self.cut(trail)
        with needed_for(Feature.PROGRAM):
            if self._last_pte is None or live.method == graphs_in(live.shipped)[0].method:
                self._last_pte = pte_of(live.shipped)
            if program := program_stage(self.new_stage_id(), self._last_pte, final, live):
                self._programs[final.stage], self._titles[program.stage] = program, PROGRAM_TITLE

    def keep_failure(self, error: BaseException) -> None:
        with self.sparing_the_user():
            during, trail = self.interrupted(error)
            failure = crash.describe_failure(error, during, self.fixed_in_export)
            if trail:
                trail = self._failing_method(error, failure.text, trail)
                at_hand = crash.node_at_hand(error, trail)
                graph = self.cut(trail, self._BEFORE_A_FAILURE)
                found = locate(failure.text, graph)
                failure.nodes = found.nodes or [it.id for it in graph.nodes if it.id in at_hand]
                if found.kind in ("outside_core_aten", "mismatched_dtypes"):
                    graph.outside_core = outside_core_aten(trail.nodes().values(), crash.verifier_at_hand(error))
            else:
                graph = crash.unfinished_export(self.new_stage_id(), self._ground, error, failure.frames)
                graph.notices.append("The run failed before export was done, so this is only what had been traced.")
                self._unfinished.append(graph)
                failure.nodes = [crash.FAILURE_NODE]
            graph.failure, self.failed_stage = failure, graph

    def _failing_method(self, error: BaseException, text: str, last: Trail) -> Trail:
        """One call lowers all methods, so the last that was seen need not be the one that failed."""
        methods = [*{trail.method: trail for trail in self.trails if trail.method and last.method}.values()]
        if len(methods) < 2:
            return last
        named = (trail for trail in methods if locate(text, self.cut(trail, self._BEFORE_A_FAILURE)).nodes)
        return crash.trail_at_hand(error, methods) or next(named, last)

    def kept_trails(self) -> list[Trail]:
        return self.trails

    def _line_of(self, trail: Trail) -> list[Graph]:
        stages = [*trail.stages, *([trail.as_stage(self.new_stage_id())] if trail.has_moved and not self.fault else [])]
        return [it for stage in stages for it in (stage, self._programs.get(stage.stage)) if it]

    def shortfalls(self) -> list[str]:
        """What this recording lacks, and why."""
        return [*filter(None, [self.fault]), *lost_features()]

    def failures(self) -> list[Finding]:
        """For the user's own terminal, so with the paths as Python's traceback has them."""
        return failure_findings(Stages(self._as_seen().graphs)) if self.failed_stage else []

    def bundle(self) -> Bundle:
        bundle, self.whole_files = for_others(self._as_seen(), self._project, self._code)
        return bundle

    def _as_seen(self) -> Bundle:
        lines = [(trail.method, self._line_of(trail)) for trail in self.kept_trails()]
        lines += [(None, [graph]) for graph in self._unfinished]
        if not lines:
            raise BadInputError(self.fault or _NOTHING)
        bundle = named_bundle(lines, self._titles)
        bundle.graphs[0].notices = list(dict.fromkeys([*self.shortfalls(), *bundle.graphs[0].notices]))
        bundle.graphs[0].versions = bundle.graphs[0].versions | model_libraries(bundle.graphs)
        return bundle


class ScriptRecording(Recording):
    """Nobody names a script's stages, so each milestone of the pipeline becomes one."""

    _BEFORE_A_FAILURE = "Last good graph"
    _HEARS_EVERY_THREAD = True

    def __init__(self, code: Code, project: Project, on_program: Callable[[], None]) -> None:
        super().__init__(code, project)
        self._on_program = on_program
        self._written = WrittenFiles()
        self._converted: set[Trail] = set()

    def passed(self, trail: Trail, live: Live, pass_name: str) -> None:
        if pass_name == "convert_pt2e":
            self._converted.add(trail)
        elif pass_name == "export":
            self.cut(trail, "Quantized" if trail in self._converted else "Exported again")
            self._converted.discard(trail)
        elif pass_name == "to_backend" and live.method:
            self.cut(trail, "Delegated")
        elif live.shipped is not None:
            self._on_program()
            self._written.watch()
        super().passed(trail, live, pass_name)

    @property
    def has_programs(self) -> bool:
        return bool(self._programs)

    def name_programs(self) -> None:
        """For when the script has ended, and its files are whole."""
        programs = [graph.program for graph in self._programs.values() if graph.program]
        names = self._written.names({it.digest or "": it.file_bytes or 0 for it in programs})
        for program in programs:
            program.name = names.get(program.digest or "")

    def reached_edge(self, trail: Trail) -> None:
        if not any(self._titles.get(stage.stage) == "Edge" for stage in trail.stages):
            self.cut(trail, "Edge")

    def kept_trails(self) -> list[Trail]:
        """Scripts and libraries also export what they never lower. The program that was written last comes first."""
        failing = [trail for trail in self.trails if trail.stages[-1] is self.failed_stage]
        shipped = [trail for trail in self.trails if trail.stages[-1].stage in self._programs]
        roots = {trail.stages[0].stage for trail in shipped}
        unshipped = [trail for trail in self.trails if trail.method and trail.stages[0].stage not in roots]
        lowered = [trail for trail in self.trails if trail in (*shipped, *unshipped, *failing)]
        digests = {stage: graph.program and graph.program.digest for stage, graph in self._programs.items()}
        ages = {digest: -number for number, digest in enumerate(digests.values(), 1)}

        def place(trail: Trail) -> tuple[int, bool]:
            return ages.get(digests.get(trail.stages[-1].stage), 0), trail.method != "forward"

        return sorted(lowered or self.trails, key=place)
