"""What keeps a program from loading or running: kernels that the runtime lacks, and mixed dim orders."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.findings.stages import FATAL, Ranked, Stages
from fromnode_graphs.schema.graph import Graph

RUNTIMES = ("portable", "quantized")
_KERNEL = re.compile(r"\b\w+::\w+(?:\.\w+)?")
# Every runtime has these, whatever was selected.
_PRIMITIVE = ("executorch_prim::", "aten::sym_size.int", "aten::sym_numel", "aten::_local_scalar_dense")

MIXED_DIM_ORDER_ADVICE = (
    "Give them one memory format before the op, with .contiguous() or .contiguous(memory_format=torch.channels_last)."
)


@functools.cache
def _wheel_kernels() -> dict[str, dict[str, list[str]]]:
    """By ExecuTorch's version, oldest first. scripts/list_kernels.py writes the file."""
    found: dict[str, dict[str, list[str]]] = json.loads(Path(__file__).with_name("kernels.json").read_bytes())
    return found


def selectable(kernels: list[str]) -> list[str]:
    return [kernel for kernel in kernels if not kernel.startswith(_PRIMITIVE)]


def _known(runtime: str, version: str) -> tuple[set[str], str]:
    """A runtime's kernels, and its name in a sentence."""
    if runtime not in RUNTIMES:
        if kernels := set(_KERNEL.findall(runtime)):
            return kernels, "your runtime"
        raise BadInputError(
            f"The runtime {quoted(runtime)} names no kernel; give portable, quantized, or names such as aten::add.out."
        )
    lists = _wheel_kernels()
    release = ".".join(version.split(".")[:2])
    release = release if release in lists else [*lists][-1]
    libraries = RUNTIMES[: RUNTIMES.index(runtime) + 1]
    return {
        it for name in libraries for it in lists[release][name]
    }, f"ExecuTorch {release}'s {' and '.join(libraries)} library"


def missing_kernel_advice(kernel: str) -> str:
    if any(kernel in lists["quantized"] for lists in _wheel_kernels().values()):
        return "Link ExecuTorch's quantized kernels: build with -DEXECUTORCH_BUILD_KERNELS_QUANTIZED=ON."
    if any(kernel in lists["portable"] for lists in _wheel_kernels().values()):
        return "Link the portable kernels, and add this one to the list if the build is selective."
    return "Register a kernel of your own for it, or use other ops in its place."


def missing_kernels(stages: Stages, graph: Graph, runtime: str) -> Iterator[Ranked]:
    known, name = _known(runtime, graph.versions.get("executorch", ""))
    calls = defaultdict(list)
    for node in graph.nodes:
        calls[node.target].append(node.id)
    for kernel in selectable(graph.program.kernels) if graph.program else ():
        if kernel not in known:
            text = f"{kernel} is not in {name}, so the method will not load there."
            yield Ranked(
                FATAL, stages.finding("missing_kernel", text, missing_kernel_advice(kernel), graph, calls[kernel])
            )


def mixed_dim_orders(stages: Stages, graph: Graph) -> Iterator[Ranked]:
    by_kernel = defaultdict(list)
    for node_id in graph.program.mixed_dim_orders or () if graph.program else ():
        by_kernel[stages.node(graph, node_id).target].append(node_id)
    for kernel, nodes in by_kernel.items():
        text = f"{kernel} gets tensors of different dim orders, which a kernel refuses or computes wrongly."
        yield Ranked(FATAL, stages.finding("mixed_dim_order", text, MIXED_DIM_ORDER_ADVICE, graph, nodes))
