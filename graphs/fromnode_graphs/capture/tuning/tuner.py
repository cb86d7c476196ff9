"""The trials of one .pte. Each remedy is tried on top of those that were kept before it."""

import contextlib
import functools
import math
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fromnode_graphs.capture.accuracy.tensors import samples_in
from fromnode_graphs.capture.trials.limited import CAN_FORK
from fromnode_graphs.capture.trials.runner import Limits, Runner
from fromnode_graphs.capture.trials.stopwatch import HOST, Stopwatch, value_of
from fromnode_graphs.capture.tuning.builds import Build, built_in, lower_again, with_modules_in_float
from fromnode_graphs.capture.tuning.calls import TuningRecording
from fromnode_graphs.capture.tuning.catalogue import REMEDIES, Lead, Site, leads_in
from fromnode_graphs.capture.tuning.judging import ROUNDING_DB, Judge, gain_of, require_weights_in_place
from fromnode_graphs.capture.tuning.sensitivity import Search, simulation_of
from fromnode_graphs.capture.tuning.take_home import take_home
from fromnode_graphs.errors import BadInputError, FromnodeError
from fromnode_graphs.findings.methods import Method
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.findings.text import counted, listed, ms_text
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.schema.profile import Profile
from fromnode_graphs.schema.trials import EXACT_DB, TriedRemedy, Tuning
from fromnode_graphs.sources.outgoing import outgoing_text

FLOAT_MODULES = "float_modules"
_NO_GAIN = "the difference is within the noise"
# Alone, a remedy for less of the time than this could not show through the noise.
_LEAST_SHARE = 0.03
# A smaller gain comes and goes from one process to the next.
_LEAST_RATIO = 1.05
# The search has seen other inputs than those that confirm it.
_MARGINS_DB = (1.5, 4.0, 8.0)
_RANKED_SAMPLES = 8
_LEAST_LIMIT = 120


class Wishes(NamedTuple):
    seconds: float
    """For all trials of this program."""
    script_seconds: float
    lowering_seconds: float
    """Of the script's time, what it took to export, quantize and lower."""
    inputs: Path | None = None
    least_db: float | None = None


class Tuner:
    def __init__(
        self,
        recording: TuningRecording,
        stages: Stages,
        methods: Sequence[Method],
        runner: Runner,
        folder: Path,
        wishes: Wishes,
        tell: Callable[[str], None],
    ) -> None:
        """`methods` are those of one .pte, whose lowering was noted."""
        self._recording, self._stages, self._methods = recording, stages, methods
        self._runner, self._folder, self._wishes, self._tell = runner, folder, wishes, tell
        program = methods[0].last.program
        assert program
        self.lowering = recording.lowerings[program.digest]
        self._lowerings = {tuple[str, ...](): self.lowering}
        """By the modules that are kept in float."""
        self.tuning = program.tuning = Tuning(trials=[], host=HOST, notes=[])
        self.profiles: list[Profile] = []
        self.best: Build | None = None
        """With all that was kept so far."""
        self._end = time.monotonic() + wishes.seconds
        self._limits = Limits(max(_LEAST_LIMIT, wishes.seconds))
        self._stopwatch = Stopwatch(runner, self._limits)
        self._quickly, self._can_run = CAN_FORK, True
        self._timing_seconds = min(6, max(1, wishes.script_seconds / 10))
        self._longest = wishes.lowering_seconds + self._timing_seconds
        self._left_out: list[str] = []
        self._feeds = {it.name: recording.feeds_of(it) for it in methods}

    def _note(self, sentence: str) -> None:
        self.tuning.notes.append(outgoing_text(sentence, {}))

    def _lower(self, names: Sequence[str], in_float: Sequence[str], *, quickly: bool) -> Build:
        folder, text = Path(tempfile.mkdtemp(dir=self._folder)), take_home("trial", 0, names, in_float)
        if (key := tuple(in_float)) not in self._lowerings:
            self._lowerings[key] = with_modules_in_float(self.lowering, self._recording.quantizings, text)
        work = functools.partial(lower_again, self._lowerings[key], text, folder, quickly=quickly)
        value_of(self._runner.run_in_a_copy(self._limits.seconds, self._limits.memory, work), "its lowering")
        return built_in(folder)._replace(names=tuple(names), in_float=tuple(in_float))

    def _drop(self, build: Build | None) -> None:
        if build and build.pte.is_relative_to(self._folder):
            shutil.rmtree(build.pte.parent)

    def _require_the_same_again(self) -> None:
        """A script can change its graph in ways that were not noted, and then no trial would be of its program."""
        for quickly in dict.fromkeys([self._quickly, False]):
            try:
                build = self._lower((), (), quickly=quickly)
            except FromnodeError:
                if quickly:
                    continue
                raise
            self._drop(build)
            if build.is_same(self._original):
                self._quickly = quickly
                return
        raise FromnodeError("lowering again with the script's settings gives another program")

    def _row(self, names: Sequence[str], title: str, nodes: list[NodeRef], before: Build) -> TriedRemedy:
        figures: dict[str, Any] = {
            "pte_bytes": (before.file_bytes, None),
            "arena_bytes": (before.arena_bytes, None),
            "partitions": (before.partitions, None),
            "ms": (None, None),
            "sqnr_db": (None, None),
        }
        return TriedRemedy(remedy="+".join(names), title=title, kept=False, why="", nodes=nodes, **figures)

    def _judge_build(self, row: TriedRemedy, before: Build, after: Build, *, is_lossy: bool) -> None:
        """Fills in the row. Raises why the build is not kept."""
        row.pte_bytes, row.arena_bytes = (before.file_bytes, after.file_bytes), (before.arena_bytes, after.arena_bytes)
        row.partitions = before.partitions, after.partitions
        require_weights_in_place(before, after)
        if not self._can_run:
            raise FromnodeError("its time is unknown, since it cannot be run here")
        if after.is_same(before):
            raise FromnodeError("it gives the same program")
        times = self._judge.measure(row, before, after, self._timing_seconds)
        least, reached = self._wishes.least_db, row.sqnr_db[1]
        if is_lossy and (reached is None or least is None or reached < least):
            raise FromnodeError("its accuracy is unknown" if reached is None else f"it is below {least:g} dB")
        if after.in_float != before.in_float:
            row.why = f"it reaches {reached:.1f} dB on inputs that the search did not use"
        elif not (why := gain_of(row, times)):
            raise FromnodeError(_NO_GAIN)
        else:
            if not is_lossy:
                self._judge.require_same_outputs(before, after)
            row.why = why
        row.kept = True

    def _try(self, row: TriedRemedy, names: Sequence[str], in_float: Sequence[str], *, is_lossy: bool) -> TriedRemedy:
        before, after, started = self.best or self._original, None, time.monotonic()
        self._tell(f"Trying: {row.title}.")
        try:
            after = self._lower([*before.names, *names], in_float, quickly=self._quickly)
            self._judge_build(row, before, after, is_lossy=is_lossy)
        except FromnodeError as error:
            row.why = outgoing_text(str(error), {})
        self.tuning.trials.append(row)
        if row.kept:
            self.best, after = after, self.best
        self._drop(after)
        self._tell(f"  {'Kept' if row.kept else 'Not kept'}: {row.why}.")
        self._longest = max(self._longest * 0.8, time.monotonic() - started)
        return row

    def _has_time(self) -> bool:
        """For one more trial, and for the last lowering, which takes no shortcuts."""
        return time.monotonic() + 2 * self._longest + self._wishes.lowering_seconds < self._end

    def _try_leads(self, leads: Sequence[Lead]) -> TriedRemedy | None:
        before = self.best or self._original
        if not (leads := [it for it in leads if it.remedy.name not in before.names]):
            return None
        names = [it.remedy.name for it in leads]
        if not self._has_time():
            self._left_out += names
            return None
        title = f"Together: {', '.join(it.replace('_', ' ') for it in names)}" if leads[1:] else leads[0].remedy.title
        row = self._row(names, title, [node for it in leads for node in it.nodes], before)
        return self._try(row, names, before.in_float, is_lossy=leads[0].remedy.is_lossy)

    def _sites(self) -> list[Site]:
        for method in self._methods if self._can_run else ():
            shipments, feeds = [self._original.shipment(method.name)], self._feeds[method.name][:1]
            self.profiles += self._stopwatch.profiles(shipments, feeds, [(self._stages, method)]) or []
        times = {
            method.stage: {node: it.ms for it in method.instructions for node in it.nodes[:1]}
            for profile in self.profiles
            for method in profile.methods
        }
        return [
            Site(
                self._stages,
                self.lowering.programs[it.name],
                it.line[::-1][self.lowering.stages[it.name] :],
                times.get(it.last.stage),
            )
            for it in self._methods
        ]

    def _try_remedies(self, sites: Sequence[Site]) -> None:
        leads = leads_in(sites, lossy=self._wishes.least_db is not None)
        whole = sum(it.total_ms for it in self.profiles)
        small = [it for it in leads if not it.remedy.is_lossy and not it.is_inside and it.weight < _LEAST_SHARE * whole]
        for lead in (it for it in leads if not it.remedy.is_lossy and it not in small):
            if (row := self._try_leads([lead])) and row.why == _NO_GAIN:
                small.append(lead)
        # Often only the last op to join the backend makes two partitions one.
        if small[1:] or (small and all(it.remedy != small[0].remedy.name for it in self.tuning.trials)):
            self._try_leads(small)
        for lead in (it for it in leads if it.remedy.is_lossy):
            self._try_leads([lead])
        if self._left_out:
            more = (len(self._left_out) + 3) * max(self._longest, self._wishes.script_seconds)
            enough = 10 * math.ceil((self._wishes.seconds + more) / 10)
            self._note(f"The time budget left no room for {listed(self._left_out)}; try --budget {enough}.")
        if not leads and not self.tuning.trials:
            self._note("No remedy fits an op of this program.")

    def _rank_modules(self, site: Site, samples: Sequence[Sequence[Any]]) -> None:
        method, least = self._methods[0], self._wishes.least_db
        line = method.line[::-1][: self.lowering.stages[method.name] + 1]
        simulation = simulation_of(self.lowering.floats[method.name], line, site)
        if not simulation.units:
            return
        self._tell(f"Ranking {counted(len(simulation.units), 'module')} by the harm of their quantization.")
        used = simulation.rank(samples[:_RANKED_SAMPLES], (self._end - time.monotonic()) / 3)
        self.tuning.harms, self.tuning.float_stage = simulation.harms(), line[0].stage
        self._note(f"The modules were ranked on {counted(used, 'input')} of yours.")
        if least is None or not self._can_run or (self._judge.accuracy(self._original) or least) >= least:
            return
        quantizings = self._recording.quantizings
        one = quantizings[0] if len(quantizings) == 1 else None
        if not one or one.program is not site.program or not hasattr(one.quantizer, "set_filter_function"):
            raise FromnodeError(
                "the script does not lower the export of one module that XNNPACKQuantizer has quantized"
            )
        if not self._held_out:
            raise FromnodeError("--inputs holds one sample, and a second is needed to confirm the result")
        search, tried = Search(simulation, samples), set[tuple[str, ...]]()
        for margin in _MARGINS_DB:
            if not self.best and not self._has_time():
                self._left_out.append(FLOAT_MODULES)
                return
            if not self.best and (in_float := search.in_float(least + margin)) not in tried:
                tried.add(in_float)
                units = [
                    it
                    for it in simulation.units
                    if any(
                        it.module == name or f"{it.module}.".startswith(name) * name.endswith(".") for name in in_float
                    )
                ]
                nodes = [NodeRef(stage=line[0].stage, node=node) for it in units for node in it.origins]
                title = f"{len(units)} of {counted(len(simulation.units), 'module')} kept in float"
                self._try(self._row([FLOAT_MODULES], title, nodes, self._original), (), in_float, is_lossy=True)

    def _finish(self, best: Build) -> None:
        """What the user takes home is lowered as their script will, and timed against the script's own program."""
        self._tell("Lowering once more with all that was kept.")
        final = self._lower(best.names, best.in_float, quickly=False) if self._quickly else best
        is_lossy = best.in_float or any(REMEDIES[it].is_lossy for it in best.names)
        reference = best if is_lossy else self._original
        agreement = EXACT_DB if final.is_same(reference) else self._judge.require_same_outputs(reference, final)
        self.best, row = final, self.sum_up()
        assert row
        times = self._judge.measure(row, self._original, final, 2 * self._timing_seconds)
        if not final.in_float and not (why := gain_of(row, times, _LEAST_RATIO)):
            raise FromnodeError(f"a second timing did not confirm a gain of {_LEAST_RATIO - 1:.0%}")
        row.why = f"it reaches {row.sqnr_db[1]:.1f} dB" if final.in_float else why or ""
        # This decides nothing, so its failure must not cost the result.
        with contextlib.suppress(FromnodeError):
            if threads := self._judge.on_several_threads(final, self._timing_seconds):
                self._note(threads)
        if agreement < ROUNDING_DB:
            self._note(
                f"Quantization turns float rounding into whole steps, so the outputs agree with the original's only to "
                f"{agreement:.0f} dB on the worst input tried."
            )
        for name, it in zip(self._feeds, times, strict=True) if times[1:] else ():
            self._note(
                f"{name} went from {ms_text(it.ms[0])} to {ms_text(it.ms[1])}{', within the noise' * it.is_noise}."
            )

    def sum_up(self) -> TriedRemedy | None:
        """As far as it has come."""
        if best := self.best:
            kept = [it for it in self.tuning.trials if it.kept]
            row = self._row([it.remedy for it in kept], "All that was kept, timed again", [], self._original)
            row.pte_bytes, row.arena_bytes = (row.pte_bytes[0], best.file_bytes), (row.arena_bytes[0], best.arena_bytes)
            row.partitions, row.sqnr_db = (
                (row.partitions[0], best.partitions),
                (kept[0].sqnr_db[0], kept[-1].sqnr_db[1]),
            )
            row.kept, row.why = True, "it was stopped before that"
            self.tuning.result, self.tuning.in_float = row, list(best.in_float) or None
        return self.tuning.result

    def _prepare(self) -> list[Sequence[Any]]:
        """Gives the user's inputs for the search. Every second one is held out, to confirm what it finds."""
        first = self._recording.shipment_of(self._methods[0])
        self._original = Build.at(Path(first.pte), Path(first.ptd) if first.ptd else None)
        attempts = [
            it.last.program.trial.attempts[0] for it in self._methods if it.last.program and it.last.program.trial
        ]
        if any(it.status == "fails" for it in attempts):
            raise FromnodeError("it does not run as it is")
        if why := next((it.why for it in attempts if it.status == "untried"), None):
            self._can_run = False
            self._note(f"Only the structure is compared, and time is unknown, since {why}.")
        if self._methods[1:]:
            self._note(f"The trials' times, arenas and partitions are the sums of {listed([*self._feeds])}.")
        name, path = self._methods[0].name, self._wishes.inputs
        samples: list[Sequence[Any]] = [*samples_in(path, self.lowering.floats[name])] if path else []
        self._held_out = samples[1::2]
        self._judge = Judge(
            self._stopwatch, self._original, self.lowering, self._feeds, {name: self._held_out or samples}
        )
        return samples[::2]

    def run(self) -> None:
        try:
            samples = self._prepare()
            sites = self._sites()
            if self._has_time():
                self._tell("Lowering again as the script did, to see that this gives the same program.")
                self._require_the_same_again()
        except BadInputError:
            raise
        except FromnodeError as error:
            self._note(f"Nothing was tried, since {error}.")
            return
        try:
            if samples:
                self._rank_modules(sites[0], samples)
        except FromnodeError as error:
            what = "No modules were kept in float" if self.tuning.harms else "The modules were not ranked"
            self._note(f"{what}, since {error}.")
        self._try_remedies(sites)
        try:
            if self.best:
                self._finish(self.best)
        except FromnodeError as error:
            self._note(f"What helped at first was given up, since {error}.")
            self.best = self.tuning.result = self.tuning.in_float = None
            for row in (it for it in self.tuning.trials if it.kept):
                row.kept, row.why = False, f"{row.why} at first, which did not hold"
