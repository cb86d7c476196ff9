"""`fromnode tune` on scripts. The gains here are several times over, so that no busy machine hides them."""

import functools
import shutil
import signal
import subprocess
import sys

import numpy
import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir.passes.external_constants_pass import delegate_external_constants_pass_unlifted
from executorch.runtime import Runtime

import fromnode
from fromnode_graphs.capture.accuracy.harm import decibels, noise_share
from fromnode_graphs.capture.trials.inputs import Feed
from fromnode_graphs.capture.trials.runner import Limits
from fromnode_graphs.capture.trials.stopwatch import Stopwatch, value_of
from fromnode_graphs.capture.tuning.builds import Build, built_in, lower_again
from fromnode_graphs.capture.tuning.calls import Call, Lowering
from fromnode_graphs.capture.tuning.judging import Judge, gain_of, require_weights_in_place
from fromnode_graphs.capture.tuning.take_home import take_home
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.read.pte.methods import Tensor
from fromnode_graphs.schema.trials import EXACT_DB, TriedRemedy
from fromnode_graphs.timing.difference import in_turns
from tests.support.scripts import SCRIPTS, python
from tests.support.sharing import new_folder, once_per_run
from tests.support.trials import Net, lowered, runner

WITHOUT_FROMNODE = "import sys; sys.modules.update(fromnode=None, fromnode_graphs=None)\n"


@once_per_run
def tuned(case, *options):
    folder = new_folder()
    shutil.copy(SCRIPTS / "tunable.py", folder / "export.py")
    numpy.savez(folder / "inputs.npz", numpy.random.default_rng(0).random((8, 16, 8, 8), dtype="float32"))
    result = python("-m", "fromnode", "tune", "--budget", "600", *options, "export.py", "model.pte", case, cwd=folder)
    assert result.returncode == 0, result.stderr[-3000:]
    return folder, result.stderr


def outputs_of(pte, *inputs):
    program = Runtime.get().load_program(pte)
    return program.load_method("forward").execute(inputs)[0]


def assert_pasted_lines_give_the_tuned_program(folder, case, printed):
    lines = printed.rpartition(": `")[2].partition("`")[0]
    (folder / "pasted.py").write_text(f"{WITHOUT_FROMNODE}{lines}\n{(folder / 'export.py').read_text()}")
    result = python("pasted.py", "pasted.pte", case, cwd=folder, env={})
    assert result.returncode == 0, result.stderr[-3000:]
    assert (folder / "pasted.pte").read_bytes() == (folder / "model.tuned.pte").read_bytes()


def test_a_remedy_that_helps_is_kept_and_can_be_taken_home():
    folder, printed = tuned("attention")
    report = fromnode.report(folder / "export.fromnode")
    trial, (result,) = report.trials[0], [it.result for it in report.tuned]
    assert (trial.remedy, trial.kept, "scaled_dot_product_attention(x, x, x, mask)" in trial.lines[0].code) == (
        "attention",
        True,
        True,
    )
    assert result.pte_bytes == tuple((folder / it).stat().st_size for it in ("model.pte", "model.tuned.pte"))
    # The scores alone are 8 * 256 * 256 floats, and they leave the arena for the backend's own memory.
    assert result.arena_bytes[1] < 2**21 < result.memory_bytes[1] - result.arena_bytes[1]
    assert "That was tried, and kept" in report.findings[0].advice
    assert "timed on one thread of the exporting machine" in printed
    x, mask = (
        torch.randn(1, 8, 256, 16),
        (torch.arange(256) > 0).reshape(1, 1, 256, 1).expand(1, 1, 256, 256).contiguous(),
    )
    expected = torch.nn.functional.scaled_dot_product_attention(x, x, x, mask)
    torch.testing.assert_close(outputs_of(folder / "model.tuned.pte", x, mask), expected, atol=1e-5, rtol=1e-4)
    assert_pasted_lines_give_the_tuned_program(folder, "attention", printed)


def test_a_script_with_its_pasted_lines_is_recorded_and_not_tuned_again(tmp_path):
    kept = take_home("model_tuned", 0, ["missing_partitioner"])
    (tmp_path / "model_tuned.py").write_text(kept)
    (tmp_path / "export.py").write_text(
        f"import model_tuned; model_tuned.apply()\n{(SCRIPTS / 'tunable.py').read_text()}"
    )
    result = python("-m", "fromnode", "tune", "export.py", "model.pte", "plain", cwd=tmp_path)
    assert "the script applies model_tuned.py already" in result.stderr
    assert (fromnode.report(tmp_path / "export.fromnode").verdict.status, result.returncode) == ("runs", 0)
    assert (tmp_path / "model_tuned.py").read_text() == kept


def test_a_budget_too_small_for_a_trial_starts_none_and_names_a_larger_one():
    _, printed = tuned("attention", "--budget", "0.5")
    assert ("Lowering again" in printed, "no room for attention" in printed, "try --budget" in printed) == (
        False,
        True,
        True,
    )


def test_a_planted_layer_ranks_first_and_is_kept_in_float():
    folder, printed = tuned("sensitive", "--inputs", "inputs.npz", "--min-sqnr", "30")
    (found,) = fromnode.report(folder / "export.fromnode").tuned
    worst, *others = found.harms
    assert (worst.module, worst.bytes, found.in_float) == ("3", 4 * 16 * 16, ["3"])
    assert worst.weights_db < 15 < 30 < min(worst.activations_db, *(it.weights_db for it in others))
    assert found.result.sqnr_db[0] < 15 < 30 <= found.result.sqnr_db[1]
    assert_pasted_lines_give_the_tuned_program(folder, "sensitive", printed)


def test_a_script_that_edits_its_graph_by_hand_gets_no_trial_of_another_program():
    folder, printed = tuned("edited")
    assert "lowering again with the script's settings gives another program" in printed
    assert not (folder / "model.tuned.pte").exists()


@pytest.mark.large
def test_ctrl_c_keeps_what_has_helped(tmp_path):
    command = [
        sys.executable,
        "-m",
        "fromnode",
        "tune",
        "--no-browser",
        shutil.copy(SCRIPTS / "tunable.py", tmp_path),
        "model.pte",
        "plain",
    ]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        next(it for it in process.stderr if "Kept" in it)
        process.send_signal(signal.SIGINT)
        assert "stopped with Ctrl+C" in process.stderr.read()
    (trial,) = fromnode.report(tmp_path / "tunable.fromnode").trials
    assert (trial.remedy, trial.partitions, (tmp_path / "model.tuned.pte").stat().st_size) == (
        "missing_partitioner",
        (0, 1),
        trial.pte_bytes[1],
    )


def test_a_lowering_that_crashes_is_only_a_failed_trial():
    with pytest.raises(FromnodeError, match="its lowering ended its process with SIGTERM"):
        value_of(runner().run_in_a_copy(60, 2**30, lambda: signal.raise_signal(signal.SIGTERM)), "its lowering")


def judge_of(folder, inputs, *bodies):
    """With a build of each body, of which the first is the original."""
    models = [Net(lambda _, *its, body=body: body(*its)) for body in bodies]
    for at, model in enumerate(models):
        (folder / f"{at}.pte").write_bytes(lowered(model, *inputs).buffer)
    builds = [Build.at(folder / f"{at}.pte", None) for at in range(len(models))]
    planned = [Tensor(str(it.dtype)[6:], tuple(it.shape), (0, 1), False, 0, None, None, "") for it in inputs]
    lowering = Lowering(0, {"forward": torch.export.export(models[0], inputs)}, {}, {}, ())
    feeds = {"forward": [Feed("the examples", planned, inputs, [None] * len(inputs))]}
    return Judge(Stopwatch(runner(), Limits()), builds[0], lowering, feeds, {}), *builds


@pytest.mark.parametrize("example", [torch.zeros(2, 4), torch.ones(2, 4), torch.zeros(2, 4, dtype=torch.int64)])
def test_an_example_of_one_value_does_not_hide_a_difference(tmp_path, example):
    judge, *builds = judge_of(tmp_path, (example,), lambda x: x * 1, lambda x: x.flip(1))
    with pytest.raises(FromnodeError, match="its outputs differ on inputs from the seed"):
        judge.require_same_outputs(*builds)
    assert judge.require_same_outputs(builds[0], builds[0]) == EXACT_DB


def test_nothing_passes_where_no_input_moves_the_outputs(tmp_path):
    judge, *builds = judge_of(tmp_path, (torch.zeros(2, 4),), lambda x: x * 1e-12 + 1, lambda x: x.flip(1) * 1e-12 + 1)
    with pytest.raises(FromnodeError, match="its outputs cannot be checked, since forward gives the same ones"):
        judge.require_same_outputs(*builds)


def test_plain_softmax_is_refused_for_a_wholly_masked_row(tmp_path):
    def masked(softmax):
        return lambda x, mask: softmax(x.masked_fill(~mask, -torch.inf), -1)

    inputs = torch.randn(2, 4), torch.ones(2, 4, dtype=torch.bool)
    judge, safe, plain = judge_of(tmp_path, inputs, masked(torch._safe_softmax), masked(torch.softmax))
    judge.require_same_outputs(safe, safe)
    with pytest.raises(FromnodeError, match="its outputs differ on a row of -inf in input 0"):
        judge.require_same_outputs(safe, plain)


def test_a_remedy_that_moves_weights_out_of_the_ptd_is_refused(tmp_path):
    image = torch.randn(1, 128, 34, 34)
    module = torch.export.export(torch.nn.Conv2d(128, 128, 3), (image,)).module()
    delegate_external_constants_pass_unlifted(module, lambda _: "weights")
    programs = {"forward": torch.export.export(module, (image,))}
    lowers = Call("to_edge_transform_and_lower", (), {"partitioner": [XnnpackPartitioner()]})
    lowering, builds = Lowering(0, programs, {}, {}, (lowers, Call("to_executorch", (), {}))), []
    for name in ("splits", "winograd"):
        (tmp_path / name).mkdir()
        work = functools.partial(lower_again, lowering, take_home("trial", 0, [name]), tmp_path / name, quickly=False)
        value_of(runner().run_in_a_copy(120, 2**32, work), "its lowering")
        builds.append(built_in(tmp_path / name))
    require_weights_in_place(builds[0], builds[0])
    with pytest.raises(FromnodeError, match=r"it moves 57\d(\.\d)? KiB of weights from the \.ptd into the \.pte"):
        require_weights_in_place(*builds)


def judged(ms, *, arena=(0, 0), memory=(100, 100), least=1):
    mib = lambda pair: tuple(it * 2**20 for it in pair)  # noqa: E731
    sizes = {"pte_bytes": mib((50, 50)), "arena_bytes": mib(arena), "memory_bytes": mib(memory), "partitions": (1, 1)}
    row = TriedRemedy(remedy="", title="", kept=False, why="", ms=ms, sqnr_db=(None, None), nodes=[], **sizes)
    try:
        return gain_of(row, [in_turns([ms] * 4, "")], least)
    except FromnodeError as error:
        return f"refused: {error}"


@pytest.mark.parametrize(
    ("ms", "figures", "expected"),
    [
        ((10, 10), {"arena": (30, 10), "memory": (100, 82)}, "the arena is 20 MiB smaller"),
        ((10, 10), {"arena": (30, 10), "memory": (100, 101)}, None),
        ((10, 10), {"arena": (30, 10), "memory": (100, 150)}, "refused: it takes 50 MiB more memory"),
        ((10, 5), {"memory": (100, 150)}, "2.00 times as fast, but it takes 50 MiB more memory"),
        ((10, 9), {"memory": (100, 150)}, "refused: it is 1.11 times as fast, but it takes 50 MiB more memory"),
        ((103, 100), {}, "1.03 times as fast"),
        ((103, 100), {"least": 1.05}, None),
    ],
)
def test_a_gain_is_weighed_against_the_memory_that_the_process_took(ms, figures, expected):
    assert judged(ms, **figures) == expected


def test_closeness_is_that_of_the_worst_output():
    exact = [torch.ones(4), torch.ones(4)]
    assert decibels(noise_share([exact], [[exact[0] * 1.001, exact[1] * 1.1]])) == pytest.approx(20, abs=0.01)
