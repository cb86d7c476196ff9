"""Loads and runs one method on each of its inputs, and notes what happened."""

import bisect
import platform
import re
import time
from collections.abc import Iterable, Iterator

from fromnode_graphs.capture.trials.inputs import Feed
from fromnode_graphs.capture.trials.limited import Ending
from fromnode_graphs.capture.trials.runner import InTheTrial, Limits, Outcome, Runner
from fromnode_graphs.capture.trials.shipment import Shipment
from fromnode_graphs.findings.libraries import homes, release_of
from fromnode_graphs.findings.text import listed, size_text
from fromnode_graphs.read.logs.log import read_log
from fromnode_graphs.schema.graph import Program
from fromnode_graphs.schema.trials import Attempt
from fromnode_graphs.sources.outgoing import outgoing_text
from fromnode_graphs.versions import installed

_LONGEST_LOG = 4000
_RUNS_ANYWHERE = "XnnpackBackend"
# What a runtime says of the machine, and not of the program.
_OF_THE_MACHINE = ("out_of_memory", "not_locked", "unopened", "xnnpack_unsupported", "backend_unavailable")
_NOISE = re.compile(r"cpuinfo_utils|threadpool\.cpp|InternalConsistency verification| arg \d+ with type id")


def this_runtime() -> str:
    return f"ExecuTorch {installed('executorch')}, {platform.system()} on {platform.machine()}"


def untried(why: str, inputs: str = "any input") -> Attempt:
    return Attempt(inputs=inputs, status="untried", why=outgoing_text(why, {}))


def _log_of(outcome: Outcome) -> str:
    lines = [it for it in outcome.log.splitlines() if it.strip() and not _NOISE.search(it)]
    error = (outcome.error or "").partition("\n")[0].partition("; ")[0][:300]
    return outgoing_text("\n".join(filter(None, [*lines, error]))[-_LONGEST_LOG:], {})


class MethodTrial:
    def __init__(self, runner: Runner, limits: Limits, shipment: Shipment, program: Program) -> None:
        self._runner, self._limits, self._shipment, self._program = runner, limits, shipment, program
        self._memory = limits.memory
        runner.run(limits.seconds, self._memory, int)
        self._deadline = time.monotonic() + limits.seconds

    def _call(self, name: str, *arguments: object) -> Outcome:
        if (left := self._deadline - time.monotonic()) <= 0:
            return Outcome(None, None, Ending.TIME, "")
        return self._runner.run(left, self._memory, InTheTrial("running", name), self._shipment, *arguments)

    def _limit(self, outcome: Outcome) -> str | None:
        if outcome.ending == Ending.TIME:
            return f"it reached the limit of {self._limits.seconds:g} s (--trial-seconds)"
        if outcome.ending == Ending.MEMORY or re.match(
            r"MemoryError|.*(bad_alloc|allocate memory)", outcome.error or ""
        ):
            return f"it reached the limit of {size_text(self._memory)} of memory (--trial-gib)"
        return None

    def _why_not_here(self) -> str | None:
        outcome = self._call("lacking")
        if not outcome.value:
            return self._limit(outcome) or f"the runtime could not be set up ({outcome.error or outcome.ending})"
        kernels, backends = outcome.value
        release = release_of(installed("executorch"))
        # An op of ATen's that no library has is missing from every runtime, which the run will show.
        elsewhere = [it for it in kernels if not it.startswith("aten::") or homes(it, release)]
        return f"that runtime lacks {listed([*backends, *elsewhere])}" if backends or elsewhere else None

    def _why_no_verdict(self, outcome: Outcome, log: str) -> str | None:
        if limit := self._limit(outcome):
            return limit
        messages = read_log(log.encode(errors="replace")).messages
        for message in messages:
            if message.form == "backend_init" and message.name != _RUNS_ANYWHERE:
                return f"{message.name} does not start there"
            if message.form in _OF_THE_MACHINE or message.rest.endswith(("unsupported_hardware", "out_of_memory")):
                return f"that machine cannot run it ({log[message.at :].partition(chr(10))[0][:100]})"
        is_the_runtimes = outcome.ending or any(it.form != "input_type_in_app" for it in messages)
        return None if is_the_runtimes else f"the runtime's Python binding cannot take it ({log[-200:].strip()})"

    def _fatal_instruction(self, feed: Feed, ending: str) -> int | None:
        """A process that is ended says nothing of where it was, so this finds the shortest run that ends it so."""
        seen: dict[int, str | None] = {}

        def ends_it(count: int) -> bool:
            seen[count] = self._call("run_first", feed, count).ending
            return seen[count] == ending

        count = bisect.bisect_left(range(self._program.instructions + 1), True, key=ends_it)
        return count - 1 if count and seen.get(count) == ending and seen.get(count - 1, ending) is None else None

    def _attempt(self, feed: Feed) -> Attempt:
        outcome = self._call("run_once", feed)
        attempt = Attempt(inputs=feed.title, status="runs", made_up=feed.made_up, memory_bytes=outcome.value)
        if not outcome.error and not outcome.ending:
            return attempt
        if why := self._why_no_verdict(outcome, log := _log_of(outcome)):
            return untried(why, feed.title)
        if (
            feed.made_up
            and not (feed.zeroed or feed.counting)
            and (other := self._attempt(feed._replace(zeroed=True))).status != "untried"
        ):
            return other
        attempt.status, attempt.log, attempt.why = "fails", log, outcome.ending
        attempt.instruction = self._fatal_instruction(feed, outcome.ending) if outcome.ending else None
        return attempt

    def attempts(self, feeds: Iterable[Feed]) -> Iterator[Attempt]:
        if why := self._why_not_here():
            yield untried(why)
            return
        for number, feed in enumerate(feeds):
            yield (attempt := self._attempt(feed))
            if not number and attempt.status != "runs":
                return
