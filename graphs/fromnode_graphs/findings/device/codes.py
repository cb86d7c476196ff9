"""A bare error code, as a release build gives it: what in this program can cause it."""

from collections.abc import Iterator
from typing import NamedTuple

from fromnode_graphs.findings.device.answers import DYNAMIC, error_name, nonempty
from fromnode_graphs.findings.device.calls import Calls, Place
from fromnode_graphs.findings.device.inputs import Inputs
from fromnode_graphs.findings.device.loading import COPY_AGAIN, LOAD_THE_DATA, PLAIN, Loading
from fromnode_graphs.findings.libraries import (
    BACKENDS,
    KERNELS,
    how_to_link,
    library_of,
    missing_kernel_advice,
    selectable,
)
from fromnode_graphs.findings.linking import release_behind
from fromnode_graphs.findings.text import listed
from fromnode_graphs.read.logs.forms import ERROR_NAMES
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.targets import op_stem

_LOGGING = "To see the cause itself, paste the lines before it; a release build needs -DEXECUTORCH_ENABLE_LOGGING=ON."
_INDEXING = ("embedding", "index", "index_put", "index_select", "gather", "scatter", "scatter_add", "update_cache")
_SAME_FOR_ALL = {
    "AccessFailed": ("The app cannot open or read the file.", PLAIN["unopened"][2]),
    "InvalidState": ("The method may not be loaded, or may still be running.", PLAIN["in_progress"][2]),
    "EndOfMethod": ("That is no fault: step() has run the last instruction.", ""),
    "AlreadyLoaded": ("The app loaded something a second time.", ""),
    "InvalidType": ("The app passed or read a value as the wrong type.", ""),
    "NotImplemented": (PLAIN["new_file"][1], PLAIN["new_file"][2]),
    "RegistrationExceedingMaxKernels": PLAIN["too_many_kernels"][1:],
    "RegistrationAlreadyRegistered": ("The app links one kernel twice.", PLAIN["registered_twice"][2]),
    "OutOfResources": ("The device lacks memory or another resource.", ""),
}
_OF_A_BACKEND = {
    "NotFound": "The app may not link {}.",
    "Internal": "{} may have refused a partition, or sizes of inputs that do not agree with each other.",
    "DelegateInvalidCompatibility": "The app's {} is of another release than the exporter's, or not for this chip.",
    "DelegateMemoryAllocationFailed": "{} ran out of memory.",
    "DelegateInvalidHandle": "{} was called without having been set up.",
}


class Cause(NamedTuple):
    text: str
    advice: str
    places: list[Place]


def _kernels(calls: Calls) -> Iterator[Cause]:
    kernels: list[str] = []
    places, advice, any_called = [], [], False
    for graph, ops in calls.ops():
        if not graph.program or calls.is_bare:
            yield Cause("The app lacks a kernel, and only the .pte or its recording says which are called.", "", [])
            return
        release, called = release_behind(calls.stages, graph), selectable(graph.program.kernels)
        beyond = [it for it in called if library_of(it, release) != "portable"]
        places.append(Place(graph, [it for it in ops if it.target in beyond]))
        kernels, any_called = kernels + beyond, any_called or bool(called)
        advice += [missing_kernel_advice(it, release).partition(" If the build")[0] for it in beyond]
    if kernels:
        text = f"These kernels are outside the portable library: {listed([*dict.fromkeys(kernels)])}."
        yield Cause(text, " ".join(dict.fromkeys(advice)), nonempty(places))
    elif any_called:
        text = "All of its kernels are portable ones, so the app lacks that library, selects too few, or is older."
        yield Cause(text, f"Link it as a whole archive: {how_to_link(KERNELS['portable'])}.", [])


def _causes(calls: Calls, name: str) -> Iterator[Cause]:
    inputs, loading = Inputs(calls), Loading(calls)
    if name == "OperatorMissing":
        yield from _kernels(calls)
    if name == "InvalidArgument":
        refused = [
            Place(graph, [it for it in ops if graph.program and it.id in (graph.program.mixed_dim_orders or ())])
            for graph, ops in calls.ops()
        ]
        if nonempty(refused):
            yield Cause("A kernel gets tensors in dim orders that it refuses.", "", nonempty(refused))
    if name in ("InvalidArgument", "NotSupported") and (methods := calls.inputs()):
        wrong = "have another shape" if name == "NotSupported" else "be too few or too many, or have another dtype"
        advice = DYNAMIC if name == "NotSupported" else "Compare what the app passes with that."
        yield Cause(f"The inputs may {wrong}. {inputs.described(methods)}", advice, methods)
    if name == "InvalidArgument":
        indexing = [Place(graph, [it for it in ops if op_stem(it.target) in _INDEXING]) for graph, ops in calls.ops()]
        if ops := [op_stem(it.target) for place in indexing for it in place.nodes]:
            yield Cause(f"An index may be out of range in {listed([*dict.fromkeys(ops)])}.", "", nonempty(indexing))
    if name in _OF_A_BACKEND:
        for backend in calls.backends:
            advice = f"Link {how_to_link(BACKENDS[backend])}." if backend in BACKENDS and name == "NotFound" else ""
            yield Cause(_OF_A_BACKEND[name].format(backend), advice, [it.place for it in calls.of_backend(backend)])
    if name in ("InvalidState", "InvalidExternalData", "NotFound") and (places := loading.outside_weights()):
        yield Cause("The app may not have loaded the .ptd that was written with it.", LOAD_THE_DATA, places)
    if name in ("InvalidProgram", "InvalidArgument"):
        yield Cause(f"The file on the device may be cut off, or be another.{loading.whole_size()}", "", [])
    if name == "InvalidProgram":
        yield Cause("Or the runtime is older than the exporter.", COPY_AGAIN, [])
    if name == "MemoryAllocationFailed":
        sizes, places = loading.arenas()
        yield Cause(f"The app may have no room for the arena{sizes and f': {sizes}'}.", "", places)
    if name in _SAME_FOR_ALL:
        yield Cause(*_SAME_FOR_ALL[name], [])


def code_finding(calls: Calls, codes: list[int], lead: str = "") -> Finding:
    causes = list({it.text: it for code in codes for it in _causes(calls, ERROR_NAMES[code])}.values())
    text = " ".join(it.text for it in causes) or "Nothing in these files is known to give that."
    advice = " ".join(dict.fromkeys(filter(None, [*(it.advice for it in causes), _LOGGING])))
    lead = lead or f"The runtime returned {error_name(codes[0])}, and this text does not say where."
    return Inputs(calls).finding("error_code", f"{lead} {text}", advice, [at for it in causes for at in it.places])
