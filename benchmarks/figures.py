"""The samples of one run of `make bench`, and how they stand to their targets."""

import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

samples: defaultdict[str, list[float]] = defaultdict(list)
failures: dict[str, str] = {}


class Target(NamedTuple):
    name: str
    value: float
    sign: Literal[">=", "<="]
    bound: float


def note(name: str, value: float) -> None:
    samples[name].append(value)
    print(f"  {name}: {value:.3f}", file=sys.stderr, flush=True)


def median(name: str) -> float:
    return statistics.median(samples.get(name) or [math.nan])


def report(targets: Iterable[Target]) -> None:
    for name, values in sorted(samples.items()):
        print(f"{name}: {median(name):.3g} ({min(values):.3g} to {max(values):.3g}, n={len(values)})")
    for name, reason in failures.items():
        print(f"{name}: FAILS: {reason}")
    for name, value, sign, bound in targets:
        met = value >= bound if sign == ">=" else value <= bound
        verdict = "not measured" if math.isnan(value + bound) else "met" if met else "MISSED"
        print(f"{name}: {value:.3g}, target {sign} {bound:.3g}: {verdict}")
