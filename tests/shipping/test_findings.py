"""Each kind of finding has a model that has it, and the same model after its advice was followed."""

import importlib
import json
from importlib.metadata import version

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge, to_edge_transform_and_lower
from executorch.exir.pass_base import ExportPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from executorch.runtime import Runtime
from torch import nn
from torchao.quantization import IntxWeightOnlyConfig, PerAxis, quantize_
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import fromnode
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.libraries import homes, release_of
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.findings.stages import Stages
from scripts.list_kernels import FILE
from tests.support.commands import fromnode as command
from tests.support.preloading import OWN_IMPORT
from tests.support.scripts import bundle_of, python, ran, stock
from tests.support.trials import Net, expressions

TOKENS, ROWS = torch.arange(3), torch.rand(4, 6)


class Wrap(nn.Module):
    def __init__(self, function, **modules):
        super().__init__()
        self.function, self.parts = function, nn.ModuleDict(modules)

    def forward(self, *inputs):
        return self.function(*self.parts.values(), *inputs)


def ship(model, *inputs, xnnpack=False, shapes=None, config=None, before=lambda program: program, **edge_options):
    """The recording, and the .pte's bytes."""
    with fromnode.record() as run:
        program = before(torch.export.export(model.eval(), inputs, dynamic_shapes=shapes and (shapes,)))
        options = {"partitioner": [XnnpackPartitioner()] * xnnpack, "compile_config": EdgeCompileConfig(**edge_options)}
        return run, to_edge_transform_and_lower(program, **options).to_executorch(config).buffer


def found(run, kind, runtime=None):
    return [it for it in make_report(run.bundle().graphs, runtime).findings if it.kind == kind]


def code_of(findings):
    return [[line.code for line in finding.lines] for finding in findings]


def executes(pte, *inputs):
    try:
        return bool(Runtime.get().load_program(pte).load_method("forward").execute(inputs))
    except RuntimeError:
        return False


class TwoOutsideCore(nn.Module):
    def forward(self, x):
        first = x.erfinv()
        second = first.erf()
        return second.lgamma()


def test_all_ops_outside_core_aten_are_named_at_once():
    with pytest.raises(Exception, match="erfinv") as raised, fromnode.record() as run:
        to_edge(torch.export.export(TwoOutsideCore(), (ROWS,)))
    assert "lgamma" not in str(raised.value)
    assert code_of(found(run, "outside_core_aten")) == [["first = x.erfinv()"], ["return second.lgamma()"]]
    allowed = EdgeCompileConfig(
        _core_aten_ops_exception_list=[torch.ops.aten.erfinv.default, torch.ops.aten.lgamma.default]
    )
    assert to_edge(torch.export.export(TwoOutsideCore(), (ROWS,)), compile_config=allowed)
    with fromnode.record() as run:
        to_edge(torch.export.export(nn.GELU(), (ROWS,)))
    assert run.report().findings == []


def test_op_that_a_partitioner_keeps_or_the_user_allows_is_not_called_outside_core_aten():
    model = Wrap(lambda linear, x: linear(x).erfinv().lgamma(), linear=nn.Linear(2, 2))
    program = torch.export.export(model, (torch.ones(1, 2),))

    def lower(*allowed):
        config = EdgeCompileConfig(_core_aten_ops_exception_list=[*allowed])
        to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()], compile_config=config)

    with pytest.raises(Exception, match="lgamma"), fromnode.record() as run:
        lower(torch.ops.aten.erfinv.default)
    assert [it.text.split()[0] for it in found(run, "outside_core_aten")] == ["aten.lgamma.default"]
    with fromnode.record() as run:
        lower(torch.ops.aten.erfinv.default, torch.ops.aten.lgamma.default)
    assert found(run, "outside_core_aten") == []


@pytest.mark.parametrize(("op", "kernel"), [(torch.erfinv, "aten::erfinv.out"), (torch.erf, None)])
def test_missing_kernel_is_found_exactly_where_the_runtime_cannot_load(op, kernel):
    run, pte = ship(Wrap(op), ROWS, _check_ir_validity=False)
    assert [it.text.split()[0] for it in found(run, "missing_kernel")] == [kernel] * (not executes(pte, ROWS))
    assert len(found(run, "missing_kernel", "aten::add.out, aten::erfinv.out")) == (kernel is None)


def test_pte_whose_weights_are_only_numbered_otherwise_is_refused_for_what_differs(tmp_path):
    class Scales(nn.Module):
        def __init__(self, keeps):
            super().__init__()
            self.keeps = keeps
            self.register_buffer("last", torch.zeros(2))
            self.register_buffer("scale", torch.ones(2))

        def forward(self, x):
            x = x * self.scale
            return self.last.add_(x) if self.keeps else x.erf()

    recording = ship(Scales(keeps=True), torch.ones(2))[0].save(tmp_path / "keeps.fromnode")
    (tmp_path / "other.pte").write_bytes(ship(Scales(keeps=False), torch.ones(2))[1])
    with pytest.raises(BadInputError, match=r"\.pte has instruction 1, aten::erf.*recording has the tensor value_0"):
        bundle_of(recording, tmp_path / "other.pte")


def test_each_kernel_is_in_the_library_that_the_wheel_lists_it_for():
    # Other tests add kernels to this process's registry.
    code = "import json, scripts.list_kernels as it; print(json.dumps(it.particular(it.wheel_kernels()), default=list))"
    listed = json.loads(python("-c", code, env=OWN_IMPORT, cwd=FILE.parents[3]).stdout)
    release = release_of(version("executorch"))
    del listed["cadence"]
    assert [(name, it) for name, kernels in listed.items() for it in kernels if name not in homes(it, release)] == []
    assert all(listed.values())


def test_bare_pte_says_from_which_release_on_a_kernel_exists(tmp_path):
    edges = torch.tensor([0.2, 0.5])
    (pte := tmp_path / "m.pte").write_bytes(ship(Wrap(torch.bucketize), ROWS, edges, _check_ir_validity=False)[1])
    report = fromnode.report(pte)
    assert ([(it.cmake, it.since) for it in report.libraries], report.findings) == ([("portable_ops_lib", "1.6")], [])


def test_line_that_needs_the_optimized_kernels():
    run, _ = ship(Wrap(lambda x: torch.fft.irfft(x)), ROWS.to(torch.complex64))
    report = run.report()
    assert [(it.kind, "optimized kernels" in it.text) for it in report.findings] == [("needs_library", True)]
    assert [(it.cmake, it.lines) for it in report.libraries] == [
        ("optimized_native_cpu_ops_lib", report.findings[0].lines)
    ]
    assert [len(found(run, "missing_kernel", it)) for it in ("portable", "optimized", "Android", "apple")] == [
        1,
        0,
        0,
        0,
    ]


def test_cortex_m_program_needs_its_kernels_and_raises_no_alarm(tmp_path):
    """ExecuTorch's own definition of the op needs Arm's tools, so this one has only its name and its dim orders."""
    image = torch.zeros(1, 3, 4, 4, dtype=torch.int8).to(memory_format=torch.channels_last)
    with torch.library._scoped_library("cortex_m", "FRAGMENT") as library:
        library.define("quantized_conv2d(Tensor x, Tensor weight) -> Tensor")
        library.define("quantized_conv2d.out(Tensor x, Tensor weight, *, Tensor(a!) out) -> Tensor(a!)")
        library.impl("quantized_conv2d", lambda x, _: x.clone(), "CompositeExplicitAutograd")
        content = ship(Wrap(torch.ops.cortex_m.quantized_conv2d), image, image.contiguous())[1]
    (pte := tmp_path / "m.pte").write_bytes(content)
    report = fromnode.report(pte)
    assert ([it.cmake for it in report.libraries], report.findings) == (["cortex_m_ops_lib"], [])


def quantized_for(*inputs):
    def quantized(program):
        observed = prepare_pt2e(program.module(), XNNPACKQuantizer().set_global(get_symmetric_quantization_config()))
        observed(*inputs)
        return torch.export.export(convert_pt2e(observed), inputs)

    return quantized


def test_product_that_the_quantizer_left_in_float_and_a_program_with_no_backend(tmp_path):
    model, inputs = Wrap(lambda linear, x, keys: linear(x) @ keys, linear=nn.Linear(6, 6)), (ROWS, torch.rand(6, 4))
    run, pte = ship(model, *inputs, xnnpack=True, before=quantized_for(*inputs))
    assert [expressions(it) for it in found(run, "left_in_float")] == [["linear(x) @ keys"]]
    (tmp_path / "m.pte").write_bytes(pte)
    assert [it.kind for it in fromnode.report(tmp_path / "m.pte").findings] == ["left_in_float"]
    assert [it.kind for it in ship(model, *inputs)[0].report().findings] == ["no_backend"]
    assert ship(model, *inputs, xnnpack=True)[0].report().findings == []


def test_cache_is_no_weight_to_quantize(tmp_path):
    model = Net(
        lambda net, x: net.cache.add_(x) @ x.t() + net.table[:1, :1] * net.table,
        cache=torch.ones(200, 200),
        table=torch.rand(200, 200),
    )
    config = ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(["cache"])])
    run, pte = ship(model, torch.rand(200, 200), config=config)
    (tmp_path / "m.pte").write_bytes(pte)
    assert len(pte) > 2 * 4 * 200**2 and found(run, "unquantized_weight") == []
    assert "unquantized_weight" not in [it.kind for it in fromnode.report(tmp_path / "m.pte").findings]


def test_length_that_an_lstm_fixes_is_not_blamed_on_the_line():
    model = Wrap(lambda rnn, x: rnn(x)[0], rnn=nn.LSTM(4, 4))
    with pytest.raises(Exception, match="Constraints violated"), fromnode.record() as run:
        torch.export.export(model, (torch.rand(5, 1, 4),), dynamic_shapes=(({0: torch.export.Dim("steps", max=9)},),))
    (finding,) = run.report().findings
    assert "nn.LSTM itself fixes the length" in finding.text and "tensor's shape" not in finding.advice
    assert (expressions(finding), run.report().verdict.status) == (["rnn(x)"], "fails")


@pytest.mark.parametrize("mended", [False, True])
def test_mixed_dim_orders_are_found_exactly_where_the_kernel_refuses(mended):
    images = torch.rand(1, 3, 4, 4), torch.rand(1, 3, 4, 4).contiguous(memory_format=torch.channels_last)
    run, pte = ship(Wrap(lambda a, b: a + (b.contiguous() if mended else b)), *images)
    assert (executes(pte, *images), len(found(run, "mixed_dim_order"))) == (mended, not mended)


class Halves(nn.Module):
    def __init__(self, rows=None):
        super().__init__()
        self.rows = rows

    def forward(self, x):
        doubled = x * 2
        return doubled.reshape(self.rows or x.shape[0], 2, 3)


def test_size_that_was_fixed_without_an_error():
    fixed, free = (ship(Halves(rows), ROWS, shapes={0: torch.export.Dim.AUTO})[0] for rows in (4, None))
    assert code_of(found(fixed, "fixed_size")) == [["return doubled.reshape(self.rows or x.shape[0], 2, 3)"]]
    assert found(free, "fixed_size") == []


class Attention(nn.Module):
    def __init__(self, plain):
        super().__init__()
        self.plain, self.before, self.after = plain, nn.Linear(8, 8), nn.Linear(8, 8)

    def forward(self, x):
        q = self.before(x)
        if self.plain:
            return self.after(torch.bmm((torch.bmm(q, q.mT) / 8**0.5).softmax(-1), q))
        mixed = nn.functional.scaled_dot_product_attention(q, q, q)
        return self.after(mixed)


def test_line_that_breaks_partitions_and_its_advice_makes_them_fewer():
    fused, plain = (ship(Attention(plain), torch.rand(2, 4, 8), xnnpack=True)[0] for plain in (False, True))
    (finding,) = found(fused, "partition_break")
    assert "scaled_dot_product_attention" in finding.lines[0].code and "torch.bmm" in finding.advice
    # XNNPACK knows mul, in another overload, so the reason of the others is not given for it.
    left_out, _, without_config = finding.text.partition(" For ")
    assert "mul" in left_out and "mul" not in without_config and "no partitioner config for this op" in without_config
    assert plain.report().methods[0].partitions < fused.report().methods[0].partitions
    assert found(ship(nn.Linear(6, 6), ROWS, xnnpack=True)[0], "partition_break") == []


class Beside(nn.Module):
    def __init__(self):
        super().__init__()
        self.before, self.after, self.table = nn.Linear(6, 6), nn.Linear(6, 6), nn.Embedding(1000, 6)

    def forward(self, x, tokens):
        summed = self.before(x).cumsum(0)
        looked_up = self.table(tokens)
        return self.after(summed + looked_up)


def test_transform_whose_result_is_dropped_leaves_the_program_linked():
    class Doubles(ExportPass):
        def call_operator(self, op, args, kwargs, meta):
            result = super().call_operator(op, args, kwargs, meta)
            return super().call_operator(op, (result, *args[1:]), kwargs, meta) if "cumsum" in str(op) else result

    with fromnode.record() as run:
        program = torch.export.export(Beside(), (torch.rand(3, 6), torch.arange(3)))
        edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
        run.stage("Delegated", edge)
        edge.transform([Doubles()])
        edge.to_executorch()
    stages = Stages(run.bundle().graphs)
    assert stages.with_ancestors(stages.graphs["program"])[-1].stage == "exported"


def test_op_that_reads_only_inputs_breaks_no_partition():
    run, _ = ship(Beside(), torch.rand(3, 6), torch.arange(3), xnnpack=True)
    assert code_of(found(run, "partition_break")) == [["summed = self.before(x).cumsum(0)"]]


def test_float_embedding_and_its_advice_makes_the_file_smaller():
    model = Wrap(lambda table, tokens: table(tokens), table=nn.Embedding(1000, 64, padding_idx=0))
    run, before = ship(model, TOKENS)
    (finding,) = found(run, "unquantized_weight")
    assert finding.text.startswith(
        f"{256_000 / len(before):.0%} of the file is one float32 embedding, parts.table.weight"
    )
    Runtime.get(), importlib.import_module("executorch.kernels.quantized")
    model.parts["table"].padding_idx = None
    quantize_(model, IntxWeightOnlyConfig(torch.int8, PerAxis(0)), lambda module, _: isinstance(module, nn.Embedding))
    run, after = ship(model, TOKENS, config=ExecutorchBackendConfig(do_quant_fusion_and_const_prop=True))
    assert len(after) < 0.3 * len(before) and executes(after, TOKENS)
    (library,) = run.report().libraries
    assert (library.cmake, library.swiftpm, library.lines) == ("quantized_ops_lib", "kernels_quantized", finding.lines)
    assert run.report().findings == found(run, "missing_kernel", "quantized") == []
    assert ["quantized kernels" in it.advice for it in found(run, "missing_kernel", "portable")] == [True]


def test_float_layers_and_their_advice_makes_the_file_smaller():
    model, x = nn.Linear(256, 256), torch.rand(2, 256)
    (run, before), (mended, after) = ship(model, x, xnnpack=True), ship(model, x, xnnpack=True, before=quantized_for(x))
    assert (len(found(run, "unquantized_weight")), mended.report().findings) == (1, [])
    assert len(after) < 0.3 * len(before)


@pytest.mark.parametrize("xnnpack", [True, False])
def test_tied_weight_is_stored_twice_only_if_a_backend_takes_one_of_its_users(xnnpack):
    model = Wrap(lambda table, tokens: nn.functional.linear(table(tokens), table.weight), table=nn.Embedding(2000, 64))
    run, pte = ship(model, TOKENS, xnnpack=xnnpack)
    assert len(found(run, "duplicated_weight")) == (len(pte) > 2 * 2000 * 64 * 4) == xnnpack
    assert all("costs time" in it.advice for it in found(run, "duplicated_weight"))


class Outer(nn.Module):
    def forward(self, x):
        small = x.sin()
        square = small[:, None] * small
        return square.sum()


def test_peak_is_the_large_tensor_and_a_lower_bound_shrinks_it():
    large, small = (ship(Outer(), ROWS[0], shapes={0: torch.export.Dim("n", max=most)})[0] for most in (512, 16))
    (finding,) = found(large, "memory_peak")
    assert (code_of([finding]), "1 MiB of them by 1 tensor" in finding.text) == (
        [["square = small[:, None] * small"]],
        True,
    )
    assert "lower the max" in finding.advice and found(small, "memory_peak") == []


def test_command_route_and_function_give_one_document(server):
    run = ran("mixed")
    printed = json.loads(command("report", run.pte, run.recording, "--json").stdout)
    link = command("push", run.recording, run.pte, "--to", server.url).stdout.strip()
    assert (
        printed
        == server.get(link.rpartition("/")[2], "/report")
        == json.loads(fromnode.report(run.pte, run.recording).to_json())
    )
    (method,) = printed["methods"]
    assert method.pop("trial") and method.pop("memory_bytes")
    assert [method] == [*stock("mixed")[1].values()] and printed["findings"]


def test_bare_pt2_holds_no_figure_and_gets_an_estimate():
    report = json.loads(command("report", ran("mixed").pte.with_suffix(".pt2"), "--json").stdout)
    assert (report["methods"], "pte_bytes" in report) == ([{"name": "forward"}], False)
    assert report["estimates"] == [*stock("mixed")[1].values()]


def test_budgets_set_the_exit_code(tmp_path):
    run, figures = ran("mixed"), stock("mixed")[1]["forward"]
    (tmp_path / "kernels.yaml").write_text("operators:\n  aten::erf.out:\n  aten::cumsum.out:\n")
    exact = {"size": run.pte.stat().st_size, "arena": figures["arena_bytes"], "partitions": 2, "missing-kernels": 1}

    def report(file, less):
        flags = [f"--max-{name}={most - less}" for name, most in exact.items()]
        return command("report", file, "--runtime", tmp_path / "kernels.yaml", *flags)

    within, over, unknown = report(run.pte, 0), report(run.pte, 1), report(run.pte.with_suffix(".etrecord"), 0)
    assert (within.returncode, over.returncode, over.stderr.count("Over budget")) == (0, 1, 4)
    assert (unknown.returncode, "add the .pte" in unknown.stderr) == (2, True)
    (tmp_path / "kernels.yaml").write_text("portable")
    with pytest.raises(BadInputError, match=r"kernels\.yaml' names no kernel"):
        fromnode.report(run.pte, runtime=tmp_path / "kernels.yaml")
    assert '-DEXECUTORCH_SELECT_OPS_LIST="aten::cumsum.out,aten::embedding.out,aten::erf.out"' in within.stdout


@pytest.mark.large
def test_following_the_top_finding_on_minilm_makes_the_file_smaller():
    before, after = (make_report(bundle_of(ran("minilm", *it).recording).graphs) for it in ([], ["--int8-embedding"]))
    print(before.findings[0].text, before.pte_bytes, after.pte_bytes)
    assert before.findings[0].kind == "unquantized_weight" and after.pte_bytes < before.pte_bytes / 2
