"""Partitions that only move data, left out"""

import collections
import copy
import functools
import logging
from typing import Any

from executorch.exir.backend.utils import WhyNoPartition

_MOVES = ("permute_copy", "view_copy", "slice_copy", "unsqueeze_copy", "clone", "_clone_dim_order", "cat")


def _partition_without_idle_ones(partitioner: Any, program: Any) -> Any:
    result, members = partitioner.partition(program), collections.defaultdict(list)
    for node in result.tagged_exported_program.graph.nodes:
        members[node.meta.get("delegation_tag")].append(node)
    for tag, nodes in members.items():
        ops = ["".join(getattr(it.target, "__name__", "").split(".")[1:2]) for it in nodes if it.op == "call_function"]
        if tag and all(it in _MOVES for it in ops):
            del result.partition_tags[tag]
            for node in nodes:
                del node.meta["delegation_tag"]
                WhyNoPartition(logging.getLogger(__name__))(
                    node, "tuning left out its partition, which only moved data"
                )
    return result


def idle_partitions(partitioner: Any) -> Any:
    narrowed = copy.copy(partitioner)
    narrowed.partition = functools.partial(_partition_without_idle_ones, partitioner)
    return narrowed
