"""What is done in a trial's own process to compare the outputs of programs."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from fromnode_graphs.capture.accuracy.harm import decibels, noise_share
from fromnode_graphs.capture.trials.inputs import Feed
from fromnode_graphs.capture.trials.running import load
from fromnode_graphs.capture.trials.shipment import Shipment
from fromnode_graphs.schema.trials import EXACT_DB


def _run(module: Any, shipment: Shipment, feed: Feed) -> list[Any]:
    return list(module.run_method(shipment.method, feed.values()))


def closeness(shipment: Shipment, feeds: Sequence[Feed], expected: Sequence[Sequence[Any]]) -> float:
    """In dB, to what torch gave."""
    module = load(shipment)
    return decibels(noise_share(expected, (_run(module, shipment, it) for it in feeds)))


def likeness(shipment: Shipment, feeds: Sequence[Feed]) -> float:
    """In dB, of the outputs for the first feed to the most different ones for another."""
    module, found = load(shipment), EXACT_DB
    first = _run(module, shipment, feeds[0])
    for feed in feeds[1:]:
        with contextlib.suppress(RuntimeError):
            found = min(found, decibels(noise_share([first], [_run(module, shipment, feed)])))
    return found


def _form(outputs: list[Any]) -> Iterator[object]:
    """An app reads an output's bytes as they lie, and can test them for NaN and Inf."""
    for it in outputs:
        if isinstance(it, torch.Tensor):
            yield it.dtype, it.shape, it.is_contiguous(), (~it.isfinite()).nonzero().tolist()
        else:
            yield it


def agreement(original: Shipment, tuned: Shipment, feeds: Sequence[Feed]) -> list[tuple[str, float]]:
    """In dB, on each feed that the original takes and gives no NaN for. A cache goes on from one to the next."""
    modules, found = [load(original), load(tuned)], []
    for feed in feeds:
        try:
            expected = _run(modules[0], original, feed)
        except RuntimeError:
            modules = [load(original), load(tuned)]
            continue
        actual = _run(modules[1], tuned, feed)
        if not feed.made_up or not any(it.isnan().any() for it in expected if isinstance(it, torch.Tensor)):
            is_alike = [*_form(expected)] == [*_form(actual)]
            found.append((feed.title, decibels(noise_share([expected], [actual])) if is_alike else -EXACT_DB))
    return found
