"""ETDumps on their programs. Every expected time is the Inspector's."""

import gzip
import io
import json
import os
import statistics
import subprocess
import sys
import zipfile
from collections import defaultdict

import httpx
import pytest
from executorch.devtools.etdump.serialize import deserialize_from_etdump_flatcc, serialize_to_etdump_flatcc

import fromnode
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.recording import read_bundle, write_bundle
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.stage_names import renamed
from fromnode_graphs.timing.profile import make_profile
from fromnode_graphs.timing.xnnpack import first_misfit, node_kinds, place_events
from tests.support import commands
from tests.support.dumps import dumped, graphs_of, inspected
from tests.support.scripts import SCRIPTS, bundle_of, ran
from tests.support.server import Server, wait_for

CALLS = ("OPERATOR_CALL", "DELEGATE_CALL", "JF_CALL")
HEAVY_LINE = "x = self.wide(x)"


def profile_of(source, dump, **options):
    return make_profile(Stages(graphs_of(source)), dumped(dump).read_bytes(), dump, **options)


def near(value):
    return pytest.approx(value, abs=1e-6)


def assert_equals_the_inspector(profile, blocks):
    assert len(profile.methods) == len(blocks)
    for method, events in zip(profile.methods, blocks, strict=True):
        (runs,) = (it["ms"] for it in events if it["name"] == "Method::execute")
        assert (method.runs, method.ms) == (len(runs), near(statistics.median(runs)))
        calls, inner = defaultdict(list), defaultdict(list)
        for event in events:
            if event["name"] in CALLS or event["inner"]:
                (inner if event["inner"] else calls)[event["instruction"]].append(event)
        assert [it.instruction for it in method.instructions] == sorted(calls)
        for ours in method.instructions:
            (call,) = calls[ours.instruction]
            assert [it.op for it in ours.inside] == [it["name"] for it in inner[ours.instruction]]
            for timed, event in zip([ours, *ours.inside], [call, *inner[ours.instruction]], strict=True):
                expected = statistics.median(event["ms"]), min(event["ms"]), max(event["ms"])
                assert (timed.median_ms, timed.min_ms, timed.max_ms) == near(expected)
    assert_adds_up(profile)


def assert_adds_up(profile):
    assert sum(it.ms for it in profile.lines) + profile.unplaced_ms == near(profile.total_ms)
    (between,) = (it.ms for it in profile.unplaced if it.name == "Between instructions")
    for table in (profile.modules, profile.ops, [it for method in profile.methods for it in method.instructions]):
        assert sum(it.ms for it in table) + between == near(profile.total_ms)


def placed_share(profile):
    inner = [op for method in profile.methods for call in method.instructions for op in call.inside]
    return sum(op.ms for op in inner if op.line) / sum(op.ms for op in inner)


@pytest.mark.parametrize("source", ["heavy.fromnode", "heavy.etrecord", "llama.fromnode"])
def test_times_equal_the_inspectors_and_xnnpack_is_placed_on_lines(source):
    name = source.partition(".")[0]
    profile = profile_of(source, f"{name}.etdp", method="decode" if name == "llama" else None)
    assert_equals_the_inspector(profile, inspected(dumped(f"{name}.json")))
    assert placed_share(profile) >= 0.9


@pytest.mark.parametrize("source", ["heavy.fromnode", "heavy.etrecord"])
def test_each_event_is_on_its_own_line_and_the_heavy_layer_on_top(source):
    profile = profile_of(source, "heavy.etdp")
    assert (profile.lines[0].code, profile.modules[0].name) == (HEAVY_LINE, "wide")
    # The first and the last are transposes that XNNPACK inserted.
    codes = [None, "x = self.stem(image)", HEAVY_LINE, "x = self.thin(x)", "x = x.sigmoid()", None]
    assert [op.line and op.line.code for op in profile.methods[0].instructions[0].inside] == codes


def test_methods_loops_and_loading_are_kept_apart():
    profile = profile_of("heavy.fromnode", "both.etdp")
    assert [(it.name, it.runs) for it in profile.methods] == [("forward", 2), ("loop", 2)]
    loading, _, loop = (block["events"] for block in json.loads(dumped("both.json").read_text()))
    assert profile.load_ms == near(sum(next(it["ms"] for it in loading if it["name"] == "Program::load_method")))
    # The Inspector keeps only the last turn of a loop. The timeline is of the faster of two runs.
    (last,) = (it["ms"] for it in loop if (it["name"], it["instruction"]) == ("OPERATOR_CALL", 2))
    turns = [ms for at, _, _, ms in profile.methods[1].timeline if at == 2]
    assert len(turns) == 3 and turns[-1] == near(last[loop[-1]["ms"].index(min(loop[-1]["ms"]))])
    atan = profile.methods[1].instructions[2]
    assert atan.op == "aten::atan.out" and near(sum(turns)) in (atan.min_ms, atan.max_ms)
    assert_adds_up(profile)


def test_a_pte_alone_has_instructions_and_no_lines():
    profile = profile_of("heavy.pte", "heavy.etdp")
    assert not profile.lines and profile.unplaced_ms == near(profile.total_ms)
    assert_equals_the_inspector(profile, inspected(dumped("heavy.json")))


def test_ticks_scale_every_time():
    plain, cycles = (profile_of("heavy.fromnode", "heavy.etdp", ticks=it) for it in ("ns", "250MHz"))
    assert (cycles.total_ms, cycles.lines[0].ms) == near((4 * plain.total_ms, 4 * plain.lines[0].ms))
    with pytest.raises(BadInputError, match="no unit of ticks"):
        profile_of("heavy.fromnode", "heavy.etdp", ticks="0Hz")


def test_runs_that_fit_two_methods_need_the_method():
    with pytest.raises(BadInputError, match=r"'prefill' and 'decode' alike.*--method"):
        profile_of("llama.fromnode", "llama.etdp")
    assert [it.name for it in profile_of("llama.fromnode", "llama.etdp", method="decode").methods] == ["decode"]


def test_dump_finds_its_program_among_several_and_names_each_that_it_fits():
    def as_file(name, source):
        graphs = graphs_of(source)
        ids = {graph.stage: f"{graph.stage}-{name}" for graph in graphs}
        copies = [renamed(graph, ids, graph.method).model_copy(deep=True) for graph in graphs]
        for program in filter(None, (graph.program for graph in copies)):
            program.digest = program.name = f"{name}.pte"
        return copies

    dump, graphs = (
        dumped("heavy.etdp").read_bytes(),
        as_file("text", "llama.fromnode") + as_file("image", "heavy.fromnode"),
    )
    assert [(it.program, it.name) for it in make_profile(Stages(graphs), dump, "").methods] == [
        ("image.pte", "forward")
    ]
    graphs += as_file("twin", "heavy.fromnode")
    with pytest.raises(BadInputError, match=r"'image.pte: forward' and 'twin.pte: forward' alike"):
        make_profile(Stages(graphs), dump, "")
    assert [it.program for it in make_profile(Stages(graphs), dump, "", method="twin.pte").methods] == ["twin.pte"]


def test_ticks_that_cannot_be_nanoseconds_are_asked_for(tmp_path):
    dump = deserialize_from_etdump_flatcc(dumped("both.etdp").read_bytes())
    for event in (it.profile_event for block in dump.run_data for it in block.events if it.profile_event):
        event.start_time, event.end_time = event.start_time // 1000, event.end_time // 1000
    files = dumped("heavy.fromnode"), tmp_path / "coarse.etdp"
    files[1].write_bytes(serialize_to_etdump_flatcc(dump))
    with pytest.raises(BadInputError, match=r"cannot be nanoseconds.*--ticks"):
        fromnode.profile(*files)
    fine = profile_of("heavy.fromnode", "both.etdp")
    assert fromnode.profile(*files, ticks="us").total_ms == pytest.approx(fine.total_ms, abs=0.003)


def test_ticks_of_a_microcontrollers_program_are_asked_for():
    graphs = [graph.model_copy(deep=True) for graph in graphs_of("heavy.fromnode")]
    for node in (it for graph in graphs if graph.program for it in graph.nodes if "backend" in dict(it.args)):
        node.args[-1] = "backend", "EthosUBackend"
    with pytest.raises(BadInputError, match=r"EthosUBackend.*counts cycles.*--ticks"):
        make_profile(Stages(graphs), dumped("heavy.etdp").read_bytes(), "")


def test_dump_of_over_a_mebibyte_can_be_added_to_an_open_model(server):
    model_id = server.upload(dumped("heavy.fromnode").read_bytes())
    dump = deserialize_from_etdump_flatcc(dumped("heavy.etdp").read_bytes())
    dump.run_data += dump.run_data[-1:] * 3000
    content = serialize_to_etdump_flatcc(dump)
    answer = server.http.post(f"/api/models/{model_id}/profiles", files={"file": content})
    assert (len(content) > 2**21, answer.status_code) == (True, 200)


@pytest.mark.parametrize(
    ("events", "nodes", "placed"),
    [
        ("Add,Clamp,Convolution", "Add Conv2d", {0: 0, 2: 1}),
        ("Fully Connected,Square", "Convert FullyConnected Multiply", {0: 1, 1: 2}),
        ("Transpose,Add", "StaticTranspose StaticTranspose Add", {1: 2}),
        ("Transpose,Transpose,Add", "StaticTranspose Add", {2: 1}),
        ("Transpose,Clamp,Add", "StaticTranspose Add", {0: 0, 2: 1}),
        ("Add,Multiply", "Multiply Add", {}),
        ("Multiply,Multiply", "Multiply Sigmoid Multiply", {}),
    ],
)
def test_an_event_is_placed_only_where_one_node_can_be_meant(events, nodes, placed):
    assert place_events(events.split(","), [node_kinds(f"xnnpack::{it}") for it in nodes.split()]) == placed


def test_lookup_table_is_the_unary_op_that_it_stands_for():
    ops = [node_kinds(f"xnnpack::{it}") for it in ("Conv2d", "Convert", "Sigmoid", "Convert", "Multiply")]
    assert place_events(["Convolution (NHWC, QC8) IGEMM #1", "Invalid Unary Op #1", "Multiply (ND) #1"], ops) == {
        0: 0,
        1: 2,
        2: 4,
    }


def test_a_float_run_does_not_fit_a_quantized_build_or_the_reverse():
    events = {"float32": "Fully Connected (NC, F32) GEMM #1", "qcint8": "Fully Connected (NC, QS8, QC8W) GEMM #1"}
    for built in events:
        for ran_as, event in events.items():
            assert (first_misfit([event], [node_kinds("xnnpack::FullyConnected", built)]) is None) == (built == ran_as)


def test_a_partition_whose_events_disagree_is_charged_whole():
    dump = dumped("heavy.etdp").read_bytes().replace(b"Sigmoid (NC)", b"Softmax (NC)")
    profile = make_profile(Stages(graphs_of("heavy.fromnode")), dump, "")
    assert {it.code for it in profile.lines} == {"x = x.erf()", "return self.head(x)"}
    assert (profile.unplaced[0].name, profile.unplaced[0].ms) == (
        "Charged to a partition",
        near(profile.methods[0].instructions[0].ms),
    )
    assert "charged to the partition" in profile.notes[0]


@pytest.mark.parametrize("source", ["heavy.fromnode", "heavy.etrecord"])
@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        (lambda _: dumped("mixed.etdp").read_bytes(), "another program.*'embedding.out' at instruction 0"),
        (lambda dump: dump.replace(b"call_erf", b"call_exp"), "'exp.out' at instruction 1, where 'forward' has .*erf"),
        (lambda dump: dump.replace(b"Convolution (", b"Softmax (NC) "), "instruction 0, which ends after"),
        (lambda dump: dump[: len(dump) // 2], "cut off, at"),
        (lambda dump: dump[:12] + b"\xff" * len(dump), "damaged"),
        (lambda dump: dump.replace(b"Method::execute", b"Method::step   "), "no finished run"),
    ],
)
def test_a_bad_dump_is_refused_in_one_sentence(source, change, sentence):
    with pytest.raises(BadInputError, match=sentence):
        make_profile(Stages(graphs_of(source)), change(dumped("heavy.etdp").read_bytes()), "")


def test_command_route_and_function_give_one_document(server, tmp_path):
    dump, recording, trace = tmp_path / "heavy.bin", dumped("heavy.fromnode"), tmp_path / "trace.json"
    dump.write_bytes(dumped("heavy.etdp").read_bytes())
    printed = json.loads(commands.fromnode("profile", dump, recording, "--json", "--chrome-trace", trace).stdout)
    assert printed == json.loads(fromnode.profile(recording, dump).to_json())
    model = server.upload(recording.read_bytes())
    route = f"{server.url}/api/models/{model}/profiles"
    added = httpx.post(route, files={"file": (dump.name, dump.read_bytes())}).json()
    assert added["profile"] == printed == httpx.get(f"{route}/{added['id']}").json()
    assert httpx.get(f"{route}/{added['id']}/trace").json() == json.loads(trace.read_text())
    (events,) = inspected(dumped("heavy.json"))
    runs = events[-1]["ms"]
    median_run = [it["ms"][runs.index(statistics.median(runs))] for it in events if it["name"] in CALLS or it["inner"]]
    spans = [it["dur"] / 1000 for it in json.loads(trace.read_text())["traceEvents"] if it["ph"] == "X"]
    assert sorted(spans) == near(sorted(median_run))
    assert httpx.delete(f"{route}/{added['id']}").status_code == 204
    assert httpx.get(f"{route}/{added['id']}").status_code == 404


def test_two_dumps_are_printed_side_by_side():
    printed = commands.fromnode("profile", *map(dumped, ("heavy.etdp", "heavy.fromnode", "both.etdp"))).stdout
    (row,) = (line for line in printed.splitlines() if HEAVY_LINE in line)
    assert row.count(" ms ") == 2 and "ticks taken as ns" in printed


def test_an_etrecord_of_two_methods_gives_each_its_runs():
    found = fromnode.profile(dumped("heavy.etrecord"), dumped("both.etdp"))
    assert [(it.name, it.runs) for it in found.methods] == [("forward", 2), ("loop", 2)]


def test_a_pt2_needs_its_pte_and_a_dump_its_model(server):
    pte, dump = ran("mixed").pte, dumped("mixed.etdp")
    files = [("file", (it.name, it.read_bytes())) for it in (dump, pte, pte.with_suffix(".pt2"))]
    model = httpx.post(f"{server.url}/api/models", files=files, timeout=300).json()
    profile = httpx.get(f"{server.url}/api/models/{model['id']}/profiles/{model['profiles'][0]}").json()
    recorded = json.loads(fromnode.profile(ran("mixed").recording, dump).to_json())["lines"]
    # Only the recording saw the expressions.
    unseen = {"column", "end_line", "end_column", "indent"}
    as_unwatched = {"file": str(SCRIPTS / "mixed.py"), "or_below": True}
    assert profile["lines"] == [{key: it[key] for key in it.keys() - unseen} | as_unwatched for it in recorded] != []
    for given, sentence in (
        ([pte.with_suffix(".pt2"), dump], "add the .pte"),
        ([dump], "only times"),
        ([pte], "None of"),
    ):
        with pytest.raises(BadInputError, match=sentence):
            fromnode.profile(*given)


def test_a_slow_undelegated_op_is_a_finding():
    def slow(dump):
        return [it for it in fromnode.report(dumped(dump), dumped("heavy.fromnode")).findings if it.kind == "slow_op"]

    # There nearly all of the time is in a delegated op.
    assert not slow("heavy.etdp")
    (finding,) = (it for it in slow("both.etdp") if "cumsum" in it.text)
    assert ([it.code for it in finding.lines], finding.method) == (["return rows.cumsum(1)"], "loop")


def test_push_and_serve_take_a_dump_and_store_only_its_times(tmp_path):
    files = dumped("both.etdp"), dumped("heavy.fromnode")
    with Server(tmp_path, *files) as server:
        (model,) = wait_for(lambda: httpx.get(f"{server.url}/api/models").json()["models"])
        assert len(model["profiles"]) == 1
        commands.fromnode("push", dumped("heavy.etdp"), files[1], "--to", server.url, "--ticks", "us", check=True)
        route = f"{server.url}/api/models/{model['id']}"
        profiles = [httpx.get(f"{route}/profiles/{it}").json() for it in httpx.get(route).json()["profiles"]]
    assert {(it["title"], it["ticks"]) for it in profiles} == {("both.etdp", "ns"), ("heavy.etdp", "us")}
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"ED00" in (gzip.decompress(it) if it[:2] == b"\x1f\x8b" else it) for it in stored)


def test_a_shared_link_reads_a_profile_and_changes_none(tmp_path):
    files = [("file", (name, dumped(name).read_bytes())) for name in ("heavy.etdp", "heavy.fromnode")]
    with Server(tmp_path, token="for-members") as server:
        model = server.http.post("/api/models", files=files).json()
        key = server.http.post(f"/api/models/{model['id']}/share").json()["url"].rpartition("/")[2]
        route = f"{server.url}/api/models/{key}/profiles"
        own = f"{route}/{model['profiles'][0]}"
        answers = httpx.get(own), httpx.get(f"{own}/trace"), httpx.delete(own), httpx.post(route, files=files[:1])
    assert [it.status_code for it in answers] == [200, 200, 401, 401]


def test_a_recording_carries_a_profile_which_is_checked(tmp_path):
    bundle = find_members(io.BytesIO(dumped("heavy.fromnode").read_bytes()))[0].read()
    bundle.profiles = [profile_of("heavy.fromnode", "both.etdp", host="x86_64")]
    saved = fromnode.Trace(bundle).save(tmp_path / "measured.fromnode")
    assert fromnode.profile(saved).to_json() == bundle.profiles[0].to_json()
    assert any("on the exporting machine (x86_64)" in it.text for it in fromnode.report(saved).findings)
    bundle.profiles[0].methods[0].instructions[0].nodes = ["no such node"]
    with zipfile.ZipFile(io.BytesIO(write_bundle(bundle))) as archive, pytest.raises(BadInputError, match="a profile"):
        read_bundle(archive.read("fromnode/stages.json"))


@pytest.mark.large
@pytest.mark.parametrize(("name", "method"), [("resnet", "forward"), ("minilm", "forward"), ("llama", "decode")])
def test_full_size_models_equal_the_inspector(name, method, tmp_path):
    python = os.environ.get("TRACER_PYTHON", sys.executable)
    version = [python, "-c", "import importlib.metadata as m; print(m.version('executorch'))"]
    if tuple(map(int, subprocess.check_output(version).split(b".")[:2])) < (1, 6):
        pytest.skip("Set TRACER_PYTHON to a Python with ExecuTorch 1.6 or later, whose wheel writes dumps.")
    dump = tmp_path / "run.etdp"
    subprocess.run([python, SCRIPTS / "dump.py", ran(name).pte, dump, "5", method], check=True)
    profile = make_profile(Stages(bundle_of(ran(name).recording).graphs), dump.read_bytes(), name, method=method)
    assert_equals_the_inspector(profile, inspected(dump.with_suffix(".json")))
    assert placed_share(profile) >= 0.9
