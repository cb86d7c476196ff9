"""Two stored models as one, and what differs between them."""

from collections.abc import Sequence

from fromnode.tasks.packed import PackedGraph, PackedModel, pack_model, parse, unpack
from fromnode_graphs.allowance import spend_on_json
from fromnode_graphs.diff.diff import make_diff
from fromnode_graphs.pairs.pair import pair_models
from fromnode_graphs.schema.model import Bundle, Sources
from fromnode_graphs.schema.numbers import Numbers
from fromnode_graphs.schema.profile import Profile


def _profiles(contents: Sequence[bytes]) -> list[Profile]:
    for it in contents:
        spend_on_json(it)
    return [parse(Profile, it, "profile") for it in contents]


def unpacked_model(content: PackedModel) -> Bundle:
    titles = {it.id: it.title for it in content.states}
    return Bundle(
        titles=titles,
        graphs=[it.open() for it in content.graphs],
        numbers=[parse(Numbers, it, "table of numbers") for it in content.numbers],
        sources=parse(Sources, unpack(content.sources, "source text"), "source text") if content.sources else None,
        profiles=[
            it for it in _profiles([*content.profiles.values()]) if {one.stage for one in it.methods} <= {*titles}
        ],
    )


def paired(first: PackedModel, second: PackedModel) -> tuple[PackedModel, bool]:
    bundle, swapped = pair_models(unpacked_model(first), unpacked_model(second))
    return pack_model(bundle, None), swapped


def diff_json(graphs: Sequence[PackedGraph], profiles: Sequence[bytes], can_estimate: bool) -> bytes:
    diff = make_diff([it.open() for it in graphs], _profiles(profiles))
    diff.can_estimate = can_estimate or None
    return diff.to_json()
