"""No field of a file runs code, no other site uses the server, and each limit refuses clearly."""

import contextlib
import io
import json
import os
import pickle
import struct
import sys
from pathlib import Path

import pytest
import torch

from fromnode_graphs import limits
from tests.support.archives import edited, entries_of, graph_json, nodes_of, sample, variant_of, zipped
from tests.support.server import Server, frozen_worker


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def call(target, *args):
    inputs = [{"name": name, "arg": arg, "kind": 1} for name, arg in args]
    node = {"target": target, "inputs": inputs, "outputs": [{"as_none": True}], "metadata": {}}
    return lambda program: nodes_of(program).insert(0, node)


def replaced(old, new):
    def change(program):
        text = json.dumps(program)
        assert json.dumps(old) in text
        program.update(json.loads(text.replace(json.dumps(old), json.dumps(new))))

    return change


def attacks(marker):
    """Each would create the file `marker`, were it obeyed."""
    code = f"open({str(marker)!r}, 'w')"
    path = {"as_string": str(marker)}
    treespec = {"type": "collections.defaultdict", "children_spec": []}
    treespec["context"] = {"default_factory_module": "planted", "default_factory_name": "x", "dict_context": []}

    def size(text):
        return lambda p: p["graph_module"]["graph"]["tensor_values"]["x"]["sizes"][0]["as_expr"].update(expr_str=text)

    return {
        "target under torch": call("torch.os.system", ("", {"as_string": f"touch {marker}"})),
        "target that saves": call("torch.save", ("", {"as_int": 1}), ("", path)),
        "op that maps a file": call(
            "torch.ops.aten.from_file.default", ("filename", path), ("shared", {"as_bool": True})
        ),
        "TorchScript builtin": call("torch.ops.aten.save.default", ("item", {"as_int": 1}), ("filename", path)),
        "operator argument": call(
            "torch.ops.higher_order.out_dtype", ("", {"as_operator": "torch.os.mkdir"}), ("", path)
        ),
        "op with effects": call(
            "torch.ops.higher_order.with_effects",
            ("", {"as_tensor": {"name": "x"}}),
            ("", {"as_operator": "torch.ops.aten.from_file.default"}),
            ("", path),
        ),
        "hinted body": call(
            "torch.ops.higher_order.hints_wrapper", ("", {"as_operator": "torch.os.mkdir"}), ("", path)
        ),
        "target under a transform": call("torch._functorch.predispatch.torch.os.mkdir", ("", path)),
        "autograd function by name": call(
            "torch.export.custom_ops._call_custom_autograd_function_in_pre_dispatch", ("", {"as_string": "planted.x"})
        ),
        "size": size(code),
        "size in a string": size(f"Max({code!r}, 1)"),
        "symbol name": size(f"Symbol({code!r})"),
        "range name": lambda p: p["range_constraints"].update({code: {"min_val": 1, "max_val": 2}}),
        "input name": replaced("x", f"x={code}"),
        "node name": replaced("linear", f"linear = {code}; linear"),
        "keyword name": call("torch.ops.higher_order.cond", (f"a={code}, b", {"as_int": 1})),
        "parameter name": replaced("proj.weight", f'proj.w" if open("{marker}", "w") else "'),
        "argument names": lambda p: p["graph_module"]["module_call_graph"][0]["signature"].update(
            forward_arg_names=[f"x={code}"]
        ),
        "treespec": lambda p: p["graph_module"]["module_call_graph"][0]["signature"].update(
            out_spec=json.dumps([1, treespec])
        ),
        "guard": lambda p: p.update(guards_code=[code]),
        "stack trace": lambda p: nodes_of(p)[1]["metadata"].update(
            stack_trace=f'File "a", line 1, in f\n  """\n{code}\n'
        ),
    }


def test_no_field_of_a_file_runs_code(tmp_path):
    marker = tmp_path / "marker"
    (tmp_path / "planted.py").write_text(f"open({str(marker)!r}, 'w')")
    files = {name: edited(sample("dynamic"), change) for name, change in attacks(marker).items()}
    entries = entries_of(variant_of(sample("dynamic"), "pickles"))
    files["pickles"] = zipped({n: c if "/models/" in n else pickle.dumps(Touch(marker)) for n, c in entries.items()})
    outcomes = {}
    with Server(tmp_path / "data", env={"PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}) as server:
        for name, archive in files.items():
            response = server.post(archive)
            outcomes[name] = response.is_success and server.settled(response.json()["id"])["edge"]["status"]
            assert not marker.exists(), name
    # These fields are dropped or renamed, so the program lowers. The rest are refused.
    harmless = {"range name", "parameter name", "argument names", "treespec", "guard", "stack trace", "pickles"}
    assert {name for name, outcome in outcomes.items() if outcome == "ready"} == harmless


@pytest.mark.skipif(torch.__version__ >= "2.14", reason="checked against the pinned torch")
def test_the_marker_does_fire_in_torchs_own_loader(tmp_path):
    with contextlib.suppress(Exception):
        torch.export.load(io.BytesIO(edited(sample("dynamic"), attacks(tmp_path / "marker")["size"])))
    assert (tmp_path / "marker").exists()


@pytest.mark.parametrize("headers", [{"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "null"}])
def test_another_site_cannot_use_the_server(server, headers):
    assert server.http.get("/api/models", headers=headers).status_code == 403
    assert server.http.post("/api/models", files={"file": sample("conv")}, headers=headers).status_code == 403


def test_page_has_a_strict_content_policy(server):
    policy = server.http.get("/", headers={"Origin": server.url}).headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy


def claims_to_inflate():
    archive = bytearray(zipped({"models/model.json": "{}"}))
    struct.pack_into("<I", archive, archive.rindex(b"PK\1\2") + 24, limits.INFLATED_GRAPH_BYTES + 1)
    return bytes(archive)


def nested_graphs(depth):
    def nest(program):
        graph = program["graph_module"]["graph"]
        for _ in range(depth):
            inner = json.loads(json.dumps(graph))
            graph["nodes"] = []
            call("torch.ops.higher_order.cond", ("", {"as_graph": {"name": "g", "graph": inner}}))(program)

    return edited(sample("no_ops"), nest)


def many_nodes():
    node = {"target": "a.b", "inputs": [], "outputs": [], "metadata": {}}
    return edited(sample("no_ops"), lambda program: nodes_of(program).extend([node] * limits.NODES))


def nested_zips():
    archive = sample("conv")
    for _ in range(limits.ARCHIVE_NESTING + 1):
        archive = zipped({"inner.zip": archive})
    return archive


TOO_LARGE = {
    "inflate to more than": claims_to_inflate,
    "entries": lambda: zipped(dict.fromkeys(map(str, range(limits.ARCHIVE_ENTRIES + 1)), ""), 0),
    "nodes": many_nodes,
    "levels deep": lambda: nested_graphs(limits.SUBGRAPH_NESTING + 1),
    "levels deep;": lambda: nested_graphs(60),
    "deeply nested": nested_zips,
    "models": lambda: zipped({f"models/{n}.json": graph_json(sample("no_ops")) for n in range(65)}),
}


@pytest.mark.parametrize("cause", TOO_LARGE)
def test_file_past_a_limit_is_refused(server, cause):
    response = server.post(TOO_LARGE[cause]())
    assert (response.status_code, cause in response.json()["detail"]) == (413, True), response.text


def test_upload_size_queue_length_and_worker_time_are_limited(tmp_path):
    flags = ("--max-upload-gib", 0.001, "--max-queue", 1, "--worker-seconds", 1.5)
    with Server(tmp_path, *flags) as server:
        assert server.post(bytes(2**21)).status_code == 413
        head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        chunked = {
            "content": iter([head, bytes(2**21)]),
            "headers": {"Content-Type": "multipart/form-data; boundary=b"},
        }
        assert "upload is over" in server.http.post("/api/models", **chunked).json()["detail"]
    archives = sample("llama"), sample("conv")
    with Server(tmp_path, *flags) as server, frozen_worker(server.process):
        model_id, refused = server.upload(archives[0]), server.post(archives[1])
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "30")
        assert "--worker-seconds" in server.settled(model_id)["edge"]["error"]


def test_worker_memory_is_limited_for_a_stage_and_a_measurement(server, tmp_path):
    lowered = server.lowered_into(tmp_path, sample("conv"))
    with Server(tmp_path, "--worker-gib", 0.05) as tight:
        assert "--worker-gib" in tight.settled(tight.upload(sample("llama")))["edge"]["error"]
        assert "measurement needed over 0.05 GiB" in tight.measure(lowered, sample("conv")).json()["detail"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_whole_file_is_streamed_not_held(tmp_path):
    path = tmp_path / "large.pt2"
    path.write_bytes(zipped(entries_of(sample("conv")) | {"archive/data/weights/large": bytes(300 * 2**20)}, 0))
    with Server(tmp_path / "data") as server, path.open("rb") as file:
        server.upload(file)
        peak_kib = int(Path(f"/proc/{server.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0])
    assert peak_kib < 200_000


def test_only_routes_that_take_files_take_large_bodies(server):
    assert server.http.post("/api/session", files={"file": bytes(2**21)}).status_code == 413
