"""The kernel libraries and backends that ExecuTorch ships, and those of them that a runtime has."""

import functools
import json
import re
from pathlib import Path
from typing import NamedTuple

from fromnode_graphs.errors import BadInputError, quoted

Release = tuple[int, ...]


class Names(NamedTuple):
    title: str
    option: str | None
    cmake: str
    gradle: str | None = None
    swiftpm: str | None = None


_ANDROID = "org.pytorch:executorch-android"
KERNELS = {
    "portable": Names("portable", "PORTABLE_OPS", "portable_ops_lib", _ANDROID, "kernels_optimized"),
    "optimized": Names("optimized", "KERNELS_OPTIMIZED", "optimized_native_cpu_ops_lib", _ANDROID, "kernels_optimized"),
    "quantized": Names("quantized", "KERNELS_QUANTIZED", "quantized_ops_lib", _ANDROID, "kernels_quantized"),
    "llm": Names("LLM", "KERNELS_LLM", "custom_ops", _ANDROID, "kernels_llm"),
    "torchao": Names("torchao", "KERNELS_TORCHAO", "torchao_ops_executorch", None, "kernels_torchao"),
    "cortex-m": Names("Cortex-M", "CORTEX_M", "cortex_m_ops_lib"),
    "cadence": Names("Cadence", "CADENCE", "cadence_ops_lib"),
}
BACKENDS = {
    "XnnpackBackend": Names("XNNPACK", "XNNPACK", "xnnpack_backend", _ANDROID, "backend_xnnpack"),
    "CoreMLBackend": Names("Core ML", "COREML", "coremldelegate", None, "backend_coreml"),
    "MPSBackend": Names("MPS", "MPS", "mpsdelegate", None, "backend_mps"),
    "VulkanBackend": Names("Vulkan", "VULKAN", "vulkan_backend", f"{_ANDROID}-vulkan"),
    "QnnBackend": Names("Qualcomm", "QNN", "qnn_executorch_backend", f"{_ANDROID}-qnn"),
    "NeuropilotBackend": Names("MediaTek", "NEURON", "neuron_backend"),
    "EnnBackend": Names("Samsung", "ENN", "enn_backend"),
    "EthosUBackend": Names("Ethos-U", "ARM_BAREMETAL", "executorch_delegate_ethos_u"),
    "VgfBackend": Names("VGF", "VGF", "vgf_backend"),
    "NeutronBackend": Names("Neutron", "NXP_NEUTRON", "executorch_delegate_neutron"),
    "OpenvinoBackend": Names("OpenVINO", "OPENVINO", "openvino_backend"),
    "CudaBackend": Names("CUDA", "CUDA", "aoti_cuda_backend"),
    "MetalBackend": Names("Metal", "METAL", "metal_backend"),
    "MLXBackend": Names("MLX", "MLX", "mlxdelegate"),
}
# torchao lists its kernels nowhere; it makes one of each for every width.
_TORCHAO = re.compile(r"torchao::_(linear_\w+_weight\w*|(shared_)?embedding_\dbit)\.")
_KERNEL = re.compile(r"\b\w+::\w+(?:\.\w+)?")
_PRIMITIVE = "primitive"


class Runtime(NamedTuple):
    """What an app has."""

    title: str
    libraries: tuple[str, ...] = ()
    backends: tuple[str, ...] | None = None
    """None where that is not known."""
    kernels: frozenset[str] = frozenset()

    def has(self, kernel: str, release: Release | None) -> bool:
        return kernel in self.kernels or not {_PRIMITIVE, *self.libraries}.isdisjoint(homes(kernel, release))


_FULL = ("portable", "optimized", "quantized", "llm")
RUNTIMES = {
    "portable": Runtime("the portable library", _FULL[:1]),
    "optimized": Runtime("the optimized library", _FULL[:2]),
    "quantized": Runtime("the portable and quantized libraries", ("portable", "quantized")),
    "android": Runtime("the Android package", _FULL, ("XnnpackBackend",)),
    "android-vulkan": Runtime("the Android package for Vulkan", _FULL, ("XnnpackBackend", "VulkanBackend")),
    "android-qnn": Runtime("the Android package for Qualcomm", _FULL, ("XnnpackBackend", "QnnBackend")),
    "apple": Runtime("the Swift package", (*_FULL, "torchao"), ("XnnpackBackend", "CoreMLBackend", "MPSBackend")),
}
RUNTIME_ADVICE = f"give one of {', '.join(RUNTIMES)}, or a list of kernels such as aten::add.out."


def runtime_named(text: str) -> Runtime:
    if known := RUNTIMES.get(text.lower()):
        return known
    if kernels := frozenset(_KERNEL.findall(text)):
        return Runtime("your runtime", kernels=kernels)
    raise BadInputError(f"The runtime {quoted(text)} names no kernel; {RUNTIME_ADVICE}")


@functools.cache
def _table() -> dict[str, dict[str, list[list[int]]]]:
    """For each kernel and library, the first and the last release. scripts/list_kernels.py writes the file."""
    found: dict[str, dict[str, list[list[int]]]] = json.loads(Path(__file__).with_name("kernels.json").read_bytes())
    return found


@functools.cache
def newest_release() -> Release:
    return tuple(max(last for spans in _table().values() for _, last in spans.values()))


def release_of(version: str | None) -> Release | None:
    found = re.match(r"(\d{1,4})\.(\d{1,4})", version or "")
    return (int(found[1]), int(found[2])) if found else None


def release_text(release: Release) -> str:
    return ".".join(map(str, release))


def homes(kernel: str, release: Release | None) -> dict[str, Release | None]:
    """The libraries that have a kernel, each with its first release that does, the oldest first.

    Without a release, those that have ever had it.
    """
    if _TORCHAO.match(kernel):
        return {"torchao": None}
    now = release and min(release, newest_release())
    spans = sorted(_table().get(kernel, {}).items(), key=lambda it: it[1])
    found = {name: tuple(first) for name, (first, last) in spans if not now or tuple(first) <= now <= tuple(last)}
    # A chip's own library has kernels that no phone has, and is no home for an op of ATen's.
    return {name: first for name, first in found.items() if name != "cadence" or not kernel.startswith("aten::")}


def library_of(kernel: str, release: Release | None) -> str | None:
    return next(iter(homes(kernel, release)), None)


def selectable(kernels: list[str]) -> list[str]:
    """Every runtime has the primitive ones, whatever was selected."""
    return [kernel for kernel in kernels if library_of(kernel, None) != _PRIMITIVE]


def how_to_link(names: Names) -> str:
    packages = [names.gradle and f"{names.gradle} in Gradle", names.swiftpm and f"{names.swiftpm} in SwiftPM"]
    return ", or ".join(filter(None, [f"{names.cmake} in CMake (-DEXECUTORCH_BUILD_{names.option}=ON)", *packages]))


def missing_kernel_advice(kernel: str, release: Release | None) -> str:
    if (library := library_of(kernel, release)) in KERNELS:
        names, first = KERNELS[library], homes(kernel, release)[library]
        since = f" It is there from ExecuTorch {release_text(first)} on." if first and not release else ""
        return (
            f"Link the {names.title} kernels as a whole archive: {how_to_link(names)}.{since} "
            "If the build is selective, add this one to its list."
        )
    if later := [it for it in homes(kernel, None).values() if it and (not release or it > release)]:
        return f"Use ExecuTorch {release_text(min(later))} or later, which has it."
    return "Use other ops in its place, or register a kernel of your own for it."
