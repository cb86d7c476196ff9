"""Asks the pipeline's own verifier about every op, where it would stop at the first that it refuses.

A new verifier would not know the ops that a partitioner keeps whole, or that the user has allowed.
"""

from collections.abc import Iterable
from typing import Any

import torch

from fromnode_graphs.capture.op_names import target_name
from fromnode_graphs.capture.watch.features import Feature, needed_for


def outside_core_aten(nodes: Iterable[torch.fx.Node], verifier: Any) -> list[str] | None:
    """`verifier` is one, or the class of one. None if it is not ExecuTorch's, so that nobody knows what is allowed."""
    with needed_for(Feature.CORE_ATEN):
        if getattr(verifier, "dialect", None) == "EDGE":
            verifier = (verifier() if isinstance(verifier, type) else verifier).aten_op_verifier
        if getattr(verifier, "dialect", None) == "OLD_EXIR_ATEN":
            return _refused(nodes, verifier)
    return None


def _refused(nodes: Iterable[torch.fx.Node], verifier: Any) -> list[str]:
    from torch._export.verifier import SpecViolationError

    refused = set()
    for target in {node.target for node in nodes if node.op == "call_function"}:
        try:
            verifier.check_valid_op(
                target if isinstance(target, torch._ops.OpOverload) else getattr(target, "_op", None)
            )
        except SpecViolationError:
            refused.add(target_name(target))
        except RuntimeError:
            # A view that was asked to be kept whole, which is another fault.
            continue
    return sorted(refused)
