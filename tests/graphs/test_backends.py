"""Core ML and Vulkan against ExecuTorch's own figures and logs, and the options of every backend."""

import itertools
import json
import re
from collections import Counter

import pytest
import torch
from executorch.backends.xnnpack.partition.config.xnnpack_config import ConfigPrecisionType
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import to_edge_transform_and_lower

import fromnode
from fromnode_graphs.capture.backend import backends
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.kinds import chosen_kind, kind_of, stage_kinds
from fromnode_graphs.targets import DELEGATE, op_stem
from tests.support.archives import save
from tests.support.library import opened
from tests.support.scripts import SCRIPTS, bundle_of, python, ran

BOTH = pytest.mark.parametrize("backend", [pytest.param("vulkan", marks=pytest.mark.large), "coreml"])


def recorded(backend):
    run = ran("refused", f"--{backend}")
    graphs = bundle_of(run.recording, run.pte).graphs
    return run, graphs, json.loads(run.pte.with_suffix(".json").read_text())


def reasons(graph):
    refused = [node for node in graph.nodes if node.not_delegated]
    return {op_stem(node.target): node.not_delegated.partition(" refused it: ")[2] for node in refused}


def logged_reasons(backend, log):
    """By op. Core ML follows a specific reason with a general one that names the op."""
    if backend == "vulkan":
        found = (re.search(r"Due to \[(.*?)\], skipping .*? = aten\.(\w+)", line) for line in log)
        return {it[2]: f"{it[1]}." for it in found}
    found = ((re.search(r"by CoreML: aten\.(\w+)", line), before) for before, line in itertools.pairwise(log))
    return {it[1]: before for it, before in found if it}


@BOTH
def test_recorded_figures_are_executorchs_own(backend):
    run, (*_, graph), own = recorded(backend)
    assert (graph.delegation.partitions, graph.delegation.delegated) == (own["partitions"], own["delegated"])
    assert (graph.program.instructions, graph.program.kernels) == (own["instructions"], own["kernels"])
    assert (graph.plan.arenas, graph.program.file_bytes) == (own["arenas"], run.pte.stat().st_size)


@BOTH
def test_every_kernel_and_delegate_call_leads_to_its_line(backend):
    _, graphs, own = recorded(backend)
    stages, program = Stages(graphs), graphs[-1]
    calls = [node for node in program.nodes if node.instruction is not None]
    code = {node.id: " ".join(frame.code for frame in stages.lines(program, node.id)) for node in calls}
    assert len(calls) == own["instructions"]
    assert all(code.values())
    assert all(f".{op_stem(node.target)}(" in code[node.id] for node in calls if node.target != DELEGATE)
    first, *_, last = (code[node.id] for node in calls if node.target == DELEGATE)
    assert ("self.conv(" in first, "self.head(" in first, "self.head(" in last) == (True, False, True)


@BOTH
def test_reasons_are_those_that_the_backend_logs(backend):
    _, graphs, own = recorded(backend)
    logged = logged_reasons(backend, own["log"])
    assert len(logged) == 3
    assert reasons(graphs[-1]) == logged


@BOTH
def test_bare_file_gets_the_partitions_and_reasons_of_the_real_lowering(backend):
    own, graph = (
        recorded(backend)[2],
        opened(recorded(backend)[0].pte.with_suffix(".pt2").read_bytes(), backend).graphs[backend],
    )
    assert (graph.delegation.partitions, graph.delegation.delegated) == (own["partitions"], own["delegated"])
    assert reasons(graph) == logged_reasons(backend, own["log"])


def without_fromnode(backend, path):
    assert python(SCRIPTS / "refused.py", path, f"--{backend}").returncode == 0
    return path.read_bytes()


@pytest.mark.large
def test_vulkans_file_is_the_same_without_fromnode(tmp_path):
    assert recorded("vulkan")[0].pte.read_bytes() == without_fromnode("vulkan", tmp_path / "bare.pte")


@pytest.mark.large
def test_core_mls_file_differs_only_as_it_does_from_run_to_run(tmp_path):
    """Its blobs hold random UUIDs, and maps whose entries come in any order."""
    files = [recorded("coreml")[0].pte.read_bytes(), *(without_fromnode("coreml", tmp_path / f"{n}.pte") for n in "ab")]
    assert files[1] != files[2]
    descriptions = {file[: int.from_bytes(file[16:24], "little")] for file in files}
    assert (len(descriptions), len({*map(len, files)})) == (1, 1)
    counts = [Counter(re.sub(rb"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", b"", file)) for file in files]
    assert counts[0] == counts[1] == counts[2]


def vulkan(**options):
    from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner

    return VulkanPartitioner(options)


class Masked(torch.nn.Module):
    def forward(self, x):
        return torch.where(x > x.abs(), x.relu() + x, x).sigmoid()


@pytest.mark.parametrize(
    ("recipe", "options", "partitioner"),
    [
        ("delegated", {"per_op_mode": True}, lambda: XnnpackPartitioner(per_op_mode=True)),
        (
            "delegated",
            {"config_precisions": "dynamic_quant"},
            lambda: XnnpackPartitioner(config_precisions=ConfigPrecisionType.DYNAMIC_QUANT),
        ),
        pytest.param(
            "vulkan", {"skip_bool_tensors": True}, lambda: vulkan(skip_bool_tensors=True), marks=pytest.mark.large
        ),
    ],
)
def test_option_changes_the_stage_as_it_changes_the_partitioner(recipe, options, partitioner):
    exported = torch.export.export(Masked(), (torch.randn(2, 4),))
    chosen, usual = chosen_kind(recipe, options).id, recipe
    graphs = opened(save(exported), chosen, usual).graphs
    edge = to_edge_transform_and_lower(exported, partitioner=[partitioner()])
    own, counted = get_delegation_info(edge.exported_program().graph_module), graphs[chosen].delegation
    assert (counted.partitions, counted.delegated) == (own.num_delegated_subgraphs, own.num_delegated_nodes)
    assert counted != graphs[usual].delegation


def test_show_takes_options_and_its_file_opens(tmp_path):
    options = {"check_ir_validity": False, "skip_dim_order": True, "per_op_mode": True, "config_precisions": "fp32"}
    exported = torch.export.export(Masked(), (torch.randn(2, 4),))
    trace = fromnode.show(exported, recipe="delegated", options=options, browser=False)
    assert bundle_of(trace.save(tmp_path / "saved.fromnode")).graphs[-1].stage == (
        "delegated--check_ir_validity-false--skip_dim_order-true--per_op_mode-true--config_precisions-fp32"
    )


def test_each_choice_of_options_has_one_id():
    assert chosen_kind("vulkan", {"skip_bool_tensors": False}).id == "vulkan"
    for kind in stage_kinds().values():
        for option in kind.options:
            for value in option.choices or (True, False):
                chosen = kind.choosing({option.name: value})
                assert kind_of(chosen.id) == chosen
    unlike = ["--skip_bool_tensors", "--skip_bool_tensors-false", "--skip_bool_tensors-true--skip_dim_order-true", "--"]
    assert [kind_of(f"vulkan{ending}") for ending in unlike] == [None] * 4


@pytest.mark.parametrize(
    ("options", "sentence"),
    [({"fast": True}, "no option 'fast'; choose among check_ir"), ({"per_op_mode": 2}, "choose one of true, false")],
)
def test_option_outside_the_list_is_refused(options, sentence):
    with pytest.raises(BadInputError, match=sentence):
        chosen_kind("delegated", options)


class Remainder(torch.nn.Conv2d):
    def forward(self, image):
        return super().forward(image).relu().fmod(2)


HAS_ARM = "arm" in stage_kinds()


@pytest.mark.skipif(HAS_ARM, reason="Arm's extra is installed")
def test_arm_without_its_extra_says_what_to_install_but_is_known_to_recordings():
    with pytest.raises(BadInputError, match=r"pip install 'executorch\[ethos-u\]'"):
        chosen_kind("arm", {})
    assert "EthosUBackend" in [backend.runtime_id for backend in backends()]


@pytest.mark.skipif(not HAS_ARM, reason="needs executorch[ethos-u]")
def test_arms_reasons_are_those_of_its_own_report(monkeypatch):
    from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
    from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
    from executorch.exir.backend.utils import WhyNoPartitionReporter
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    spec, inputs = EthosUCompileSpec("ethos-u55-128"), (torch.randn(1, 3, 8, 8),)
    prepared = prepare_pt2e(
        torch.export.export(Remainder(3, 4, 3).eval(), inputs).module(),
        EthosUQuantizer(spec).set_global(get_symmetric_quantization_config()),
    )
    prepared(*inputs)
    quantized = torch.export.export(convert_pt2e(prepared), inputs)
    graph = opened(save(quantized), "arm").graphs["arm"]
    reported = {}
    monkeypatch.setattr(
        WhyNoPartitionReporter, "get_table_report", lambda it: reported.update(it._rejected_nodes) or ""
    )
    edge = to_edge_transform_and_lower(quantized, partitioner=[EthosUPartitioner(spec)])
    own = get_delegation_info(edge.exported_program().graph_module)
    assert (graph.delegation.partitions, graph.delegation.delegated) == (
        own.num_delegated_subgraphs,
        own.num_delegated_nodes,
    )
    (fmod,) = (reason for node, reason in reported.items() if "fmod" in node.name)
    assert own.num_delegated_subgraphs
    assert reasons(graph)["fmod"] == f"{fmod.rstrip('.')}."
