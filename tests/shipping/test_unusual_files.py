"""A BundledProgram, scratch and GPU arenas, a clock that wraps, and files with one wrong figure."""

import copy
import dataclasses
import json
import struct

import pytest
import torch
from executorch.devtools import BundledProgram
from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
from executorch.devtools.bundled_program.serialize import serialize_from_bundled_program_to_flatbuffer
from executorch.devtools.etdump.serialize import deserialize_from_etdump_flatcc, serialize_to_etdump_flatcc
from executorch.exir import schema, to_edge
from executorch.exir._serialize._program import PTEFile, serialize_pte_binary
from executorch.exir.backend import backend_details
from executorch.exir.backend.backend_api import to_backend
from torch import nn

import fromnode
from fromnode_graphs import limits
from fromnode_graphs.errors import BadInputError, TooLargeError
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read import etdump
from fromnode_graphs.timing.profile import make_profile
from tests.support.commands import fromnode as command
from tests.support.dumps import dumped, graphs_of
from tests.support.trials import Net, lowered

ROWS = torch.rand(4, 6)


def bundled(program):
    cases = [MethodTestCase(inputs=[torch.rand(4, 6)], expected_outputs=[ROWS]) for _ in range(200)]
    return serialize_from_bundled_program_to_flatbuffer(BundledProgram(program, [MethodTestSuite("forward", cases)]))


def test_bundled_program_opens_as_its_pte(tmp_path, server, page):
    with fromnode.record() as run:
        program = lowered(nn.Linear(6, 6), ROWS, xnnpack=True)
    (pte := tmp_path / "m.pte").write_bytes(program.buffer)
    (bpte := tmp_path / "m.bpte").write_bytes(content := bundled(program))
    recording = run.save(tmp_path / "m.fromnode")
    assert fromnode.report(bpte) == fromnode.report(pte)
    assert fromnode.report(bpte, recording) == fromnode.report(pte, recording)
    page.goto(server.url)
    page.locator('input[type="file"]').set_input_files(bpte)
    page.wait_for_url(f"**/m/{server.upload(program.buffer)}*")
    bpte.write_bytes(content[:500])
    with pytest.raises(BadInputError, match="BundledProgram is cut off"):
        fromnode.report(bpte)


def rewritten(program, change, path):
    changed = copy.deepcopy(program.executorch_program)
    change(changed.execution_plan[0])
    path.write_bytes(bytes(serialize_pte_binary(PTEFile(program=changed))))
    return path


def test_gpu_arena_is_not_the_cpus(tmp_path):
    """Only a machine with CUDA lowers for it, so the arena is added with ExecuTorch's own schema and writer."""

    def add_arena(plan):
        plan.non_const_buffer_sizes.append(4096)
        plan.non_const_buffer_device = [schema.NonConstBufferDevice(2, schema.DeviceType.CUDA, 0)]

    program = lowered(nn.GELU(), ROWS)
    (method,) = fromnode.report(rewritten(program, add_arena, tmp_path / "m.pte")).methods
    own = sum(program.executorch_program.execution_plan[0].non_const_buffer_sizes)
    assert (method.arena_bytes, method.device_arena_bytes) == (own, 4096)


@pytest.mark.skipif(not hasattr(backend_details, "DelegateScratchSpec"), reason="ExecuTorch has scratch from 1.6 on.")
def test_delegates_scratch_is_a_part_of_the_peak(tmp_path):
    class Scratching(backend_details.BackendDetails):
        @staticmethod
        def preprocess(_program, _specs):
            return backend_details.PreprocessResult(b"blob", scratch_specs=[backend_details.DelegateScratchSpec(2**25)])

    inner = to_backend("Scratching", to_edge(torch.export.export(nn.GELU(), (ROWS,))).exported_program(), [])
    (pte := tmp_path / "m.pte").write_bytes(lowered(Net(lambda net, x: net.inner(x), inner=inner), ROWS).buffer)
    (peak,) = fromnode.report(pte).findings
    assert "32 MiB of them by 1 tensor" in peak.text


def test_one_flipped_bit_never_gives_an_impossible_figure(tmp_path):
    program = lowered(nn.Linear(6, 7), ROWS, xnnpack=False)
    whole = program.buffer
    arena = struct.pack("<q", program.executorch_program.execution_plan[0].non_const_buffer_sizes[1])
    places = [(whole.rindex(arena) + 5, 0x20), (whole.rindex(struct.pack("<3i", 2, 7, 6)) + 7, 0x20)]
    for at, bit in [*places, (whole.rindex(struct.pack("<3i", 2, 4, 7)) + 7, 0x20)]:
        (pte := tmp_path / "m.pte").write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
        with pytest.raises(BadInputError, match=r"damaged: it claims"):
            fromnode.report(pte)


def with_ticks(name, change):
    dump = deserialize_from_etdump_flatcc(dumped(name).read_bytes())
    for event in (it.profile_event for run in dump.run_data for it in run.events or () if it.profile_event):
        event.start_time, event.end_time = change(event.start_time), change(event.end_time)
    return serialize_to_etdump_flatcc(dump)


def profile_of(content):
    return make_profile(Stages(graphs_of("heavy.fromnode")), content, "dump", ticks="400MHz")


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
def test_clock_of_32_bits_that_wraps_gives_the_same_times(share):
    blocks = etdump.read_blocks(dumped("both.etdp").read_bytes())
    (run,) = [it for it in blocks[-1] if it.name == "Method::execute"]
    turn = run.start + int(share * (run.end - run.start))
    wrapped, plain = with_ticks("both.etdp", lambda it: (it - turn) % 2**32), dumped("both.etdp").read_bytes()
    assert profile_of(wrapped) == profile_of(plain)


def test_dump_past_the_limit_is_refused_before_any_event_is_read(monkeypatch):
    content = dumped("both.etdp").read_bytes()
    monkeypatch.setattr(limits, "DUMP_EVENTS", sum(map(len, etdump.read_blocks(content))) - 1)
    monkeypatch.delattr(etdump, "_event")
    with pytest.raises(TooLargeError):
        etdump.read_blocks(content)


def test_op_that_was_slow_in_one_run_of_two_is_no_hotspot():
    graphs = graphs_of("heavy.fromnode")
    dump = deserialize_from_etdump_flatcc(dumped("both.etdp").read_bytes())
    runs = [
        it
        for it in dump.run_data
        if any(e.profile_event and e.profile_event.name == "OPERATOR_CALL" for e in it.events or ())
    ]
    calm = dataclasses.replace(dump, run_data=[runs[0], copy.deepcopy(runs[0])])
    before = serialize_to_etdump_flatcc(calm)
    events = [it.profile_event for it in calm.run_data[1].events if it.profile_event]
    quickest = min(
        (it for it in events if it.name == "OPERATOR_CALL"), key=lambda it: it.end_time - it.start_time
    ).end_time
    for event in events:
        event.start_time, event.end_time = (it + 10**9 * (it >= quickest) for it in (event.start_time, event.end_time))

    def hotspots(content):
        findings = make_report(graphs, profiles=[profile_of(content)]).findings
        return {it.nodes[0].node for it in findings if it.kind == "slow_op"}

    assert hotspots(serialize_to_etdump_flatcc(calm)) <= hotspots(before)


def test_json_holds_no_raw_control_character(tmp_path):
    name = "a\x7f\x9b\u2028größe"
    (pte := tmp_path / "m.pte").write_bytes(
        to_edge({name: torch.export.export(nn.GELU(), (ROWS,))}).to_executorch().buffer
    )
    printed = command("report", pte, "--json").stdout
    assert all(" " <= it <= "~" for it in printed.replace("\n", ""))
    assert json.loads(printed)["methods"][0]["name"] == name
