import io
import json
import math
import re
import time
import zipfile

import numpy
import pytest
import safetensors.torch
import torch
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from torchao.quantization.pt2e import compare_results, extract_results_from_loggers, prepare_for_propagation_comparison
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.quantization.utils import compute_error

from fromnode_graphs.capture.accuracy.tensors import Payloads
from fromnode_graphs.errors import BadInputError
from tests.support.archives import entries_of, sample, save, zipped
from tests.support.commands import fromnode
from tests.support.files import SAMPLES
from tests.support.programs import X, then
from tests.support.quantizing import files, float_and_quantized, pair, with_damaged_scale


def measure(server, *archives, data=None, **extra):
    model_id = pair(server, *archives).json()["id"] if len(archives) == 2 else server.lowered(archives[0])
    uploads = [("files", ("model.pt2", archive)) for archive in archives] + list(extra.items())
    return server.http.post(f"/api/models/{model_id}/accuracy", files=uploads, data=data)


def rows_of(server, *archives):
    response = measure(server, *archives)
    assert response.is_success, response.text
    return {row["node"]: row for row in response.json()["numbers"]["rows"]}


def test_quantized_file_is_linked_to_its_float_file_in_either_order(server):
    model = pair(server, *files()).json()
    assert pair(server, *reversed(files())).json()["id"] == model["id"]
    links = {link["node"]: (link["origin"], link["evidence"]) for link in server.links(model["id"], to="quantized")}
    nodes = server.nodes(model["id"], "quantized")
    assert links["conv2d_1"] == ("conv2d_1", "root")
    assert links[nodes["conv2d_1"]["inputs"][1]] == ("conv2d_1", "serves")
    assert all(name in links for name, node in nodes.items() if node["op"] == "call_function")
    folded = server.get(model["id"], "/stages/quantized")["folded"]
    assert folded == {"batch_norm": "conv2d_1", "batch_norm_1": "conv2d_2"}


@pytest.mark.parametrize(
    "other", [lambda: files("transformer_block")[0], lambda: sample("conv"), lambda: sample("llama")]
)
def test_unrelated_files_are_called_unrelated(server, other):
    response = pair(server, other(), files()[1])
    assert (response.status_code, "unrelated" in response.json()["detail"]) == (422, True)


@pytest.mark.parametrize("name", ["conv_net", "transformer_block"])
def test_sqnr_equals_torchaos_debugger(server, name):
    program, converted, example, *archives = float_and_quantized(name)
    logged = [prepare_for_propagation_comparison(module) for module in (program.module(), converted)]
    for module in logged:
        module(*example)
    float_results, results = map(extract_results_from_loggers, logged)
    theirs = {
        it.ref_node_name: float(it.results[0].sqnr)
        for it in compare_results(float_results, results).values()
        if isinstance(it.results[0].ref, torch.Tensor)
    }
    names = {key: name for key, (name, _, _) in float_results.items()}
    outputs = [{names.get(key): values[0] for key, (_, _, values) in side.items()} for side in (float_results, results)]
    rows = rows_of(server, *archives)
    checked = [row for row in rows.values() if row["node"] in theirs]
    assert len(checked) >= 8
    for row in checked:
        if row["against"] == row["node"]:
            sqnr = math.inf if row["values"][1] == 0 else row["values"][0]
            assert sqnr == pytest.approx(theirs[row["node"]], abs=0.01), row
        else:
            # torchao compares a folded conv with the float conv before its batch norm.
            right = float(compute_error(outputs[1][row["node"]], outputs[0][row["against"]]))
            assert (row["against"][:10], row["values"][0]) == ("batch_norm", pytest.approx(right, abs=0.01))
            assert theirs[row["node"]] < 10 < 25 < right
    assert not any(row.get("drop") for row in rows.values())


def test_damaged_scale_is_the_first_drop(server, tmp_path):
    float_file, quantized = files()
    rows = rows_of(server, float_file, with_damaged_scale(quantized, "add", 1))
    feeder = server.nodes(server.upload(quantized), "exported")["add"]["inputs"][1]
    assert feeder.startswith("dequantize")
    assert next(name for name, row in rows.items() if row.get("drop")) == "conv2d_1"

    (tmp_path / "a.pt2").write_bytes(float_file)
    (tmp_path / "b.pt2").write_bytes(with_damaged_scale(quantized, "conv2d_2", 1))
    result = fromnode("compare", tmp_path / "a.pt2", tmp_path / "b.pt2")
    assert (result.returncode, "First large drop: conv2d_2, against batch_norm_1" in result.stdout) == (1, True), result
    assert "y = self.norm(self.conv(x))" in result.stdout
    heading = r"File: a.pt2 \(weights \w{16}\)\nFile: b.pt2 \(weights \w{16}\)\nInputs: the archive's.*\nMeasured: 20"
    assert re.match(heading, result.stdout)


@pytest.mark.parametrize(("name", "measured"), [("llama", "aten_rsqrt_default"), ("nested_cond", "submodule_")])
def test_healthy_model_shows_no_drop_between_exported_and_edge(server, name, measured):
    rows = rows_of(server, sample(name))
    assert any(node.startswith(measured) for node in rows)
    for row in rows.values():
        sqnr, error = row["values"][:2]
        # Only an exact match has no SQNR.
        assert (error == 0 if sqnr is None else sqnr > 90) and "drop" not in row, row


def test_nan_is_flagged_where_it_first_appears(server):
    rows = rows_of(server, save(then(lambda x: (-x.abs()).log().relu())))
    assert {name: row["non_finite"] for name, row in rows.items() if "non_finite" in row} == {
        "aten_log_default": "NaN in exported, NaN in edge"
    }


def test_report_says_which_inputs_it_used_and_no_weights_are_kept(server):
    npz = io.BytesIO()
    numpy.savez(npz, x=X.numpy())
    for options, note in (
        ({"inputs_file": ("mine.npz", npz.getvalue())}, "the file mine.npz"),
        ({"data": {"inputs": "random"}}, "random values with seed 0."),
    ):
        assert note in measure(server, sample("planted"), **options).json()["numbers"]["notes"][0]
    wrong = measure(server, sample("planted"), inputs_file=("x.safetensors", safetensors.torch.save({"x": X.long()})))
    assert "must be float32 of shape [2, 4]" in wrong.json()["detail"]
    stored = {
        path.name.partition(".")[2]
        for path in (server.data_dir / "models" / server.upload(sample("planted"))).rglob("*.*")
    }
    assert stored == {"json", "json.gz"}


def test_damaged_weights_and_inputs_are_named(server):
    whole = sample("planted")
    cut = {name: content[:-1] for name, content in entries_of(whole).items() if "/weights/weight_" in name}
    assert "are damaged; download" in measure(server, zipped(entries_of(whole) | cut)).json()["detail"]
    npz = io.BytesIO()
    numpy.savez(npz, x=X.numpy())
    flipped = npz.getvalue().replace(X.numpy().tobytes(), (-X).numpy().tobytes())
    assert "inputs cannot be read" in measure(server, whole, inputs_file=("x.npz", flipped)).json()["detail"]


def test_weight_that_claims_to_be_larger_than_its_file_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.pt2", "w") as archive:
        for name, content in entries_of(sample("planted")).items():
            archive.writestr(name, content)
        next(it for it in archive.infolist() if "/weight_" in it.filename).compress_size = 2**30
    with pytest.raises(BadInputError, match="damaged"):
        Payloads(tmp_path / "m.pt2", "archive/models/model.json")


def test_compare_says_which_file_is_cut_off(tmp_path):
    (tmp_path / "a.pt2").write_bytes(sample("planted"))
    (tmp_path / "b.pt2").write_bytes(sample("planted")[:-100])
    assert "'b.pt2': This is a cut-off" in fromnode("compare", tmp_path / "a.pt2", tmp_path / "b.pt2").stderr


def test_report_names_its_file_and_knows_its_weights_however_they_were_saved(server, tmp_path):
    program = then(torch.tan)
    first = save(program)
    # An archive's entries are named after its file, so these bytes differ.
    torch.export.save(program, tmp_path / "again.pt2")
    again = (tmp_path / "again.pt2").read_bytes()
    program.state_dict["proj.bias"].data[0] += 1
    archives = {"first.pt2": first, "again.pt2": again, "tuned.pt2": save(program)}
    (model_id,) = {server.lowered(archive) for archive in archives.values()}
    began, route = time.time(), f"/api/models/{model_id}/accuracy"
    reports = [server.http.post(route, files={"files": it}).json()["numbers"] for it in archives.items()]
    assert first != again and [report["files"][0]["name"] for report in reports] == list(archives)
    prints = [report["files"][0]["fingerprint"] for report in reports]
    assert prints[0] == prints[1] != prints[2]
    assert began < reports[0]["measured"] < reports[2]["measured"] < time.time()
    random = server.http.post(route, files={"files": first}, data={"inputs": "random"}).json()["numbers"]["inputs"]
    assert reports[0]["inputs"] == reports[2]["inputs"] and reports[0]["inputs"]["fingerprint"] != random["fingerprint"]


def test_recording_is_refused_with_the_reason(server):
    model_id = server.upload((SAMPLES / "recording-1.fromnode").read_bytes())
    assert "recording cannot be measured" in server.measure(model_id, sample("conv")).json()["detail"]


def test_no_number_comes_from_stand_ins(server):
    sliced = zipped({name: text for name, text in entries_of(sample("conv")).items() if "/models/" in name})
    for archive, cause in (
        (sliced, "weights are missing"),
        (sample("meta"), "no values for the weight"),
        (sample("custom_op"), "custom op"),
    ):
        assert cause in json.dumps(measure(server, archive).json())


def test_output_that_slides_below_20_db_with_no_large_drop_is_a_finding_and_fails_compare(server, tmp_path):
    torch.manual_seed(0)
    layers, x = [torch.nn.Linear(16, 16, bias=False) for _ in range(40)], torch.randn(64, 16)
    for layer in layers:
        torch.nn.init.orthogonal_(layer.weight)
    model = torch.nn.Sequential(*layers).eval()
    program = torch.export.export(model, (x,))
    coarse = get_symmetric_quantization_config(weight_qmin=-31, weight_qmax=31)
    observed = prepare_pt2e(program.module(), XNNPACKQuantizer().set_global(coarse))
    observed(x)
    archives = save(program), save(torch.export.export(converted := convert_pt2e(observed), (x,)))
    expected = float(compute_error(converted(x), model(x)))
    for name, archive in zip("ab", archives, strict=True):
        (tmp_path / f"{name}.pt2").write_bytes(archive)
    result = fromnode("compare", tmp_path / "a.pt2", tmp_path / "b.pt2")
    assert (result.returncode, "No large drop." in result.stdout, expected < 20) == (1, True, True)
    assert f"output 0 has an SQNR of {expected:.1f} dB" in result.stdout
    measure(server, *archives)
    findings = server.get(pair(server, *archives).json()["id"], "/report")["findings"]
    assert ["No one op makes a large drop" in it["text"] for it in findings if it["kind"] == "wrong_output"] == [True]
