"""What the commands and the Python API answer without a server. Only a lowering needs a store and a worker."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from fromnode.capped import Capped
from fromnode.files import Files, blaming, opened
from fromnode.settings import Settings
from fromnode.tasks import at_once
from fromnode.tasks.dumps import dump_content
from fromnode_graphs import limits
from fromnode_graphs.errors import BadInputError, LoweringError, NotFoundError, quoted
from fromnode_graphs.findings.libraries import RUNTIME_ADVICE, RUNTIMES
from fromnode_graphs.kinds import PROGRAM
from fromnode_graphs.read.recording import Reach
from fromnode_graphs.read.text import decoded
from fromnode_graphs.schema.answers import Explanation, Report
from fromnode_graphs.schema.model import Bundle, Model
from fromnode_graphs.schema.numbers import Numbers
from fromnode_graphs.schema.profile import Profile, Profiles

if TYPE_CHECKING:
    from fromnode.service import Service
    from fromnode_graphs.diff.diff import Measure
    from fromnode_graphs.schema.diff import Diff


def _kernel_list(runtime: str) -> str:
    if not runtime or runtime.lower() in RUNTIMES or "::" in runtime:
        return runtime
    try:
        listed = decoded(Path(runtime).read_bytes())
    except OSError as error:
        raise BadInputError(f"Cannot read the runtime {runtime!r} ({error.strerror}); {RUNTIME_ADVICE}") from None
    if "::" not in listed:
        raise BadInputError(f"The runtime {runtime!r} names no kernel; {RUNTIME_ADVICE}")
    return listed


def _chosen(first: Model, label: str | None) -> str:
    ids = {sibling.name.rpartition(": ")[2]: sibling.id for sibling in first.siblings}
    if ids and label not in ids:
        raise NotFoundError(
            f"The archive holds several models; pass --model with one of {', '.join(map(quoted, ids))}."
        )
    if label and not ids and len(methods := {it.method for it in first.stages if it.method}) > 1 and label in methods:
        stages = ", ".join(it.id for it in first.stages if it.method == label)
        raise NotFoundError(f"All methods of this file are one model; leave out --model, and name a stage: {stages}.")
    return ids.get(label or "", first.id)


@dataclass(frozen=True)
class Local:
    """A set of files on this machine, and how they are to be read."""

    paths: Sequence[Path]
    limits: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Settings`."""
    on_step: Callable[[str], None] = lambda _: None
    ticks: str | None = None
    method: str | None = None
    label: str | None = None
    """Which model, if an archive holds several."""

    @property
    def _reader_gib(self) -> float:
        return float(self.limits.get("reader_gib", Settings.reader_gib))

    def files(self) -> contextlib.AbstractContextManager[Files]:
        return opened(self.paths, self._reader_gib)

    @contextlib.contextmanager
    def stored(self, files: Files) -> Iterator[tuple["Service", Model]]:
        """The model in a store that is thrown away, with the stages that its files call for and its profiles."""
        # These are slow to import.
        from fromnode.service import Service
        from fromnode_graphs.scratch import ScratchFolder, remove_left_behind

        remove_left_behind()
        with ScratchFolder() as folder, Service(Settings(data_dir=folder, workers=1, **self.limits)) as service:
            first, _ = service.uploads.add_models(files, lower=False)
            model = service.store.model(_chosen(first, self.label))
            # A .pt2 that does not lower to the .pte beside it is not that program's source.
            for stage in self.make(service, model.id, model.further or ()).stages:
                if stage.error:
                    raise LoweringError(stage.error)
            added = service.profiles.add_all(model, files.dumps, self.ticks, self.method)
            yield service, service.profiles.with_first(model.id, added)

    def make(self, service: "Service", model_id: str, stages: Sequence[str]) -> Model:
        for stage in stages:
            service.stages.request(model_id, stage)
        return service.stages.wait(model_id, lambda it: self.on_step(f"{it.title}: {it.step or 'Waiting'}"))

    def lower(self, service: "Service", model: Model, *stages: str) -> Model:
        """Adds the edge graph of a .pt2, and then the given stages."""
        return self.make(service, model.id, [*["edge"] * service.store.records.has_program(model.id), *stages])

    def _require_verdicts(self, service: "Service", model: Model) -> None:
        """A killed worker or a limit is no finding, and an answer without its stage would say that all is well."""
        for stage in model.stages:
            if stage.error and not service.store.jobs.has_verdict(model.id, stage.id):
                raise LoweringError(stage.error)

    def _at_once(self, task: Callable[..., Any], files: Files, *arguments: Any) -> Any:
        """None where the files need a store."""
        if files.is_pair:
            return None
        dumps = [(dump_content(it.file), it.name) for it in files.dumps]
        reading = at_once.Reading(dumps, self.ticks, self.method)
        return Capped(self._reader_gib, serves_others=False).run(task, files.models()[0].file, reading, *arguments)

    def report(self, runtime: str) -> Report:
        kernels = _kernel_list(runtime)
        with self.files() as files:
            if not (document := self._at_once(at_once.report, files, kernels)):
                with self.stored(files) as (service, model):
                    stages = [PROGRAM] * service.store.records.has_program(model.id)
                    self._require_verdicts(service, self.lower(service, model, *stages))
                    document = service.findings.report(model.id, kernels)
        return Report.model_validate_json(document)

    def explain(self, other_log: Callable[[], bytes]) -> Explanation:
        """`other_log` is asked only if no log is among the files."""
        with self.files() as files:
            if files.logs[1:]:
                raise BadInputError("Several of these files are logs; give one at a time.")
            log = files.logs[0].read(limits.LOG_BYTES + 1) if files.logs else other_log()
            if not (document := self._at_once(at_once.explanation, files, log)):
                with self.stored(files) as (service, model):
                    self._require_verdicts(service, self.lower(service, model))
                    document = service.findings.explanation(model.id, log)
        return Explanation.model_validate_json(document)

    def profile(self) -> Profiles:
        """Those of the dumps, in the order given, and then any that a recording carries."""
        with self.files() as files:
            if (documents := self._at_once(at_once.profiles, files)) is None:
                with self.stored(files) as (service, model):
                    documents = [service.store.profiles.content(model.id, it) for it in model.profiles or ()]
        if not documents:
            raise BadInputError("None of these files is an ETDump; add the one that the runtime's event tracer wrote.")
        found = Profiles.model_validate_json(documents[0])
        found.beside = [Profile.model_validate_json(it) for it in documents[1:]] or None
        return found

    def build(self, reach: Reach) -> Bundle:
        """The one model of these files. A bare .pt2 comes with the program that it is lowered to."""
        with self.files() as files:
            if files.is_pair:
                raise BadInputError("The files of one build are two models; give one as OLD, and the other as NEW.")
            if bundle := self._at_once(at_once.build, files, reach):
                return cast(Bundle, bundle)
            from fromnode.tasks.pairs import unpacked_model

            with self.stored(files) as (service, model):
                stages = self.make(service, model.id, [PROGRAM] * service.store.records.has_program(model.id)).stages
                content = service.pairs.build(model.id, estimated=not any(it.error for it in stages))
        bundle = unpacked_model(content)
        bundle.graphs[0].notices += [it.error for it in stages if it.error]
        return bundle

    def diff(self, new: "Local", measure: "Measure | None" = None) -> "Diff":
        """This is the old build."""
        from fromnode_graphs.diff.diff import make_diff
        from fromnode_graphs.pairs.builds import side_by_side

        def read(reach: Reach) -> Bundle:
            builds = []
            for it in (self, new):
                with blaming(it.paths[0].name, 2):
                    builds.append(it.build(reach))
            return side_by_side(*builds)

        pair = read(Reach.STAGES)
        has_steps = any(it.user_passes is not None and it.steps is None for it in pair.graphs)
        is_lowered_here = any(it.program and not it.program.file_bytes for it in pair.graphs)
        read_steps = (lambda: read(Reach.WHOLE).graphs) if has_steps and not is_lowered_here else None
        return make_diff(pair.graphs, pair.profiles or (), read_steps=read_steps, measure=measure)

    @contextlib.contextmanager
    def compared(self, inputs: str) -> Iterator[tuple["Service", Model, Numbers]]:
        """One or two .pt2 files, measured."""
        with self.files() as files, self.stored(files) as (service, model):
            self.lower(service, model)
            numbers = service.measurements.request(model.id, self.paths, inputs, on_step=self.on_step).result()[1]
            yield service, service.store.model(model.id), numbers
