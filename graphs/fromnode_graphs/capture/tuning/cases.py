"""The inputs on which a remedy has to leave the outputs as they are."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from fromnode_graphs.capture.trials.inputs import Feed

_SEEDS = (1, 2)
_MOST_EDITED = 4
_MOST_SAMPLES = 4


def _seeded(example: Any, generator: torch.Generator) -> Any:
    """Values like the example's. An example of all zeros or ones says nothing of the values, and would test nothing."""
    if not isinstance(example, torch.Tensor) or not example.numel():
        return example
    if example.is_floating_point() and example.isfinite().all():
        spread = float(example.std(correction=0)) or 1.0
        return (example.mean() + torch.randn(example.shape, generator=generator) * spread).to(example.dtype)
    first = example.flatten()[0]
    if not example.is_floating_point() and not example.is_complex() and (example == first).all():
        return torch.randint(max(1, int(first)) + 1, example.shape, generator=generator).to(example.dtype)
    # Its own whole numbers are in range.
    return example.flatten()[torch.randperm(example.numel(), generator=generator)].reshape(example.shape)


def _edges(example: torch.Tensor) -> Iterator[tuple[str, torch.Tensor]]:
    """Any input may be a mask."""
    yield "all zeros", torch.zeros_like(example)
    if example.dim() and example.numel() > 1:
        half = example.clone()
        half[..., example.shape[-1] // 2 :] = 0
        yield from [("zeros in its second half", half)] * (not example.is_floating_point())
    if example.dim() > 1 and example.numel() and example.is_floating_point():
        masked = example.clone()
        masked[..., 0, :] = -torch.inf
        yield "a row of -inf", masked


def seeded(feed: Feed) -> Iterator[Feed]:
    given = feed.values() if any(it is None for it in feed.examples) else feed.examples
    for seed in _SEEDS:
        generator = torch.Generator().manual_seed(seed)
        examples = [_seeded(it, generator) for it in given]
        yield feed._replace(title=f"inputs from the seed {seed}", examples=examples, made_up="values")


def cases(feeds: Sequence[Feed], samples: Sequence[Sequence[Any]] = ()) -> Iterator[Feed]:
    """`feeds` are those of the trial run: the examples, and then the bounds."""
    yield from feeds
    plain = feeds[0]._replace(made_up="values")
    for number, sample in enumerate(samples[:_MOST_SAMPLES], 1):
        yield plain._replace(title=f"your input {number}", examples=sample)
    yield from seeded(plain)
    tensors = [at for at, it in enumerate(plain.examples) if isinstance(it, torch.Tensor)]
    for at in tensors[:_MOST_EDITED]:
        for title, edited in _edges(plain.examples[at]):
            examples = [edited if place == at else it for place, it in enumerate(plain.examples)]
            yield plain._replace(title=f"{title} in input {at}", examples=examples)
