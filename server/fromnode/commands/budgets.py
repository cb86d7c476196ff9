"""Budgets as they are typed: a size, or how far a figure may grow."""

import math
from collections.abc import Callable
from typing import NamedTuple

from pydantic import ByteSize, TypeAdapter


def size(text: str) -> int:
    try:
        return TypeAdapter(ByteSize).validate_python(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a size such as 48MiB, 50MB or 50000000") from None


class Growth(NamedTuple):
    typed: str
    amount: float
    is_share: bool

    def allows(self, old: float, new: float) -> bool:
        return new - old <= (self.amount / 100 * old if self.is_share else self.amount)


def growth_in(unit: Callable[[str], float], example: str) -> Callable[[str], Growth]:
    def growth(text: str) -> Growth:
        is_share = (typed := text.strip()).endswith("%")
        try:
            amount = float(typed[:-1]) if is_share else unit(typed)
        except ValueError:
            amount = math.nan
        if not 0 <= amount < math.inf:
            raise ValueError(f"{text!r} is not a growth such as {example} or 5%")
        return Growth(typed, amount, is_share)

    return growth
