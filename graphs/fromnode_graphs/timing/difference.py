"""Whether one program is faster than another, or the difference is noise."""

import math
import statistics
from collections.abc import Sequence

from fromnode_graphs.schema.diff import TimeDifference
from fromnode_graphs.schema.profile import MethodTime

# Two loads of one file differ by this much, with where their memory happens to lie.
_LEAST_SHARE = 0.02
# Student's t for 99%, by the number of rounds.
_WIDTHS = {
    2: 63.66,
    3: 9.92,
    4: 5.84,
    5: 4.6,
    6: 4.03,
    7: 3.71,
    8: 3.5,
    9: 3.36,
    10: 3.25,
    12: 3.11,
    16: 2.95,
    24: 2.81,
}


def _difference(old: float, new: float, spread: float, source: str) -> TimeDifference:
    spread = max(spread, _LEAST_SHARE * old)
    return TimeDifference(ms=(old, new), spread_ms=spread, is_noise=abs(new - old) <= spread, source=source)


def in_turns(rounds: Sequence[tuple[float, float]], source: str) -> TimeDifference:
    """In each round both were loaded afresh, and took turns. So the rounds are independent, and drift cancels."""
    ratios = [math.log(new / old) for old, new in rounds]
    width = _WIDTHS[max(it for it in _WIDTHS if it <= len(rounds))]
    error = width * statistics.stdev(ratios) / math.sqrt(len(ratios))
    old = statistics.median(it for it, _ in rounds)
    new = old * math.exp(statistics.fmean(ratios))
    return _difference(old, new, max(old, new) * -math.expm1(-error), source)


def of_dumps(old: MethodTime, new: MethodTime, source: str) -> TimeDifference:
    """A first run is slow for other reasons, so the noise is how far the median run lies from the fastest."""
    if min(old.runs, new.runs) == 1:
        return _difference(old.ms, new.ms, max(old.ms, new.ms), f"{source}; one run says nothing of the noise")
    return _difference(old.ms, new.ms, 2 * sum(it.ms - (it.min_ms or 0) for it in (old, new)), source)
