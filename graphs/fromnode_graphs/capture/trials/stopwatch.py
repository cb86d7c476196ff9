"""Times a method in two programs on this machine, in a process with limits."""

import platform
from collections.abc import Sequence
from typing import Any

from fromnode_graphs.capture.trials.inputs import Feed
from fromnode_graphs.capture.trials.limited import Ending
from fromnode_graphs.capture.trials.runner import InTheTrial, Limits, Outcome, Runner
from fromnode_graphs.capture.trials.shipment import Shipment
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.findings.methods import Method
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.findings.text import listed
from fromnode_graphs.schema.diff import TimeDifference
from fromnode_graphs.schema.profile import Profile
from fromnode_graphs.timing.difference import in_turns
from fromnode_graphs.timing.profile import make_profile

HOST = f"{platform.system()} on {platform.machine()}"


def value_of(outcome: Outcome, doer: str) -> Any:
    """Raises why there is none, as words that follow `since`."""
    if outcome.ending in (Ending.TIME, Ending.MEMORY):
        raise FromnodeError(f"{doer} reached the limit on {outcome.ending}")
    if outcome.ending:
        raise FromnodeError(f"{doer} ended its process with {outcome.ending}")
    if outcome.error:
        raise FromnodeError(f"{doer} failed ({outcome.error.partition(chr(10))[0][:200]})")
    return outcome.value


class Stopwatch:
    def __init__(self, runner: Runner, limits: Limits) -> None:
        self._runner, self._limits = runner, limits

    def call(self, module: str, name: str, *arguments: object) -> Any:
        outcome = self._runner.run(self._limits.seconds, self._limits.memory, InTheTrial(module, name), *arguments)
        return value_of(outcome, "the runtime")

    def require_runnable(self, shipment: Shipment) -> None:
        kernels, backends = self.call("running", "lacking", shipment)
        if backends or kernels:
            raise FromnodeError(f"this machine's runtime lacks {listed([*backends, *kernels])}")

    def difference(
        self, shipments: Sequence[Shipment], feeds: Sequence[Feed], seconds: float, threads: int = 1
    ) -> TimeDifference:
        rounds = self.call("turns", "rounds_of", shipments, feeds, seconds, threads)
        return in_turns(rounds, f"on {f'{threads} threads' if threads > 1 else 'one thread'} of this machine ({HOST})")

    def profiles(
        self, shipments: Sequence[Shipment], feeds: Sequence[Feed], methods: Sequence[tuple[Stages, Method]]
    ) -> list[Profile] | None:
        """None where the runtime has no tracer."""
        dumps = self.call("turns", "dumps_of", shipments, feeds, 1.0)
        return dumps and [
            make_profile(stages, dump, f"{it.label}, where it was exported", ticks="ns", method=it.label, host=HOST)
            for dump, (stages, it) in zip(dumps, methods, strict=True)
        ]
