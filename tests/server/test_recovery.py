"""A killed process, a full disk or a damaged document costs at most the one job."""

import contextlib
import os
import random
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.support.archives import sample, variant_of
from tests.support.preloading import OWN_IMPORT, workers_under
from tests.support.scripts import python
from tests.support.server import Server, wait_for


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A server that may be harmed. Each test leaves it running, and its worker warm for the next."""
    with Server(tmp_path_factory.mktemp("own"), "--workers", 1) as server:
        yield server


def workers(server):
    return workers_under(server.process)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def lowering(server, tag):
    model_id = server.upload(variant_of(sample("llama"), tag))
    wait_for(lambda: server.states(model_id)["edge"].get("step") == "Running to_edge")
    return model_id


def test_stored_stage_is_not_made_again_after_a_restart(server, tmp_path):
    model_id = server.lowered_into(tmp_path, sample("conv"))
    with Server(tmp_path) as restarted:
        assert restarted.post(sample("conv")).json()["stages"][1]["status"] == "ready"
        assert restarted.get(model_id, "/stages/edge") == server.get(model_id, "/stages/edge")


def test_write_that_was_cut_off_is_deleted_once_nobody_can_still_be_at_it(tmp_path):
    folder = tmp_path / "models" / "gone"
    folder.mkdir(parents=True)
    young, foreign, old = (folder / name for name in (f".{'a' * 32}.partial", ".mine.partial", f".{'b' * 32}.partial"))
    for path in (young, foreign, old):
        path.write_bytes(b"half")
    for path in (foreign, old):
        os.utime(path, (time.time() - 4000,) * 2)
    with Server(tmp_path):
        wait_for(lambda: not old.exists())
    assert set(folder.iterdir()) == {young, foreign}


def test_killed_server_takes_its_workers_along_and_resumes(tmp_path):
    with Server(tmp_path, "--workers", 1, env=OWN_IMPORT) as server:
        model_id = lowering(server, "resumed")
        orphans = workers(server)
        server.stop(kill=True)
    assert len(orphans) >= 2
    wait_for(lambda: all(map(is_gone, orphans)), 10)
    with Server(tmp_path) as restarted:
        assert restarted.settled(model_id)["edge"]["status"] == "ready"


def test_worker_whose_server_died_while_it_started_does_not_go_on_to_import_torch():
    orphan = python("-X", "importtime", "-m", "fromnode.jobs.warm", env=OWN_IMPORT, input="")
    imported = {line.rpartition("|")[2].strip() for line in orphan.stderr.splitlines()}
    assert imported & {"psutil", "torch"} == {"psutil"}


def test_crashed_worker_fails_one_stage_which_can_be_retried(server):
    model_id = lowering(server, "crashed")
    workers(server)[-1].send_signal(11)
    assert "crashed" in server.settled(model_id)["edge"]["error"]
    server.http.post(f"/api/models/{model_id}/stages/edge")
    assert server.settled(model_id)["edge"]["status"] == "ready"


def test_stage_is_cancelled_and_retried_from_the_page(server, page):
    waiting = [server.upload(variant_of(sample("llama"), f"ahead{n}")) for n in range(3)]
    page.goto(f"{server.url}/m/{waiting[-1]}")
    page.get_by_role("button", name="Cancel").click()
    for model_id in waiting[:-1]:
        server.http.post(f"/api/models/{model_id}/stages/edge/cancel")
    wait_for(lambda: len(workers(server)) <= 1)
    assert "cancelled" in server.states(waiting[-1])["edge"]["error"]
    page.get_by_role("button", name="Retry").click()
    assert server.settled(waiting[-1])["edge"]["status"] == "ready"


def test_two_uploads_at_once_make_one_job(tmp_path):
    archive = sample("conv")
    with Server(tmp_path, "--workers", 2) as server, ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda _: server.post(archive), range(4)))
        assert sorted(response.status_code for response in responses) == [200, 200, 200, 201]
        wait_for(lambda: server.states(responses[0].json()["id"])["edge"]["status"] == "running")
        assert "fromnode_jobs 1.0" in server.http.get("/metrics").text
        # A second job would have started the second worker.
        assert len(psutil.Process(server.process.pid).children()) == 1


def test_disk_that_refuses_writes_costs_one_upload_or_one_stage(own):
    kept = own.lowered(sample("conv"))
    doomed = lowering(own, "disk")
    process = psutil.Process(own.process.pid)
    process.rlimit(resource.RLIMIT_FSIZE, (16, resource.RLIM_INFINITY))
    refused = own.post(sample("tied"))
    assert (refused.status_code, "free some space" in refused.json()["detail"]) == (507, True)
    assert "free some space" in own.settled(doomed)["edge"]["error"]
    assert own.links(kept)
    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert own.lowered(variant_of(sample("llama"), "disk")) == doomed


@pytest.mark.parametrize("name", ["model.json", "program.json.gz", "stages/exported.json.gz", "stages/edge.json.gz"])
def test_damaged_document_is_named_and_repaired_by_an_upload(server, name):
    archive = variant_of(sample("conv"), f"damaged {name}")
    model_id = server.lowered(archive)
    path = server.data_dir / "models" / model_id / name
    path.write_bytes(path.read_bytes()[:40])
    if "program" not in name:
        response = server.http.get(f"/api/models/{model_id}/links")
        assert (response.status_code, "damaged" in response.json()["detail"]) == (409, True)
    assert server.http.get("/api/models").status_code == 200
    assert server.links(server.lowered(archive)) and path.stat().st_size > 40


def test_random_kills_lose_no_acknowledged_upload(own):
    rng = random.Random(5)
    acknowledged = []

    def upload(tag, http):
        with contextlib.suppress(httpx.TransportError):
            files = {"file": variant_of(sample("conv"), tag)}
            acknowledged.append(http.post("/api/models", files=files).raise_for_status().json()["id"])

    own.lowered(sample("conv"))
    for kill in range(int(os.environ.get("FROMNODE_KILLS", 4))):
        with ThreadPoolExecutor(1) as pool, httpx.Client(base_url=own.url, timeout=60) as http:
            for number in range(3):
                pool.submit(upload, f"{kill}.{number}", http)
            time.sleep(rng.choice((0.05, 0.5, 2)) * rng.random())
            victims = workers(own)
            if kill % 2:
                own.stop(kill=True)
                wait_for(lambda victims=victims: all(map(is_gone, victims)), 10)
                own.start()
            elif victims:
                with contextlib.suppress(psutil.NoSuchProcess):
                    rng.choice(victims).kill()
    assert acknowledged
    for model_id in acknowledged:
        edge = own.settled(model_id, 300)["edge"]
        assert edge["status"] == "ready" or "killed" in edge["error"]
        assert "conv2d" in own.nodes(model_id, "exported")
