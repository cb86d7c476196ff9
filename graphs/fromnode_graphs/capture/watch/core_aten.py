"""Asks ExecuTorch's own verifier about every op, where it would stop at the first that it refuses."""

from collections.abc import Iterable

import torch

from fromnode_graphs.capture.op_names import target_name
from fromnode_graphs.capture.watch.features import Feature, needed_for


def outside_core_aten(nodes: Iterable[torch.fx.Node]) -> list[str] | None:
    with needed_for(Feature.CORE_ATEN):
        return _refused(nodes)
    return None


def _refused(nodes: Iterable[torch.fx.Node]) -> list[str]:
    from executorch.exir.verification.verifier import EXIRATenDialectVerifier
    from torch._export.verifier import SpecViolationError

    verifier, refused = EXIRATenDialectVerifier(), set()
    for target in {node.target for node in nodes if node.op == "call_function"}:
        try:
            verifier.check_valid_op(
                target if isinstance(target, torch._ops.OpOverload) else getattr(target, "_op", None)
            )
        except SpecViolationError:
            refused.add(target_name(target))
    return sorted(refused)
