"""The verdict of a trial run. What is expected is what the real runtime, or torch, does with the same inputs."""

import json
import platform
import re

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge, to_edge_transform_and_lower
from executorch.exir.backend.backend_api import to_backend
from executorch.exir.backend.test.op_partitioner_demo import AddMulPartitionerDemo
from executorch.runtime import Runtime
from torch import nn
from torch.export import Dim

import fromnode
from fromnode_graphs.capture.trials.runner import Limits
from fromnode_graphs.findings.report import make_report
from tests.support.commands import fromnode as command
from tests.support.scripts import python
from tests.support.trials import LIMITS, Net, expression, expressions, lowered, tried

IMAGE, ROWS = torch.rand(1, 6, 8, 8), torch.rand(4, 6)


def last(thing):
    return thing.to(memory_format=torch.channels_last)


def report_of(*args, limits=LIMITS, **options):
    return tried(lambda: lowered(*args, **options), limits).report()


def attempts(report):
    return [(it.inputs, it.status) for it in report.methods[0].trial.attempts]


def executes(pte, *inputs):
    try:
        return bool(Runtime.get().load_program(pte).load_method("forward").execute(inputs))
    except RuntimeError:
        return False


REFUSED = {
    "x * 0.5": lambda layout: Net(lambda _, x: x * 0.5),
    "net.each(x)": lambda layout: layout(Net(lambda net, x: net.each(x), each=nn.Conv2d(6, 6, 3, groups=6))),
}


@pytest.mark.parametrize("code", REFUSED)
def test_dim_order_that_a_kernel_refuses_fails_at_its_line_and_the_advice_mends_it(code, tmp_path):
    if executes(lowered(REFUSED[code](last), last(IMAGE)).buffer, last(IMAGE)):
        pytest.skip("this release takes that dim order")
    broken = report_of(REFUSED[code](last), last(IMAGE))
    assert (broken.verdict.status, broken.findings[0].kind) == ("fails", "mixed_dim_order")
    assert expressions(broken.findings[0]) == [code] and "contiguous example input" in broken.findings[0].advice
    assert [it.kind for it in broken.findings].count("mixed_dim_order") == 1
    assert report_of(REFUSED[code](lambda it: it), IMAGE).verdict.status == "runs"
    (pte := tmp_path / "bare.pte").write_bytes(lowered(REFUSED[code](last), last(IMAGE)).buffer)
    bare = fromnode.report(pte)
    assert (bare.verdict.status, bare.findings[0].kind, executes(pte, last(IMAGE))) == (
        "untried",
        "mixed_dim_order",
        False,
    )
    assert "foresee that it will fail" in bare.verdict.text


def test_each_dynamic_size_is_tried_at_its_bounds():
    sizes = {0: Dim("batch", min=1, max=3), 1: 2 * Dim("half", min=2, max=50)}
    report = report_of(Net(lambda _, x: x.sigmoid()), torch.rand(2, 6), sizes=(sizes,), xnnpack=True)
    titles = [
        "the example inputs",
        "batch = 1",
        "inputs_0.shape[1] = 4",
        "batch = 3",
        "inputs_0.shape[1] = 100",
        "batch = 3, inputs_0.shape[1] = 100",
    ]
    assert (report.verdict.status, {*attempts(report)}) == ("runs", {(it, "runs") for it in titles})


def test_bound_that_the_model_cannot_take_fails():
    model = Net(lambda net, x: x + net.places(torch.arange(x.shape[0])), places=nn.Embedding(8, 6))
    report = report_of(model, ROWS, sizes=({0: Dim("steps", max=9)},))
    assert (report.verdict.status, attempts(report)[-1]) == ("fails", ("steps = 9", "fails"))
    assert report.findings[0].text.startswith("On steps = 9: ")
    assert expressions(report.findings[0]) == ["net.places(torch.arange(x.shape[0]))"]
    with pytest.raises(IndexError):
        model(torch.rand(9, 6))


def write_at(net, x, position):
    return net.cache.index_copy_(0, position + torch.arange(x.shape[0]), x).sum(0)


@pytest.mark.parametrize("most", [8, 12])
def test_position_past_the_end_of_a_cache_is_not_the_programs_fault(most):
    model = Net(write_at, cache=torch.zeros(8, 6))
    report = report_of(model, ROWS, torch.tensor([3]), sizes=({0: Dim("steps", max=most)}, None))
    assert (report.verdict.status, report.findings) == ("untried" if most > 8 else "runs", [])
    assert ("do not count" in report.verdict.text) == (most > 8)


@pytest.mark.parametrize(("most", "status"), [(8, "runs"), (9, "untried")])
def test_positions_count_on_so_that_a_cache_smaller_than_its_bound_does_not_pass(most, status):
    model, steps = (
        Net(lambda net, x, at: net.cache.index_copy_(0, at, x).sum(0), cache=torch.zeros(8, 6)),
        Dim("steps", max=most),
    )
    report = report_of(model, ROWS, torch.arange(len(ROWS)) + 2, sizes=({0: steps}, {0: steps}))
    assert (report.verdict.status, report.findings) == (status, [])
    assert f"{'failed on ' * (most > 8)}steps = {most} with indexes that count from 0" in report.verdict.text


def test_verdict_holds_when_the_pte_is_added_to_its_recording(tmp_path):
    model, made = Net(lambda net, x: net.places(torch.arange(x.shape[0])), places=nn.Embedding(8, 6)), []
    trace = tried(lambda: made.append(lowered(model, ROWS, sizes=({0: Dim("steps", max=9)},))))
    (tmp_path / "model.pte").write_bytes(made[0].buffer)
    report = fromnode.report(trace.save(tmp_path / "model.fromnode"), tmp_path / "model.pte")
    assert (report.verdict.status, report.findings[0].kind) == ("fails", trace.report().findings[0].kind)


def test_run_says_nothing_of_a_branch_that_it_did_not_take():
    def choose(_, x):
        return torch.cond(x.sum() > 0, lambda it: it + 1, lambda it: (last(it) * 2).contiguous(), (x,))

    report = report_of(Net(choose), IMAGE)
    assert (report.verdict.status, report.findings[0].kind) == ("untried", "mixed_dim_order")
    assert "ran only those that these inputs take" in report.verdict.text
    pte = lowered(Net(choose), IMAGE).buffer
    assert executes(pte, IMAGE) and not executes(pte, -IMAGE)


def test_size_of_1_counts_only_where_it_was_declared():
    def status(**bounds):
        model = Net(lambda _, x: x.index_select(0, torch.ones(1, dtype=torch.long)))
        return report_of(model, ROWS, sizes=({0: Dim("rows", max=8, **bounds)},)).verdict.status

    assert (status(), status(min=1)) == ("runs", "fails")


def test_op_that_no_library_has_fails_and_a_backend_that_is_elsewhere_is_untried():
    missing = report_of(Net(lambda _, x: x.erf().erfinv()), ROWS)
    assert (missing.verdict.status, [it.kind for it in missing.findings]) == ("fails", ["missing_kernel"])
    elsewhere = report_of(Net(lambda _, x: x + x), ROWS, partitioners=[AddMulPartitionerDemo()])
    assert (elsewhere.verdict.status, elsewhere.findings) == ("untried", [])
    assert "lacks BackendWithCompilerDemo" in elsewhere.verdict.text and "were checked" in elsewhere.verdict.text


def test_kernel_of_the_users_own_is_untried_and_listed():
    with torch.library._scoped_library("shop", "DEF") as library:
        library.define("twice(Tensor x) -> Tensor")
        library.define("twice.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)")
        library.impl("twice", lambda x: x * 2, "CompositeExplicitAutograd")
        report = report_of(Net(lambda _, x: torch.ops.shop.twice(x)), ROWS)
    assert (report.verdict.status, report.findings) == ("untried", [])
    assert [(it.name, it.kernels) for it in report.libraries] == [("your own kernels", ["shop::twice.out"])]


def test_limits_give_no_verdict_and_the_memory_that_was_taken_is_more_than_the_arena():
    spread = Net(lambda _, x: (x[:, None] * x).sum())
    small, large = (report_of(spread, torch.rand(size), limits=Limits(120, 0.2)) for size in (4096, 12_000))
    arena = small.methods[0].arena_bytes
    assert arena >= 4 * 4096**2 and arena < small.methods[0].memory_bytes < arena + 2**25
    assert (large.verdict.status, "204.8 MiB of memory" in large.verdict.text) == ("untried", True)
    slow = Net(lambda net, x: net.conv(x), conv=nn.Conv2d(64, 64, 15))
    report = report_of(slow, torch.rand(1, 64, 400, 400), limits=Limits(0.5))
    assert (report.verdict.status, "limit of 0.5 s" in report.verdict.text) == ("untried", True)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Other CPUs do not trap.")
def test_end_of_the_process_is_traced_to_its_instruction():
    """An x86 CPU traps when the least integer is divided by -1."""
    model = Net(lambda _, x, y: torch.div(x + 1, y, rounding_mode="trunc") * 2)
    report = report_of(model, torch.tensor([2**63 - 1]), torch.tensor([-1]))
    assert (report.verdict.status, "ended the process with SIGFPE" in report.findings[0].text) == ("fails", True)
    assert expressions(report.findings[0]) == ['torch.div(x + 1, y, rounding_mode="trunc")']


def test_weights_in_a_ptd_are_loaded_and_said_to_be_there():
    model = Net(lambda net, x: net.first(x).erf(), first=nn.Linear(6, 6))
    report = report_of(
        model, ROWS, config=ExecutorchBackendConfig(external_constants=lambda it: "w" if "weight" in it.name else None)
    )
    held = {it.name: it.held_in for it in report.sizes.by_weight if not it.name.startswith("(")}
    assert (report.verdict.status, held) == ("runs", {"first.weight": ".ptd", "first.bias": ".pte"})


def test_inputs_by_keyword_with_numbers_none_and_a_transposed_tensor():
    class Odd(nn.Module):
        def forward(self, x, count, nothing=None, *, scale, rows):
            return x.contiguous()[:count] * scale, rows + 1

    def script():
        program = torch.export.export(Odd(), (ROWS.t(), 2, None), {"rows": torch.arange(3), "scale": 0.5})
        to_edge(program).to_executorch()

    assert attempts(tried(script).report()) == [("the example inputs", "runs")]


def test_module_that_one_backend_takes_whole():
    def script():
        program = to_edge(torch.export.export(Net(lambda _, x: (x + x).sigmoid()), (ROWS,))).exported_program()
        script.pte = to_backend("XnnpackBackend", program, []).buffer()

    trace = tried(script)
    report, program = trace.report(), trace.bundle().graphs[-1]
    assert (report.verdict.status, report.pte_bytes, report.methods[0].partitions) == ("runs", len(script.pte), 1)
    inside = [it for it in program.nodes if it.op == "call_function" and "/" in it.id]
    assert [expression(program.frames[program.stacks[it.stack][-1]]) for it in inside] == ["x + x", "(x + x).sigmoid()"]
    recorded = script.pte
    script()
    assert script.pte == recorded


def test_runtime_that_lacks_a_part_is_never_said_to_run_it():
    graphs = tried(lambda: lowered(nn.Linear(6, 6), ROWS, partitioners=[XnnpackPartitioner()])).bundle().graphs
    assert make_report(graphs, "android").verdict.status == "runs"
    graphs[-1].program.backends = ["CoreMLBackend"]
    on_android, on_apple = (make_report(graphs, it) for it in ("android", "apple"))
    assert (on_android.verdict.status, [it.kind for it in on_android.findings]) == ("untried", ["missing_backend"])
    assert on_apple.findings == []


def test_recording_that_nobody_tried_and_a_bare_file_are_untried(tmp_path):
    with fromnode.record() as run:
        (pte := tmp_path / "m.pte").write_bytes(
            to_edge_transform_and_lower(torch.export.export(nn.GELU(), (ROWS,))).to_executorch().buffer
        )
    for report in (run.report(), fromnode.report(pte)):
        assert (report.verdict.status, "Only its kernels and their dim orders" in report.verdict.text) == (
            "untried",
            True,
        )


class Joins(nn.Module):
    def forward(self, a, b):
        return torch.cat([a, b])


@pytest.mark.skipif(torch.__version__ >= "2.15", reason="ExecuTorch 1.6 lowers this program")
def test_pt2_that_lowers_only_with_a_relaxed_check_fails_at_its_line(tmp_path):
    program = torch.export.export(Joins(), (torch.ones(2, dtype=torch.int32), torch.ones(2, dtype=torch.int64)))
    torch.export.save(program, tmp_path / "m.pt2")
    with pytest.raises(Exception, match="mismatched dtypes"):
        to_edge(program)
    result = command("report", tmp_path / "m.pt2", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"]["status"]) == (1, "fails")
    assert [it["code"] for it in report["findings"][0]["lines"]] == ["return torch.cat([a, b])"]


SCRIPT = """
import pathlib, sys, torch
from executorch.exir import to_edge
class Scaled(torch.nn.Module):
    def forward(self, x):
        return x * 0.5  # größer
image = torch.rand(1, 3, 4, 4)
image = image.to(memory_format=torch.channels_last) if "last" in sys.argv else image
pathlib.Path("m.pte").write_bytes(to_edge(torch.export.export(Scaled(), (image,))).to_executorch().buffer)
assert "upload" not in sys.argv
"""


def test_terminal_ends_with_the_verdict_and_report_exits_with_1(tmp_path):
    (tmp_path / "export.py").write_text(SCRIPT.replace("x * 0.5", "(größe := x) * 0.5"))

    def run(*words, flags=()):
        result = python("-m", "fromnode", "run", *flags, "export.py", *words, cwd=tmp_path)
        return result, command("report", "export.fromnode", cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})

    ran, reported = run("last", flags=["--measure"])
    assert (ran.returncode, reported.returncode) == (0, 1)
    assert re.search(
        r"fromnode: It fails at export.py:6\. .*\n\n1\. Instruction 0, aten::mul.*\n(  .*\n)+($|nanobind: )", ran.stderr
    )
    assert reported.stdout.startswith("It fails at export.py:6.") and r"gr\xf6\xdfe" in reported.stdout
    ran, reported = run("last", flags=["--no-trial"])
    assert ("Trying it" in ran.stderr, reported.returncode, reported.stdout[:15]) == (False, 0, "It was not run.")
    ran, reported = run("upload")
    assert (ran.returncode, reported.returncode, reported.stdout[:8]) == (1, 0, "It runs.")
    budgets = [command("report", tmp_path / it, "--max-memory", most) for it, most in BUDGETS]
    assert [it.returncode for it in budgets] == [0, 1, 2]


BUDGETS = [("export.fromnode", "1GiB"), ("export.fromnode", "1"), ("m.pte", "1GiB")]
