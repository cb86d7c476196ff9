"""The public routes, as docs/api.md gives them."""

import io
import re

import psutil
import pytest
import torch

from tests.support.archives import entries_of, sample, unlowerable, variant_of, zipped
from tests.support.team import Team


@pytest.fixture(scope="module", params=["embedded", "distributed"])
def server(request, server, tmp_path_factory):
    if request.param == "embedded":
        yield server
    else:
        with Team(tmp_path_factory.mktemp("team"), webs=1, workers=1) as team:
            yield team.webs[0]


@pytest.fixture(scope="module")
def conv(server):
    return server.lowered(sample("conv"))


def test_upload_is_created_once_and_named_by_its_graph(server):
    whole = variant_of(sample("conv"), "once")
    sliced = zipped({name: content for name, content in entries_of(whole).items() if "/models/" in name})
    first, second = server.post(whole, "first.pt2"), server.post(sliced, "second.pt2")
    assert (first.status_code, second.status_code) == (201, 200)
    assert (second.json()["id"], second.json()["name"]) == (first.json()["id"], "first.pt2")
    stages = first.json()["stages"]
    assert [(stage["id"], stage["title"]) for stage in stages] == [("exported", "Exported"), ("edge", "Edge")]
    assert stages[0]["status"] == "ready"


def test_node_says_what_it_is_and_where_it_came_from(server, conv):
    node = server.nodes(conv, "edge")["aten_convolution_default"]
    assert (node["op"], node["target"], node["module"]) == ("call_function", "aten.convolution.default", "0")
    assert node["inputs"][1:] == ["p_0_weight", "p_0_bias"]
    assert ["stride", "[1, 1]"] in node["args"]
    assert node["outputs"] == [{"dtype": "float32", "shape": ["2", "4", "6", "6"], "device": "cpu"}]
    root = node["from_node"][0]["from_node"][0]
    assert (root["name"], root["target"], root["action"]) == ("conv2d", "aten.conv2d.default", ["create"])
    assert (root["stage"], root["node"], root["from_node"]) == ("exported", "conv2d", [])


def test_source_line_is_the_authors_not_torchs(server):
    node = server.nodes(server.upload(sample("multi_output")), "exported")["linear"]
    assert node["source_line"]["code"] == "return self.function(self.proj(x))"
    assert node["stack_trace"][-1]["file"].endswith("torch/nn/modules/linear.py")


def test_lineage_gives_provenance_and_dataflow(server):
    model_id = server.lowered(sample("tied"))
    assert server.get(model_id, "/lineage", stage="exported", node="linear") == {
        "ancestors": [],
        "descendants": [{"stage": "edge", "node": f"aten_{op}_default"} for op in ("permute_copy", "addmm")],
        "upstream": ["p_0_bias", "p_1_weight", "input"],
        "downstream": ["linear_1", "output"],
    }
    back = server.get(model_id, "/lineage", stage="edge", node="aten_addmm_default_1")
    assert back["ancestors"] == [{"stage": "exported", "node": "linear_1"}]


def test_dataflow_runs_into_and_out_of_a_branch(server):
    found = server.get(server.upload(sample("nested_cond")), "/lineage", stage="exported", node="false_graph_0/sin")
    assert found["upstream"] == ["p_proj_weight", "p_proj_bias", "x", "linear", "false_graph_0/linear"]
    assert found["downstream"] == ["false_graph_0/output", "false_graph_0", "cond", "getitem", "output"]


@pytest.mark.parametrize(
    ("route", "status", "cause"),
    [
        ("/api/models/" + "0" * 24, 404, "no such model"),
        ("/api/models/nonsense/stages/edge", 404, "no such model"),
        ("/api/models/{}/stages/nope", 404, "no stage 'nope'"),
        ("/api/models/{}/links?from=nope&to=edge", 404, "no stage 'nope'"),
        ("/api/models/{}/lineage?stage=edge&node=nope", 404, "no node 'nope'"),
        ("/api/models/{}/lineage?stage=edge", 422, "node is missing"),
    ],
)
def test_bad_request_gets_one_sentence(server, conv, route, status, cause):
    response = server.http.get(route.format(conv))
    assert (response.status_code, list(response.json())) == (status, ["detail"])
    assert cause in response.json()["detail"]
    assert re.fullmatch(r"[^\n]+; [^\n]+\.", response.json()["detail"])


def test_checkpoint_is_refused_by_name(server):
    checkpoint = io.BytesIO()
    torch.save({"weight": torch.ones(1)}, checkpoint)
    response = server.post(checkpoint.getvalue())
    assert response.status_code == 422
    assert "torch.save checkpoint" in response.json()["detail"]


def test_failed_lowering_leaves_the_exported_stage_working(server):
    model_id = server.upload(unlowerable())
    edge = server.settled(model_id)["edge"]
    assert edge["status"] == "failed"
    assert "'conv2d'" in edge["error"] and "aten.from_file.default" in edge["error"]
    assert server.get(model_id, "/lineage", stage="exported", node="relu")["downstream"] == ["dropout", "output"]
    assert server.http.get(f"/api/models/{model_id}/stages/edge").status_code == 409


def test_metrics_keep_their_names(server):
    names = set(re.findall(r"^fromnode_(\w+)", server.http.get("/metrics").text, re.MULTILINE))
    timings = {f"request_seconds_{part}" for part in ("bucket", "count", "sum")}
    assert names >= {"requests_total", "jobs", "store_bytes", *timings}


def test_openapi_describes_the_documents(server):
    document = server.http.get("/openapi.json").json()
    assert {"Model", "Stage", "NodeSource", "Links", "Lineage"} <= document["components"]["schemas"].keys()


def test_server_listens_on_loopback_and_never_loads_torch(server, conv):
    server.links(conv)
    process = psutil.Process(server.process.pid)
    assert {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    assert not [mapping.path for mapping in process.memory_maps() if "libtorch" in mapping.path]
