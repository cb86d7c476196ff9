"""Weights that make the file large: those left in floating point, and those that are stored twice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fromnode_graphs.findings.sizes import by_key
from fromnode_graphs.findings.stages import Ranked, Stages, merged
from fromnode_graphs.findings.text import counted, size_text
from fromnode_graphs.findings.unaccelerated import is_a_product, only_moves
from fromnode_graphs.findings.weights import Weight
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.targets import DELEGATE, op_stem

_LEAST_BYTES = 64 * 1024
_LEAST_SHARE = 0.1

QUANTIZE_EMBEDDING = (
    "Before export, set the embedding's padding_idx to None, and call torchao's "
    "quantize_(model, IntxWeightOnlyConfig(torch.int8, PerAxis(0)), "
    "lambda module, _: isinstance(module, torch.nn.Embedding)); pass "
    "ExecutorchBackendConfig(do_quant_fusion_and_const_prop=True) to to_executorch; and link the quantized kernels. "
    "That costs some accuracy, which `fromnode tune --min-sqnr` measures."
)
_QUANTIZE = (
    "Quantize them to int8: with XNNPACKQuantizer, that is prepare_pt2e, one run on real inputs, and convert_pt2e. "
    "That can ruin the outputs, so check them with `fromnode run --measure` on real inputs."
)


def _finding(stages: Stages, kind: str, text: str, advice: str | None, weights: Sequence[Weight]) -> Finding:
    return Finding(
        kind=kind,
        text=text,
        advice=advice,
        lines=merged(line for weight in weights for line in weight.lines(stages)),
        nodes=[NodeRef(stage=it.graph.stage, node=node.id) for it in weights for node in (*it.users, it.node)],
    )


def _is_embedding(weight: Weight) -> bool:
    return any(op_stem(user.target) == "embedding" for user in weight.users)


def _can_be_quantized(stages: Stages, weight: Weight) -> bool:
    """A bias, a norm, a buffer and the scales of a quantized weight stay in floating point in any scheme."""
    is_matrix = len(weight.graph.values[weight.node.values[0]].shape or ()) > 1
    is_scale = any(word in user.target for user in weight.users for word in ("quantized_decomposed", "dequantize"))
    origins = stages.first_origins(weight.graph, weight.node.id)[1]
    is_state = any(it.role == "buffer" for it in (weight.node, *origins))
    return is_matrix and not is_scale and not is_state and _feeds_a_product(stages, weight)


def _feeds_a_product(stages: Stages, weight: Weight) -> bool:
    """A bare .pte does not say what is a parameter, and a quantizer takes no table or cache that other ops read."""
    reached = list(weight.users)
    for node in reached:
        reached += stages.readers(weight.graph, node.id) if only_moves(node) else ()
    return any(is_a_product(it) or it.target == DELEGATE or it.target.endswith("::blob") for it in reached)


def unquantized_weights(stages: Stages, weights: Sequence[Weight], total: int, whole: str) -> Iterator[Ranked]:
    """`whole` names what `total` is the size of."""
    floats = [group[0] for group in by_key(weights) if group[0].dtype in ("float32", "float64")]
    floats.sort(key=lambda weight: -weight.size)
    others = [it for it in floats if not _is_embedding(it) and _can_be_quantized(stages, it)]
    groups = [*(([it], QUANTIZE_EMBEDDING) for it in floats if _is_embedding(it)), (others, _QUANTIZE)]
    for group, advice in groups:
        size = sum(weight.size for weight in group)
        if size >= max(_LEAST_BYTES, _LEAST_SHARE * total):
            first = f"{group[0].label} ({size_text(group[0].size)})"
            what = f"one {group[0].dtype} {'embedding' if _is_embedding(group[0]) else 'weight'}, {first}"
            if group[1:]:
                what = f"{counted(len(group), 'tensor')} in floating point, of which the largest is {first}"
            text = f"{size / total:.0%} of {whole} is {what}."
            yield Ranked(size / total, _finding(stages, "unquantized_weight", text, advice, group))


def duplicated_weights(stages: Stages, weights: Sequence[Weight], total: int) -> Iterator[Ranked]:
    copies: defaultdict[str, dict[str, Weight]] = defaultdict(dict)
    for weight in weights:
        if weight.name:
            copies[weight.name].setdefault(weight.key, weight)
    for name, stored in copies.items():
        # The scales of a quantized weight bear its name too, and are much smaller.
        count = max(it.elements for it in stored.values())
        found = sorted((it for it in stored.values() if it.elements == count), key=lambda weight: -weight.size)
        if (extra := sum(weight.size for weight in found[1:])) >= _LEAST_BYTES:
            places = " and ".join(f"as {it.dtype} for {it.backend or 'a kernel'}" for it in found[:3])
            text = f"{name} is stored {len(found)} times, {places}, which costs {size_text(extra)}."
            advice = (
                "Quantize it, which shrinks each copy and costs some accuracy. Leaving its users outside the backend "
                "keeps only one, but costs time: a large matrix product can run 50 times as slow there."
            )
            yield Ranked(extra / total, _finding(stages, "duplicated_weight", text, advice, found))
