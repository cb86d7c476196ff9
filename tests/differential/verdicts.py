"""The verdict of a recorded run, and the findings of its bare .pte, against what ExecuTorch's own runtime does."""

import contextlib
import functools
import io
import os
import re
import tempfile
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.runtime import Runtime

from fromnode_graphs.capture.project import Project
from fromnode_graphs.capture.trials.recording import TryingRecording
from fromnode_graphs.capture.trials.runner import Limits, Runner
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.sources.code import Code
from fromnode_graphs.targets import DELEGATE
from tests.differential.corpus import module_sample, op_sample

FORMS = [f"{order}, {backend}" for order in ("contiguous", "channels-last") for backend in ("delegated", "portable")]
ALARMS = ("mixed_dim_order", "missing_kernel")


def corpus():
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_modules import module_db

    samples = {f"opinfo/{info.full_name}": functools.partial(op_sample, info) for info in op_db}
    samples |= {f"moduleinfo/{info.name}": functools.partial(module_sample, info) for info in module_db}
    return {f"{name}/{form}": build for name, build in samples.items() for form in FORMS}


def _channels_last(sample):
    """Few samples have four dimensions, so the first tensor and those of its shape get more."""
    tensors = sample.tensors()
    wider = [it.expand(*(2, 3, 2, 2)[it.dim() :], *it.shape) if it.shape == tensors[0].shape else it for it in tensors]
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    for choice in (wider, tensors):
        laid = [it.clone(memory_format=formats.get(it.dim(), torch.contiguous_format)) for it in choice]
        with contextlib.suppress(Exception):
            sample(*(it.clone() for it in laid))
            if not all(it.is_contiguous() for it in laid):
                return sample.to(memory_format=torch.channels_last) if laid[0].dim() == 4 else sample, tuple(laid)
    raise ValueError("It has no channels-last form.")


def _on_the_runtime(pte, inputs):
    """Whether it runs, and its log. This shares no code with the trial."""
    with tempfile.TemporaryFile() as log:
        if (child := os.fork()) == 0:
            os.dup2(log.fileno(), 2)
            try:
                Runtime.get().load_program(pte).load_method("forward").execute(inputs)
            except Exception as error:  # noqa: BLE001 - that is the result.
                os.write(2, str(error).encode())
                os._exit(1)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        log.seek(0)
        return code, log.read().decode(errors="replace")


@functools.cache
def _runner(_process):
    """Its host ends with this process."""
    return Runner().__enter__()


def _op_faults(log, code, report, program, counts):
    nodes = {it.id: it for it in program.nodes}
    named = [nodes[at.node] for it in report.findings[:8] if it.kind != "no_backend" for at in it.nodes[:1]][:1]
    if failed := re.search(r"KernelCall failed at instruction \d+:(\d+)|CALL_DELEGATE execute failed .*? (\d+)", log):
        is_right = [str(it.instruction) for it in named] == [failed[1] or failed[2]]
    elif missing := re.findall(r"Missing operator: \[\d+\] ([\w:.]+)", log):
        is_right = bool(named) and named[0].target in missing
    elif "Init failed for backend" in log:
        is_right = bool(named) and (named[0].target == DELEGATE or "/" in named[0].id)
    elif code < 0 and (files := re.findall(r"\bop_(\w+)\.cpp", log)):
        is_right = bool(named) and files[0].strip("_") in named[0].target
    else:
        counts["failures for which the runtime names no op"] += 1
        counts["of those, with an op named"] += bool(named)
        return
    counts["failures with the runtime's op"] += is_right
    if not is_right:
        yield f"names {[it.target for it in named]} for {log[-300:]!r}"


def verdict_faults(build, form, counts):
    recording = TryingRecording(Code.NONE, Project(Path.cwd()), lambda: None)
    try:
        sample = build().eval()
        sample, inputs = _channels_last(sample) if "last" in form else (sample, sample.tensors())
        inputs = inputs if "last" in form else tuple(it.contiguous() for it in inputs)
        with recording.watching(), torch.no_grad():
            options = {"compile_config": EdgeCompileConfig(_check_ir_validity=False)}
            options["partitioner"] = [XnnpackPartitioner()] * ("delegated" in form)
            pte = to_edge_transform_and_lower(torch.export.export(sample, inputs), **options).to_executorch().buffer
    except Exception:  # noqa: BLE001 - torch and ExecuTorch refuse in many ways.
        counts["has no such form, or does not lower"] += 1
        return
    assert not recording.shortfalls(), recording.shortfalls()
    bundle = recording.bundle()
    if not (programs := [it for it in bundle.graphs if it.program]):
        counts["only returns a constant"] += 1
        return
    recording.try_out(bundle, _runner(os.getpid()), Limits())
    recording.files.remove()
    report, (code, log) = make_report(bundle.graphs), _on_the_runtime(pte, inputs)
    theirs = "fails" if code else "runs"
    counts.update(["programs", f"programs, {form}", f"programs that {theirs[:-1]}"])
    counts["programs that end the process"] += code < 0
    if report.verdict.status != theirs:
        yield f"{report.verdict.text} The runtime {theirs}: {log[-300:]!r}"
    elif code:
        yield from _op_faults(log, code, report, programs[0], counts)
    alarms = [it for it in make_report(find_members(io.BytesIO(pte))[0].read().graphs).findings if it.kind in ALARMS]
    counts["failures foreseen from the .pte"] += bool(code and alarms)
    if alarms and not code:
        yield f"false alarm: {alarms[0].text}"
    elif code and not alarms and "dim order" in log:
        counts["dim order failures not foreseen"] += 1
