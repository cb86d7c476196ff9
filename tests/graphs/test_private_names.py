"""Every private name of torch or ExecuTorch that fromnode leans on. A failure here names what a release changed."""

import pkgutil

import pytest

PRIVATE_NAMES = [
    "torch._C:_dispatch_has_kernel",
    "torch._C:_jit_get_schemas_for_operator",
    "torch._export.serde.schema:ExportedProgram",
    "torch._export.serde.schema:SCHEMA_VERSION",
    "torch._export.serde.serialize:ExportedProgramDeserializer.deserialize",
    "torch._export.serde.serialize:_SERIALIZE_TO_TORCH_DTYPE",
    "torch._export.serde.schema:Argument.create",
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
]


@pytest.mark.parametrize("name", PRIVATE_NAMES)
def test_private_name_exists(name):
    assert pkgutil.resolve_name(name) is not None


def test_reader_knows_torchs_dtypes_and_argument_kinds():
    from torch._export.serde import schema, serialize

    from fromnode_graphs.read import arguments, wire

    assert {
        int(code): str(dtype)[6:] for code, dtype in serialize._SERIALIZE_TO_TORCH_DTYPE.items()
    } == arguments.DTYPES
    assert set(schema.Argument.__annotations__) == set(wire.Argument.__annotations__)
