"""Two web processes and two workers, on Redis and S3, behind nginx."""

import re
import signal

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from tests.support.archives import entries_of, sample, variant_of
from tests.support.browser import assert_accessible, click, marked, ready, share
from tests.support.commands import fromnode
from tests.support.files import SAMPLES
from tests.support.preloading import workers_under
from tests.support.server import Server, frozen_worker, wait_for
from tests.support.team import TOKEN, Team


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with Team(tmp_path_factory.mktemp("team")) as running:
        yield running


def test_main_job_behind_a_proxy_and_the_link_opens_on_either_server(team, new_page):
    page = new_page()
    page.goto(f"{team.url}/")
    page.get_by_label("Token").fill(TOKEN)
    assert_accessible(page)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Conv net").click()
    ready(page)
    click(page, "edge", "aten_convolution_default")
    link = share(page)
    assert re.match(rf"{team.url}/m/[0-9a-f]{{40}}#node=edge:", link)

    for root in (team.url, *(web.url for web in team.webs)):
        colleague = new_page()
        colleague.goto(link.replace(team.url, root))
        ready(colleague)
        assert marked(colleague, "exported", "counterpart") == {"conv2d"}
        expect(colleague.get_by_role("tab")).to_have_text(["Findings", "Node", "Changes", "Source"])
    page.get_by_role("button", name="Revoke").click()
    expect(page.locator(".toast")).to_contain_text("stopped working")
    colleague.reload()
    expect(colleague.get_by_role("alert")).to_contain_text("revoked")


def test_no_route_gives_or_changes_data_without_the_token_or_link(team):
    web = team.webs[0]
    model_id, other_id = web.lowered(sample("planted")), web.lowered(sample("conv"))
    numbers = web.http.post(f"/api/models/{model_id}/numbers", files={"file": b"node,ms\nerf,1"}).json()["id"]
    key, revoked = (
        web.http.post(f"/api/models/{it}/share").json()["url"].rpartition("/")[2] for it in (model_id, other_id)
    )
    web.http.delete(f"/api/models/{other_id}/share")
    before = web.http.get("/api/models").json()

    open_routes = set()
    routes = [
        (method, path) for path, methods in web.http.get("/openapi.json").json()["paths"].items() for method in methods
    ]
    assert len(routes) > 20
    with httpx.Client(base_url=web.url, params={"stage": "edge", "node": "x"}, trust_env=False) as stranger:
        for method, path in routes:

            def status(name, method=method, path=path, **headers):
                url = path.format(id=name, stage="edge", numbers=numbers, profile="none")
                return stranger.request(
                    method, url, json={"token": "wrong", "name": "x", "other": other_id}, headers=headers
                ).status_code

            if status(model_id) < 400:
                open_routes.add((method, path))
                continue
            for headers in (
                {},
                {"Authorization": "Bearer wrong"},
                {"Authorization": f"Bearer {key}"},
                {"Cookie": "fromnode=x"},
            ):
                assert status(model_id, **headers) == 401, path
            reads_a_model = method == "get" and "{id}" in path
            # This one stores nothing, and here only lacks its text.
            only_asks = path.endswith("/explain")
            # This model has no profile, and is no pair.
            found = 404 if "{profile}" in path else 422 if path.endswith("/diff") else 200
            assert status(key) == (found if reads_a_model else 422 if only_asks else 401), path
            assert status(revoked) == status("0" * 40) == (404 if reads_a_model or only_asks else 401), path
        assert stranger.get(f"/api/models/{key}/%2e%2e/{other_id}").status_code == 404
        assert model_id not in stranger.get(f"/api/models/{key}").text
    assert open_routes == {("get", "/api/health"), ("get", "/api/ready"), ("delete", "/api/session")}
    assert web.http.get("/api/models").json() == before


def lowering(team, tag):
    model_id = team.webs[0].upload(variant_of(sample("llama"), tag))
    wait_for(lambda: team.webs[1].states(model_id)["edge"].get("step") == "Running to_edge")
    return model_id


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_worker_that_ends_mid_job_leaves_it_to_another(team, how):
    model_id = lowering(team, f"worker{how}")
    busy = max(team.workers, key=lambda worker: len(workers_under(worker)))
    busy.send_signal(how)
    assert busy.wait(30) == (0 if how == signal.SIGTERM else -how)
    team.workers[team.workers.index(busy)] = team.start_worker()
    assert team.webs[1].settled(model_id)["edge"]["status"] == "ready"


def test_redis_that_restarts_empty_loses_no_upload(team):
    model_ids = [
        lowering(team, "redis"),
        *(team.webs[0].upload(variant_of(sample("conv"), f"queued{n}")) for n in range(3)),
    ]
    team.redis.kill()
    team.redis.wait()
    model_ids.append(team.webs[1].upload(variant_of(sample("conv"), "while away")))
    assert team.webs[0].http.get("/api/ready").status_code == 503
    team.start_redis()
    assert [team.webs[0].settled(model_id)["edge"]["status"] for model_id in model_ids] == ["ready"] * 5
    assert team.webs[0].http.get("/api/ready").status_code == 204


def test_measurement_is_shown_and_cancelled_by_another_server_and_no_weight_is_stored(team):
    holder, other = team.webs
    archive = variant_of(sample("conv"), "measured")
    model_id = holder.lowered(archive)
    assert holder.measure(model_id, archive, wait=False).status_code == 202
    with frozen_worker(holder.process):
        wait_for(lambda: other.get(model_id)["measurement"]["status"] == "running")
        other.http.post(f"/api/models/{model_id}/accuracy/cancel").raise_for_status()
        assert "cancelled" in holder.measured(model_id)["error"]
        wait_for(lambda: not psutil.Process(holder.process.pid).children())
    holder.measure(model_id, archive, wait=False)
    assert [other.measured(model_id)["numbers"]] == other.get(model_id)["numbers"]
    stored = team.s3.list_objects_v2(Bucket="models", Prefix=f"team/models/{model_id}/")["Contents"]
    assert {item["Key"].split("/")[3] for item in stored} == {
        *("model.json", "program.json.gz", "stages", "states", "numbers")
    }


def test_push_prints_a_link_that_needs_no_token(team, tmp_path, monkeypatch):
    (tmp_path / "m.pt2").write_bytes(sample("tied"))
    refused = fromnode("push", tmp_path / "m.pt2", "--to", team.url)
    assert (refused.returncode, "token" in refused.stderr) == (2, True)
    monkeypatch.setenv("FROMNODE_TOKEN", TOKEN)
    link = fromnode("push", tmp_path / "m.pt2", "--to", team.url).stdout.strip()
    assert httpx.get(link.replace("/m/", "/api/models/"), trust_env=False).json()["name"] == "m.pt2"
    assert 'fromnode_requests_total{route="upload"' in "".join(web.http.get("/metrics").text for web in team.webs)


def test_data_directory_of_one_machine_opens_unchanged_in_the_team_form(team, server, tmp_path):
    model_id = server.lowered_into(tmp_path / "store", sample("scan"))
    seen = server.get(model_id, "/stages/edge"), server.links(model_id)
    files = {
        str(path.relative_to(tmp_path / "store")): path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file()
    }
    for name, content in (files | entries_of((SAMPLES / "store-1.zip").read_bytes())).items():
        if not name.endswith("/"):
            team.s3.put_object(Bucket="models", Key=f"team/{name}", Body=content)
    with Team(tmp_path, webs=1, workers=0, s3=False) as on_a_directory:
        for web in (team.webs[1], on_a_directory.webs[0]):
            assert (web.get(model_id, "/stages/edge"), web.links(model_id)) == seen
    assert "cond.pt2" in team.webs[0].http.get("/api/models").text


def test_server_beyond_loopback_makes_up_a_token_and_keeps_it(tmp_path):
    tokens = []
    for _ in range(2):
        with Server(tmp_path, "--public-url", "https://tools.example/x") as server:
            tokens.append(server.process.stdout.readline().split()[-1])
            assert server.http.get("/api/models").status_code == 401
            assert server.http.get("/x/api/models", headers={"Authorization": f"Bearer {tokens[0]}"}).status_code == 200


def test_quota_refuses_new_models_and_only_expiry_drops_old_ones(tmp_path):
    with Server(tmp_path, env={"FROMNODE_QUOTA_GIB": "0.000001"}) as server:
        model_id = server.upload(sample("conv"))
        refused = server.post(sample("tied"))
        assert (refused.status_code, "quota" in refused.json()["detail"]) == (507, True)
        assert server.upload(sample("conv")) == model_id
    with Server(tmp_path, "--expire-days", 1) as server:
        # Unfinished jobs are taken up only after what is too old has been deleted.
        wait_for(lambda: server.states(model_id)["edge"]["status"] != "pending")
    with Server(tmp_path, "--expire-days", 0.000001) as server:
        wait_for(lambda: server.http.get(f"/api/models/{model_id}").status_code == 404)
