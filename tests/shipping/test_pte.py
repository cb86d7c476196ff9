"""A .pte opens without torch, and is linked to source only where the pairing is proved."""

import gzip
import io
import random
import struct
import subprocess
import sys

import pytest
import torch
from executorch.backends.xnnpack.serialization.xnnpack_graph_schema import XNodeUnion
from executorch.exir._serialize._program import deserialize_pte_binary

from fromnode_graphs.capture.jobs import make_stage
from fromnode_graphs.errors import BadInputError, LoweringError
from fromnode_graphs.findings.peak import alive_at_peak
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.read.pte.xnnpack import STANDS_FOR
from fromnode_graphs.read.upload import find_members
from tests.support.scripts import bundle_of, code_by_call, member_of, ran, stock

FIRST, GATE, SECOND = "hidden = self.first(rows)", "gated = hidden.sigmoid()", "return self.second(ramp)"
CALL = "higher_order.executorch_call_delegate"
MIXED = [
    ("embedding.out", {"rows = self.table(tokens)"}),
    ("FullyConnected", {FIRST}),
    ("Sigmoid", {GATE}),
    (CALL, {FIRST, GATE}),
    ("erf.out", {'bell = gated.atan() if "--other" in sys.argv else gated.erf()'}),
    ("cumsum.out", {"ramp = bell.cumsum(0)"}),
    ("FullyConnected", {SECOND}),
    (CALL, {SECOND}),
]


def linked(source, pte):
    member = member_of(pte, source)
    bundle = member.read()
    bundle.graphs += [make_stage(member.program, stage, lambda _: None) for stage in member.further]
    return bundle


@pytest.mark.parametrize("suffix", [".fromnode", ".etrecord", ".pt2"])
def test_each_call_leads_to_its_own_line_whatever_the_pte_came_with(suffix):
    pte = ran("mixed").pte
    bundle = linked(pte.with_suffix(suffix), pte)
    assert code_by_call(bundle) == MIXED
    report = make_report(bundle.graphs)
    figures = [it.model_dump(exclude_none=True, exclude={"trial", "memory_bytes"}) for it in report.methods]
    assert figures == [*stock("mixed")[1].values()]
    sizes = {row.name: row.bytes for row in report.sizes.by_weight}
    assert [sizes[name] for name in ("table.weight", "first.weight", "second.bias")] == [8 * 16 * 4, 16 * 16 * 4, 4 * 4]


@pytest.mark.parametrize("suffix", [".fromnode", ".etrecord", ".pt2"])
def test_pte_of_another_model_is_refused_at_the_instruction_where_they_part(suffix):
    with pytest.raises((BadInputError, LoweringError), match=r"instruction 2: the .pte has aten::atan.* has aten.*erf"):
        linked(ran("mixed").pte.with_suffix(suffix), ran("mixed", "--other", "--inline").pte)


def test_etrecord_alone_shows_its_partitions():
    bundle = bundle_of(ran("mixed").pte.with_suffix(".etrecord"))
    assert [lines for _, lines in code_by_call(bundle, "delegated")] == [lines for _, lines in MIXED]
    (figures,), expected = make_report(bundle.graphs).methods, stock("mixed")[1]["forward"]
    assert figures.model_dump(exclude_none=True) == {
        key: expected[key] for key in ("name", "partitions", "delegated_ops")
    }


@pytest.mark.parametrize(
    "script", [("branches",), pytest.param(("llama", "--small"), marks=pytest.mark.large)], ids=" ".join
)
def test_instructions_are_those_that_executorch_reads_back(script):
    run = ran(*script)
    plans = {plan.name: plan for plan in deserialize_pte_binary(run.pte.read_bytes()).program.execution_plan}
    kinds = {"DelegateCall": CALL, "MoveCall": "runtime.move", "JumpFalseCall": "runtime.jump_if_false"}
    for graph in bundle_of(run.pte).graphs:
        plan = plans[graph.method]
        ops = [f"{op.name}.{op.overload}".rstrip(".") for op in plan.operators]
        calls = [instruction.instr_args for instruction in plan.chains[0].instructions]
        expected = [kinds.get(type(call).__name__) or ops[call.op_index] for call in calls]
        assert [node.target for node in graph.nodes if node.instruction is not None] == expected


@pytest.mark.parametrize(
    "script",
    [("mixed",), *(pytest.param((name, "--small"), marks=pytest.mark.large) for name in ("minilm", "llama"))],
    ids=" ".join,
)
def test_tensors_of_a_bare_pte_never_overlap_and_peak_as_the_planner_has_it(script):
    run = ran(*script)
    recorded = {graph.stage: graph for graph in bundle_of(run.recording).graphs}
    (program,) = [graph for graph in bundle_of(run.pte).graphs if graph.method == recorded["final"].method]
    for at, a in enumerate(tensors := program.plan.tensors):
        for b in tensors[:at]:
            in_time = a.start <= b.end and b.start <= a.end
            assert not (
                in_time and a.arena == b.arena and a.offset < b.offset + b.size and b.offset < a.offset + a.size
            )
    ours, theirs = (sum(it.size for it in alive_at_peak(graph.plan)) for graph in (program, recorded["final"]))
    # The planner rounds each size up to 16 bytes.
    assert theirs - 16 * len(tensors) <= ours <= theirs


def test_reader_knows_every_kind_of_xnnpack_node():
    assert {f"xnnpack::{kind.__name__.removeprefix('XNN')}" for kind in XNodeUnion.__args__} <= STANDS_FOR.keys()


def test_ptd_is_checked_against_its_pte():
    run = ran("branches")
    assert "give that too" in bundle_of(run.pte).graphs[0].notices[0]
    with pytest.raises(BadInputError, match=r"together with its \.pte"):
        bundle_of(*run.data)
    other = run.pte.with_name("other.data")
    other.write_bytes(run.data[0].read_bytes().replace(b"table.weight", b"other.weight"))
    with pytest.raises(BadInputError, match=r"256 bytes under the name 'table\.weight'"):
        bundle_of(run.pte, other)


def test_no_weight_is_stored_even_from_a_pte_that_keeps_them_inline(server):
    run = ran("mixed", "--other", "--inline")
    weights = torch.export.load(run.pte.with_suffix(".pt2")).state_dict.values()
    pieces = [weight.detach().numpy().tobytes()[:16] for weight in weights]
    assert all(piece in run.pte.read_bytes() for piece in pieces)
    files = [("file", (path.name, path.read_bytes())) for path in (run.pte, run.pte.with_suffix(".pt2"))]
    model_id = server.http.post("/api/models", files=files).raise_for_status().json()["id"]
    assert [state["status"] for state in server.settled(model_id).values()] == ["ready"] * 3
    stored = b"".join(gzip.decompress(it.read_bytes()) for it in (server.data_dir / "models" / model_id).rglob("*.gz"))
    assert b"ET12" in stored and not any(piece in stored for piece in pieces)
    assert server.get(model_id, "/report")["pte_bytes"] == run.pte.stat().st_size


def refusal(content):
    with pytest.raises(BadInputError) as raised:
        find_members(io.BytesIO(content))[0].read()
    return str(raised.value)


def test_cut_off_damaged_and_newer_files_each_get_their_sentence():
    whole = ran("mixed").pte.read_bytes()
    for size in (60, len(whole) // 2, len(whole) - 1):
        assert f"cut off, at {size:,} of" in refusal(whole[:size])
    assert "upgrade fromnode" in refusal(whole.replace(b"ET12", b"ET13", 1))
    assert "damaged" in refusal(struct.pack("<I", 2**31) + whole[4:])
    assert "damaged" in refusal(whole[:64] + random.Random(0).randbytes(len(whole)))


def test_error_names_the_file_that_it_is_about(server):
    files = [("file", ("good.pte", ran("mixed").pte.read_bytes())), ("file", ("bad.bin", b"nonsense"))]
    assert server.http.post("/api/models", files=files).json()["detail"].startswith("'bad.bin': ")


def test_report_on_a_recording_and_its_pte_imports_no_torch():
    run = ran("mixed")
    code = "import fromnode, sys; print(fromnode.report(*sys.argv[1:]).pte_bytes, 'torch' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", code, run.pte, run.recording], capture_output=True, text=True)
    assert result.stdout == f"{run.pte.stat().st_size} False\n", result.stderr
