"""Where one test takes many inputs of a kind, `make test` runs a fixed part of them and `make test-large` the rest."""

import pytest


def one_in(count, cases):
    params = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*it, marks=[pytest.mark.large] * bool(at % count)) for at, it in enumerate(params)]
