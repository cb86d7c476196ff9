"""What apps get wrong, as the real runtime logs it where Python can make it, and logs as people paste them."""

import functools
import re
import tempfile
import textwrap
from pathlib import Path

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.runtime import Runtime
from torch import nn

import fromnode
from tests.support.trials import expressions

TOKENS, MASK = torch.arange(3), torch.ones(3, 64)
_folder = tempfile.TemporaryDirectory()


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.wide = nn.Embedding(80, 64), nn.Linear(64, 4096)

    def forward(self, tokens, mask):
        return torch.fft.irfft(torch.fft.rfft(self.wide(self.words(tokens) * mask)))[:, 0]


@functools.cache
def built(external=False):
    """The recording and the .pte."""
    stem = Path(_folder.name, str(external))
    with fromnode.record() as run:
        programs = {name: torch.export.export(Decoder(), (TOKENS, MASK)) for name in ("decode", "forward")}
        edge = to_edge_transform_and_lower(programs, partitioner=[XnnpackPartitioner()])
        stem.with_suffix(".pte").write_bytes(
            edge.to_executorch(ExecutorchBackendConfig(external_constants=external)).buffer
        )
    return run.save(stem.with_suffix(".fromnode")), stem.with_suffix(".pte")


def answers(text, external=False):
    return fromnode.explain(built(external)[0], text=text).findings


@pytest.fixture
def log_of(capfd):
    def fail(*inputs, pte=None):
        pte = pte or built()[1]
        capfd.readouterr()
        with pytest.raises((RuntimeError, ValueError)) as raised:
            Runtime.get().load_program(pte).load_method("decode").execute(inputs)
        lines = [it for it in capfd.readouterr().err.splitlines() if "cpuinfo" not in it and "program.cpp:1" not in it]
        return "\n".join([*lines, f"{raised.typename}: {raised.value}", ""])

    return fail


@pytest.mark.parametrize(
    "text",
    [
        "java.lang.Exception: Execution of method forward failed with status 0x14",
        "error code: 20",
        'Error Domain=org.pytorch.executorch.error Code=20 "Operator missing"',
        "The operation couldn't be completed. (org.pytorch.executorch.error error 20.)",
        "ExecutorchRuntimeException: [ExecuTorch Error 0x14] Operator missing: Execution failed for method: forward",
        "0x14",
        "Error::OperatorMissing",
    ],
)
def test_bare_code_names_the_lines_whose_kernels_are_not_portable(text):
    (finding,) = answers(text)
    assert "OperatorMissing (0x14)" in finding.text and "aten::_fft_c2r.out" in finding.text
    assert {it.partition("(")[0] for it in expressions(finding)} <= {"torch.fft.irfft", "torch.fft.rfft"}
    assert finding.lines and "optimized_native_cpu_ops_lib" in finding.advice


def test_other_codes_name_what_can_give_them():
    (invalid,), (not_found,), (no_memory,) = map(answers, ("ERROR CODE: 18", "error code: 32", "status 0x21"))
    assert "InvalidArgument (0x12)" in invalid.text and "tokens (int64[3]), mask (float32[3, 64])" in invalid.text
    assert "out of range in embedding" in invalid.text and "may not link XnnpackBackend" in not_found.text
    assert f"{fromnode.report(built()[1]).methods[0].arena_bytes:,} bytes" in no_memory.text


def test_inputs_are_named(log_of):
    (few,), (rank,) = answers(log_of(TOKENS)), answers(log_of(TOKENS, MASK[None]))
    assert (few.kind, few.method) == ("input_count", "decode") and "2 inputs: tokens (int64[3]), mask" in few.text
    assert (rank.kind, "No Dim can change" in rank.advice) == ("input_rank", True)
    assert (
        rank.text
        == "Input 1, mask, has to be float32[3, 64], but the app passed a tensor of 3 dimensions; its rank is 2."
    )
    for text in ("Input 1 has not been set.", "E/ExecuTorch(25390): input 1 is none"):
        assert [it.text.partition(". ")[0] for it in answers(text)] == ["Input 1, mask, was not set"]
    assert [it.kind for it in answers("Invalid number of inputs provided. Expected 1, but got 2")] == ["other_build"]


def test_ptd_that_the_app_did_not_load(log_of):
    log = log_of(TOKENS, MASK, pte=built(True)[1])
    (finding,) = answers(log, external=True)
    assert ("did not load the .ptd" in finding.text, expressions(finding)) == (True, ["self.words(tokens)"])
    assert [it.kind for it in answers(log)] == ["other_build"]


def test_file_that_is_cut_off_or_another_or_absent(capfd, tmp_path):
    whole = built()[1].read_bytes()

    def kinds_for(content):
        if content:
            (tmp_path / "m.pte").write_bytes(content)
        capfd.readouterr()
        with pytest.raises(RuntimeError) as raised:
            Runtime.get().load_program(tmp_path / "m.pte").load_method("decode")
        return answers(f"{capfd.readouterr().err}RuntimeError: {raised.value}")

    assert [it.kind for it in kinds_for(None)] == ["file_unreadable"]
    assert [it.kind for it in kinds_for(b"PK\3\4" + bytes(1000))] == ["not_a_program"]
    for found in (kinds_for(whole[:16384]), answers("offset 10496 + size 16384 > file_size_ 16384")):
        assert [it.text for it in found] == [
            f"The file on the device is cut off at 16,384 bytes; this .pte has {len(whole):,}."
        ]


def test_arena_that_does_not_fit_leads_to_its_peak():
    arena = fromnode.report(built()[1]).methods[0].arena_bytes
    (own,), (other,) = (
        answers(f"Memory allocation failed: {it}B requested (adjusted for alignment), 9B available")
        for it in (arena, 77)
    )
    assert (own.kind, other.kind, other.lines) == ("arena_too_small", "out_of_memory", [])
    assert any("rfft" in it for it in expressions(own))


def test_backend_messages_lead_to_its_calls():
    (absent,) = answers("Backend XnnpackBackend is not available.")
    assert (
        absent.kind == "backend_unavailable"
        and len(absent.nodes) == 2 * fromnode.report(built()[1]).methods[0].partitions
    )
    (qnn,) = answers("[ERROR] [Qnn ExecuTorch]:  <E> Failed to validate op aten_embedding_default with error 0xc26")
    assert (qnn.kind, expressions(qnn)) == ("op_refused", ["self.words(tokens)"])


def test_entries_of_androids_one_line_are_read_apart(log_of):
    log = log_of(TOKENS + 100, MASK)
    entries = [re.sub(r"^\[(\S+)\] ", rf"[{1200 + at} run \1] E ", it) for at, it in enumerate(log.splitlines()[:-1])]
    text = (
        f"[ExecuTorch Error 0x12] Invalid argument: Execution failed for method: decode | nativeLog={' '.join(entries)}"
    )
    assert answers(text) == answers(f"{log}Failed to execute method decode, error: 0x12")
    assert [(it.kind, it.method, "candidates" in it.text) for it in answers(text)] == [
        ("kernel_failed", "decode", False)
    ]


def cut(line, width):
    return [line[at : at + width] for at in range(0, len(line), width)]


@pytest.mark.parametrize("wrap", [cut, lambda *args: [it.rstrip() for it in cut(*args)], textwrap.wrap])
@pytest.mark.parametrize("prefix", ["", "12-25 10:00:00.123  4242  4251 E ExecuTorch: "])
def test_wrapped_log_says_the_same(log_of, wrap, prefix):
    for inputs in ((TOKENS + 100, MASK), (TOKENS, MASK[:2]), (TOKENS, MASK[None]), (TOKENS,)):
        log = log_of(*inputs)
        for width in (60, 73, 80, 100, 120, 180):
            wrapped = "\r\n".join(part for line in log.splitlines() for part in wrap(prefix + line, width))
            assert answers(wrapped) == answers(log) != [], wrapped


def test_colours_inside_a_message_change_nothing(log_of):
    log = log_of(TOKENS + 100, MASK)
    assert answers(re.sub(r"failed|\d+", "\x1b[01;31m\x1b[K\\g<0>\x1b[m\x1b[K", log)) == answers(log)


def test_newest_error_comes_first(log_of):
    older = "".join(
        f"Input {number % 2} has not been set.\nNo method named 'm{number}' in program\n" for number in range(30)
    )
    index = log_of(TOKENS + 100, MASK)
    order = re.sub(r"Check failed .*", "2 input tensors have different dim orders", index)
    assert [it.kind for it in answers(older + index + order)[:2]] == ["mixed_dim_order", "kernel_failed"]
    assert [it.kind for it in answers(index + order + older + index)[:2]] == ["kernel_failed", "missing_method"]


@pytest.mark.parametrize(
    "prefix",
    [
        "12-25 10:00:00.001   777   777 E Camera  : ",
        "E/Camera  (  777): ",
        "2026-12-25 10:00:00.001  777-777  Camera  com.a.b  E  ",
    ],
)
def test_another_apps_lines_are_ignored(log_of, prefix):
    noise = "".join(
        f"{prefix}{it}\n" for it in ("call to method 'x' failed", "Check failed (fd > 0): no", "error: 0x14")
    )
    log = log_of(TOKENS + 100, MASK)
    assert answers(noise) == [] and answers(noise + log.replace("\n", "\n" + noise)) == answers(log)
