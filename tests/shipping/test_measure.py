"""`fromnode run --measure`, held to the real runtime and the eager model."""

from importlib.metadata import version

import numpy
import pytest
import torch
from executorch.runtime import Runtime
from packaging.version import Version
from torchao.quantization.utils import compute_error

import fromnode
from fromnode_graphs.capture.accuracy.runtime import TIMED_RUNS
from tests.scripts import wrong_numbers
from tests.support.scripts import bundle_of, culprits, python, ran
from tests.support.trials import expressions

CULPRITS = culprits(wrong_numbers)
CAUSES = {
    "in_a_pass": "passes",
    "in_the_backend": "runtime",
    "in_a_quantized_partition": "runtime",
    "in_quantization": "quantization",
    "in_a_buffer": "initial_values",
    "in_a_kernel": "runtime",
}


@pytest.fixture(scope="module")
def measured():
    run = ran("wrong_numbers", options=("--measure",))
    return run, fromnode.report(run.recording)


def test_outputs_are_those_of_the_file_that_ships(measured):
    run, report = measured
    cases = torch.load(f"{run.pte}.pt")
    assert {method.name for method in report.methods} == set(cases)
    for method in report.methods:
        x, expected = cases[method.name]
        # Methods of one loaded program share an arena, where a buffer would find another's leftovers.
        program = Runtime.get().load_program(run.pte)
        (actual,) = program.load_method(method.name).execute([x])
        (output,) = method.measured.outputs
        assert output.largest_error == pytest.approx(float((actual - expected).abs().max()), rel=1e-4)
        assert output.sqnr_db == pytest.approx(float(compute_error(actual, expected)), abs=0.01)


def test_each_fault_is_found_at_its_line_and_a_sound_method_has_none(measured):
    run, report = measured
    wrong = {it.method: [line.line for line in it.lines] for it in report.findings if it.kind == "wrong_output"}
    assert wrong == {name: [line] for name, line in CULPRITS.items()}
    assert {it.name: it.measured.parting.cause for it in report.methods if it.measured.parting} == CAUSES
    assert all(f"wrong_numbers.py:{line}\n" in run.result.stderr for line in CULPRITS.values())
    # No op is at fault for a buffer, so that gets no table of ops.
    assert len(bundle_of(run.recording).numbers) == len(CAUSES) - 1


def test_advice_names_the_lost_buffer_and_speaks_of_a_partition_only_for_an_op_in_one(measured):
    advice = {it.method: it.advice for it in measured[1].findings if it.kind == "wrong_output"}
    assert "InitializedMutableBufferPass(['b_lost'])" in advice["in_a_buffer"]
    assert {name for name in advice if "partition" in advice[name]} == {"in_the_backend", "in_a_quantized_partition"}


def test_each_method_gets_a_profile_if_the_wheel_has_a_tracer(measured):
    run, report = measured
    has_tracer = Version(version("executorch")).release >= (1, 5, 1)
    profiles = bundle_of(run.recording).profiles or []
    expected = [(it.name, TIMED_RUNS, True) for it in report.methods if has_tracer]
    assert [(it.name, it.runs, bool(profile.host)) for profile in profiles for it in profile.methods] == expected
    assert ("has no tracer" in run.result.stderr) != has_tracer


def test_inputs_from_a_file_are_used_and_one_that_does_not_fit_loses_nothing(tmp_path):
    script = tmp_path / "export.py"
    script.write_text(
        "import torch\n"
        "from executorch.exir import to_edge\n"
        "class Log(torch.nn.Module):\n"
        "    def forward(self, x):\n"
        "        return x.sin()\n"
        "programs = {name: torch.export.export(Log(), (torch.zeros(n),)) for name, n in (('a', 64), ('b', 3))}\n"
        "to_edge(programs).to_executorch()\n"
    )
    numpy.savez(tmp_path / "real.npz", x=numpy.linspace(0, 99, 64, dtype="float32"))
    result = python("-m", "fromnode", "run", "--inputs", "real.npz", script, cwd=tmp_path)
    fitting, other = (it.measured for it in fromnode.report(tmp_path / "export.fromnode").methods)
    assert (result.returncode, fitting.inputs, fitting.parting) == (0, "Inputs: the file real.npz.", None)
    assert "must be float32 of shape [3]" in other.error and other.error in result.stderr


@pytest.mark.large
@pytest.mark.parametrize("name", ["resnet", "minilm", "llama"])
def test_real_models_are_sound_and_measuring_leaves_their_file_alone(name):
    run = ran(name, options=("--measure",))
    methods = fromnode.report(run.recording).methods
    assert [(it.measured.error, it.measured.parting) for it in methods] == [(None, None)] * len(methods)
    assert run.pte.read_bytes() == ran(name).pte.read_bytes()


@pytest.mark.skipif(torch.__version__ >= "2.15", reason="ExecuTorch 1.6 computes this norm without a NaN")
def test_nan_is_called_a_nan_from_its_line_on(tmp_path):
    (tmp_path / "export.py").write_text(
        "import torch\n"
        "from executorch.exir import to_edge\n"
        "class Normed(torch.nn.InstanceNorm2d):\n"
        "    def forward(self, x):\n"
        "        return super().forward(x + 1).relu()\n"
        "image = (torch.rand(1, 4, 64, 64) * 255).half()\n"
        "to_edge(torch.export.export(Normed(4).eval(), (image,))).to_executorch()\n"
    )
    printed = python("-m", "fromnode", "run", "--measure", "export.py", cwd=tmp_path).stderr
    finding = fromnode.report(tmp_path / "export.fromnode").findings[0]
    assert "output 0 is NaN" in finding.text and "dB" not in finding.text and finding.text in printed
    assert (expressions(finding), "in float32" in finding.advice) == (["super().forward(x + 1)"], True)
