"""Private names of torch and ExecuTorch that fromnode uses, listed by hand. A failure names what a release changed."""

import pkgutil

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower

import fromnode
from fromnode_graphs.capture.watch import features
from fromnode_graphs.capture.watch.features import Feature

PRIVATE_NAMES = [
    "torch._C:_dispatch_has_kernel",
    "torch._C:_jit_get_schemas_for_operator",
    "torch._export.serde.schema:ExportedProgram",
    "torch._export.serde.schema:SCHEMA_VERSION",
    "torch._export.serde.serialize:ExportedProgramDeserializer.deserialize",
    "torch._export.serde.serialize:_SERIALIZE_TO_TORCH_DTYPE",
    "torch._export.serde.schema:Argument.create",
    "torch._export.verifier:Verifier.check_valid_op",
    "torch._ops:HigherOrderOperator.name",
    "torch._ops:OpOverload.name",
    "torch.ao.quantization.fx._decomposed:quantize_per_tensor",
    "torch.fx.traceback:NodeSource._from_dict",
    "torch.utils._pytree:treespec_dumps",
    "torch._inductor.debug:_inductor_triton_kernel_to_post_grad_node_info",
    "torch._inductor.graph:GraphLowering.codegen",
    "torch._inductor.graph:GraphLowering.compile_to_module",
    "torch._export.utils:_collect_all_valid_cia_ops",
    "torch._export.utils:_materialize_cpp_cia_ops",
    "torch._export.pass_base:_ExportPassBaseDeprecatedDoNotUse._fx",
    "torch._functorch._aot_autograd.graph_capture_wrappers:PropagateUnbackedSymInts",
    "torch._subclasses.fake_impls:fast_detach",
    "torch.export.exported_program:_populate_param_buffer_metadata_to_new_gm",
    "torch.fx.experimental.proxy_tensor:_ProxyTensor",
    "torch.fx:Node._update_args_kwargs",
    "torch.utils._python_dispatch:_disable_current_modes",
    "torch:_functionalize_has_data_mutation",
    "torch:_functionalize_has_metadata_mutation",
    "executorch.exir.pass_base:_ExportPassBase._fx",
    "torch:Tensor._make_wrapper_subclass",
    "executorch.exir.program._program:emit_program",
    "executorch.exir.emit._emit_program:_remove_non_user_outputs",
    "executorch.exir.emit._emitter:_Emitter.run_node",
    "executorch.exir.emit._emitter:_Emitter._tensor_spec_to_evalue",
    "executorch.exir.emit._emitter:make_tensor_value",
    "torch.export._trace:_export",
    "torch.export._trace:_ignore_backend_decomps",
    "torch._dispatch.python:enable_python_dispatcher",
    "torchao.quantization.pt2e.export_utils:_move_exported_model_to_eval",
    "torchao.quantization.pt2e.export_utils:_move_exported_model_to_train",
    "torch._guards:TracingContext.extract_stack",
    "torch._guards:detect_fake_mode",
    "torch._higher_order_ops.hints_wrap:HintsWrapper",
    "torch._higher_order_ops.wrap:WrapWithAutocast",
    "torch._higher_order_ops.wrap:WrapWithSetGradEnabled",
    "torch.fx.experimental.symbolic_shapes:ShapeEnv._set_replacement",
    "torch.fx.subgraph_rewriter:_replace_pattern",
    "torch.fx.traceback:set_current_replay_node",
    "torch.fx:Interpreter._set_current_node",
    "torch.utils._sympy.interp:sympy_interp",
    "torch.utils._sympy.reference:PythonReferenceAnalysis",
    "torch.library:_scoped_library",
    "torch._ops:Callable",
    "torch._dynamo.code_context:code_context.get_context",
    "torch.fx.traceback:get_current_replay_node",
    "torch.fx.proxy:_COPY_META_FIELDS",
    "torch._functorch.config:enable_autograd_cache",
    "torch._subclasses:FakeTensorMode",
    "executorch.exir.backend.utils:WhyNoPartition.__call__",
    "executorch.exir.backend.utils:WhyNoPartitionReporter.report_reject",
    "executorch.backends.apple.coreml.partition.coreml_partitioner:_OperatorsSupportedForCoreMLBackend.log_once",
    "executorch.backends.vulkan.partitioner.vulkan_partitioner:VulkanSupportedOperators.log_skip",
    "executorch.exir.pass_manager:pass_result_wrapper",
    "executorch.exir.program._program:lift_constant_tensor_pass",
    "executorch.exir.program._program:remove_unused_parameters_pass",
    "executorch.exir.program._program:ExecutorchProgramManager",
    "executorch.exir.dialects.edge._ops:EdgeOpOverload",
    "executorch.exir.verification.verifier:_check_tensor_args_matching_op_allowed_dtype",
    "executorch.exir:EdgeCompileConfig._check_ir_validity",
    "executorch.exir:EdgeCompileConfig._skip_dim_order",
    "executorch.extension.pybindings.portable_lib:_get_operator_names",
    "executorch.extension.pybindings.portable_lib:_get_registered_backend_names",
    "executorch.extension.pybindings.portable_lib:_is_available",
    "executorch.extension.pybindings.portable_lib:_load_for_executorch",
    "executorch.extension.pybindings.portable_lib:_load_for_executorch_from_buffer",
    "executorch.extension.pybindings.portable_lib:_unsafe_reset_threadpool",
]


@pytest.mark.parametrize("name", PRIVATE_NAMES)
def test_private_name_exists(name):
    assert pkgutil.resolve_name(name) is not None


def test_reader_knows_torchs_dtypes_and_argument_kinds():
    from torch._export.serde import schema, serialize

    from fromnode_graphs.read.pt2 import arguments, wire

    assert {
        int(code): str(dtype)[6:] for code, dtype in serialize._SERIALIZE_TO_TORCH_DTYPE.items()
    } == arguments.DTYPES
    assert set(schema.Argument.__annotations__) == set(wire.Argument.__annotations__)


def shipped_under_record():
    with fromnode.record() as run:
        torch.manual_seed(0)
        program = torch.export.export(torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Softplus()), (torch.ones(2),))
        pte = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch().buffer
    exported, final, program = run.bundle().graphs
    return pte, exported.notices, {(it.node, it.origin) for it in final.links}, {it.evidence for it in program.links}


@pytest.mark.parametrize(
    ("owner", "name", "feature"),
    [
        ("torch.fx.subgraph_rewriter", "_replace_pattern", Feature.PATTERNS),
        ("torch._higher_order_ops.hints_wrap", "HintsWrapper", Feature.REGIONS),
        ("torchao.quantization.pt2e.quantize_pt2e", "prepare_qat_pt2e", Feature.STEPS),
        ("executorch.exir.backend.utils:WhyNoPartitionReporter", "report_reject", Feature.REFUSALS),
        ("executorch.exir.emit._emitter", "_Emitter", Feature.INSTRUCTIONS),
    ],
)
def test_name_that_is_gone_costs_only_its_feature(monkeypatch, owner, name, feature):
    pte, notices, links, evidence = shipped_under_record()
    assert (notices, "emitted" in evidence) == ([], True)
    monkeypatch.delenv("FROMNODE_RAISE")
    monkeypatch.setattr(features, "_lost", {})
    owner = pkgutil.resolve_name(owner)
    if feature is Feature.INSTRUCTIONS:
        # ExecuTorch itself needs this one, so its methods move to a base class.
        monkeypatch.setattr(owner, name, type(name, (getattr(owner, name),), {}))
    else:
        monkeypatch.delattr(owner, name)
    same_pte, (notice,), same_links, evidence = shipped_under_record()
    assert (same_pte, same_links, "emitted" in evidence) == (pte, links, feature is not Feature.INSTRUCTIONS)
    assert notice.startswith(feature.value) and name in notice
