"""Each message is what the real runtime or exporter printed, for a model with a second line like the guilty one."""

import functools
import json
import re
import tempfile
import traceback
from pathlib import Path

import pytest
import torch
from executorch.devtools import parse_etrecord

import fromnode
from fromnode_graphs.read.logs.forms import ERROR_NAMES
from tests.scripts import crashes, device_errors
from tests.support.commands import fromnode as command
from tests.support.scripts import culprits, ran

_folder = tempfile.TemporaryDirectory()


ON_DEVICE, IN_EXPORT = culprits(device_errors), culprits(crashes)


@functools.cache
def shipped(kind):
    """The path of its files, without their ending."""
    stem = Path(_folder.name, kind)
    with fromnode.record() as run:
        program = device_errors.ship(kind)
    run.save(stem.with_suffix(".fromnode"))
    program.get_etrecord().save(str(stem.with_suffix(".etrecord")))
    stem.with_suffix(".pte").write_bytes(program.buffer)
    return stem


@pytest.fixture
def log_of(capfd):
    def fail(kind):
        pte = shipped(kind).with_suffix(".pte").read_bytes()
        capfd.readouterr()
        with pytest.raises((RuntimeError, ValueError)) as raised:
            device_errors.run(pte, kind)
        return f"{capfd.readouterr().err}{raised.typename}: {raised.value}\n"

    return fail


def answer(files, text):
    return [(it.kind, [line.line for line in it.lines]) for it in fromnode.explain(*files, text=text).findings]


def as_logcat(log):
    noise = (
        "12-25 10:00:00.001  4242  4242 I ActivityManager: Check failed (nothing): error 5\r\n" + "x" * 5000 + "\r\n"
    )
    return (
        noise + "".join(f"12-25 10:00:00.123  4242  4251 E ExecuTorch: {line}\r\n" for line in log.splitlines()) + noise
    )


@pytest.mark.parametrize("kind", ON_DEVICE)
@pytest.mark.parametrize("endings", [[".fromnode"], [".etrecord"], [".pte", ".etrecord"]], ids=" ".join)
def test_runtime_error_leads_to_its_line(kind, endings, log_of):
    files, log = [shipped(kind).with_suffix(ending) for ending in endings], log_of(kind)
    assert answer(files, log) == answer(files, as_logcat(log) * 3) == [(kind, [ON_DEVICE[kind]])]


def test_answer_gives_the_code_by_name_the_cause_and_the_shapes(log_of):
    (finding,) = fromnode.explain(shipped("kernel_failed").with_suffix(".pte"), text=log_of("kernel_failed")).findings
    assert finding.text == (
        "Instruction 1, aten::embedding.out, failed with InvalidArgument (0x12): the check "
        "(indices_ptr[i] < weight_height) found that indices_ptr[0] 50 >= weight.size(0) 8. "
        "It takes float32[8, 4] and int64[3], and gives float32[3, 4]."
    )
    assert (finding.lines, [it.node for it in finding.nodes]) == ([], ["1"])


@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n"), ("\n", "\r"), ("\n", "\r\r\n"), (" ", "\xa0")], ids=ascii)
def test_log_with_other_line_ends_or_spaces_says_the_same(log_of, old, new):
    pte, log = shipped("kernel_failed").with_suffix(".pte"), log_of("kernel_failed")
    assert fromnode.explain(pte, text=log.replace(old, new)) == fromnode.explain(pte, text=log)


def test_log_that_is_joined_into_one_line_says_the_same(log_of):
    """As ExecuTorch 1.6 writes it into Python's exception."""
    for kind in ("kernel_failed", "input_size"):
        pte, lines = shipped(kind).with_suffix(".pte"), log_of(kind).splitlines()[:-1]
        assert fromnode.explain(pte, text="; ".join(lines)) == fromnode.explain(pte, text="\n".join(lines))


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("mixed_dim_order", "dim orders"),
        ("unhandled_dtype", "Unhandled"),
        ("missing_kernel", "not found"),
        ("delegate_init", "Failed to define"),
    ],
)
def test_one_line_of_the_log_is_enough_where_only_one_op_fits(kind, words, log_of):
    line = next(line for line in log_of(kind).splitlines() if words in line)
    assert answer([shipped(kind).with_suffix(".fromnode")], line) == [(kind, [ON_DEVICE[kind]])]


@pytest.mark.parametrize("comma", ["", ","])
def test_node_that_xnnpack_refuses_is_found_by_its_handle(comma):
    """No model makes this wheel refuse a node, so the text is the format in XNNCompiler.cpp."""
    record = shipped("delegate_init").with_suffix(".etrecord")
    nodes = parse_etrecord(str(record)).edge_dialect_program.graph.nodes
    handle = [node.meta["debug_handle"] for node in nodes if "sigmoid" in node.name][1]
    log = f"Failed to create sigmoid node {handle}{comma} with code: xnn_status_invalid_parameter"
    for file in (record, record.with_suffix(".fromnode")):
        assert answer([file], log) == [("delegate_init", [ON_DEVICE["delegate_init"]])]


def test_log_of_another_build_blames_no_line(log_of):
    for kind in ("kernel_failed", "delegate_failed", "missing_kernel", "missing_backend"):
        assert answer([shipped("unhandled_dtype").with_suffix(".fromnode")], log_of(kind)) == [("other_build", [])]


def test_log_about_another_input_or_method_blames_no_line(log_of):
    other, own = ([shipped(kind).with_suffix(".fromnode")] for kind in ("kernel_failed", "input_size"))
    for kind in ("input_size", "input_dtype"):
        assert answer(other, log_of(kind)) == [("other_build", [])]
    assert answer(own, log_of("input_size").replace("'forward'", "'score'")) == [("other_build", [])]


def test_bare_pt2_has_no_numbers_so_every_op_of_that_name_is_a_candidate(log_of, tmp_path):
    model, inputs, *_ = device_errors.CASES["kernel_failed"]
    torch.export.save(torch.export.export(model, inputs), tmp_path / "m.pt2")
    culprit = ON_DEVICE["kernel_failed"]
    assert answer([tmp_path / "m.pt2"], log_of("kernel_failed")) == [("kernel_failed", [culprit - 1, culprit])]
    assert "Without its .pte" in fromnode.explain(tmp_path / "m.pt2", text=log_of("kernel_failed")).findings[0].text


@pytest.mark.parametrize("kind", IN_EXPORT)
def test_traceback_of_an_export_leads_to_its_line(kind, tmp_path):
    with pytest.raises(Exception) as raised, fromnode.record() as run:
        crashes.CRASHES[kind]()
    del raised.value.__notes__
    text = "".join(traceback.format_exception(raised.value))
    assert answer([run.save(tmp_path / "failed")], text) == [(kind, [IN_EXPORT[kind]])]
    # The same graphs, as if a colleague had sent them with no word of the failure.
    bundle = run.bundle()
    for graph in bundle.graphs:
        graph.failure = None
    expected = [] if kind == "fixed_size" else [IN_EXPORT[kind]]
    assert answer([fromnode.Trace(bundle).save(tmp_path / "sent")], text) == [(kind, expected)]


def test_error_codes_are_those_of_the_runtimes_header():
    import executorch

    header = Path(executorch.__path__[0], "include/executorch/runtime/core/error.h").read_text()
    codes = {int(code, 16): name for name, code in re.findall(r"^  (\w+) = (0x\w+),", header, re.MULTILINE)}
    assert codes == ERROR_NAMES | {0: "Ok"}


def test_command_route_and_trace(server, log_of, tmp_path):
    recording, log = shipped("kernel_failed").with_suffix(".fromnode"), log_of("kernel_failed")
    printed = command("explain", recording, "--json", input=log.encode("utf-16"), text=False)
    served = server.http.post(
        f"/api/models/{server.upload(recording.read_bytes())}/explain", files={"file": log.encode()}
    )
    assert (printed.returncode, json.loads(printed.stdout)) == (0, served.json())
    assert served.json()["findings"][0]["lines"][0]["line"] == ON_DEVICE["kernel_failed"]
    for file in (recording, recording.with_suffix(".etrecord")):
        assert "return words + self.places(y)" in command("trace", file, "0:1").stdout
    unknown = command("explain", recording, input="All is well.")
    assert (unknown.returncode, "no error that fromnode knows" in unknown.stdout) == (1, True)
    (tmp_path / "device.txt").write_text(log)
    assert (
        json.loads(command("explain", tmp_path / "device.txt", recording, "--json", input="").stdout) == served.json()
    )
    coloured = command("explain", recording, input=log.replace("50 >=", "\x1b[2J"))
    assert "\\x1b[2J" in coloured.stdout and "\x1b" not in coloured.stdout


def test_code_alone_is_named_and_blames_nothing(log_of):
    code = re.search(r"RuntimeError: .*?0x:?14", log_of("missing_kernel"))[0]
    (finding,) = fromnode.explain(ran("mixed").recording, text=code).findings
    assert ("OperatorMissing (0x14)" in finding.text, finding.lines) == (True, [])
