"""Stages and measurements on one machine: queued, limited, cancelled and told truly."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.archives import sample, variant_of
from tests.support.files import SAMPLES
from tests.support.server import Server, frozen_worker, wait_for


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A server with one worker and room for three jobs."""
    temporary = tmp_path_factory.mktemp("temporary")
    flags = ("--workers", 1, "--max-queue", 3)
    with Server(tmp_path_factory.mktemp("data"), *flags, env={"TMPDIR": str(temporary)}) as server:
        server.kept_weights = lambda: list(temporary.rglob("*.pt2"))
        yield server


def conv(tag):
    return variant_of(sample("conv"), tag)


def running(server, tag):
    model_id = server.upload(conv(tag))
    wait_for(lambda: server.states(model_id)["edge"]["status"] == "running")
    return model_id


def stored(server):
    return {path for path in server.data_dir.rglob("*.*") if not path.name.startswith(".")}


def test_pending_stage_says_how_many_jobs_are_ahead(small):
    with frozen_worker(small.process):
        first, second, third = running(small, "a1"), small.upload(conv("a2")), small.upload(conv("a3"))
        assert "waiting" not in small.states(first)["edge"]
        assert "next in the queue" in small.states(second)["edge"]["waiting"]
        assert "behind 1 other job" in small.states(third)["edge"]["waiting"]
        assert "behind 1 other job" in small.http.get("/api/models").json()["models"][0]["stages"][1]["waiting"]
        small.http.post(f"/api/models/{second}/stages/edge/cancel")
        assert "next in the queue" in small.states(third)["edge"]["waiting"]
    assert small.settled(third)["edge"]["status"] == "ready"


def test_more_requests_are_held_than_the_server_has_threads_and_a_change_answers_them_all(small):
    with frozen_worker(small.process), ThreadPoolExecutor(60) as readers:
        first, model_id = running(small, "h1"), small.upload(conv("h2"))
        before = small.get(model_id)
        assert small.get(model_id, since=before["revision"], wait=0.05) == before
        assert small.get(model_id, since="older", wait=4) == before
        held = [readers.submit(small.get, model_id, since=before["revision"], wait=60) for _ in range(60)]
        server = psutil.Process(small.process.pid)
        wait_for(lambda: sum(it.status == psutil.CONN_ESTABLISHED for it in server.net_connections()) >= len(held))
        small.http.post(f"/api/models/{model_id}/stages/edge/cancel").raise_for_status()
        assert {it.result()["stages"][1]["status"] for it in held} == {"failed"}
    assert small.settled(first)["edge"]["status"] == "ready"


def test_cancelled_job_frees_its_place_for_the_retry(small):
    with frozen_worker(small.process):
        *_, last = running(small, "c1"), small.upload(conv("c2")), small.upload(conv("c3"))
        small.http.post(f"/api/models/{last}/stages/edge/cancel")
        assert small.http.post(f"/api/models/{last}/stages/edge").status_code == 200
    assert small.settled(last)["edge"]["status"] == "ready"


def test_full_queue_refuses_only_new_jobs_and_a_refusal_changes_nothing(small):
    ready = small.lowered(sample("conv"))
    with frozen_worker(small.process):
        busy, cancelled = running(small, "f1"), small.upload(conv("f2"))
        small.http.post(f"/api/models/{cancelled}/stages/edge/cancel")
        queued = [small.upload(conv(tag)) for tag in ("f3", "f4")]
        for model_id in (ready, busy, *queued):
            assert small.http.post(f"/api/models/{model_id}/stages/edge").status_code == 200
        assert [small.post(archive).status_code for archive in (sample("conv"), conv("f3"))] == [200, 200]
        assert small.post((SAMPLES / "recording-1.fromnode").read_bytes()).status_code == 201

        before = small.http.get("/api/models").json(), stored(small)
        refusals = [
            small.http.post(f"/api/models/{cancelled}/stages/edge"),
            small.http.post(f"/api/models/{ready}/stages/memory"),
            small.post(conv("f2")),
            small.post(conv("f5")),
            small.measure(ready, sample("conv"), wait=False),
        ]
        assert [(it.status_code, it.headers["Retry-After"]) for it in refusals] == [(429, "30")] * len(refusals)
        assert (small.http.get("/api/models").json(), stored(small), small.kept_weights()) == (*before, [])
    small.settled(queued[-1])


def test_measurement_waits_its_turn_and_leaves_only_its_report(small):
    model_id = small.lowered(conv("m1"))
    with frozen_worker(small.process):
        running(small, "m2")
        answer = small.measure(model_id, conv("m1"), wait=False)
        assert (answer.status_code, answer.json()["measurement"]["status"]) == (202, "pending")
        assert "next in the queue" in small.get(model_id)["measurement"]["waiting"]
        assert small.kept_weights()
    measurement = small.measured(model_id)
    assert measurement == {"status": "ready", "numbers": small.get(model_id)["numbers"][0]}
    assert small.get(model_id, f"/numbers/{measurement['numbers']}")["kind"] == "accuracy"
    assert small.kept_weights() == []
    small.http.delete(f"/api/models/{model_id}/numbers/{measurement['numbers']}")
    assert "measurement" not in small.get(model_id)


def test_measurement_is_cancelled_while_it_waits_and_while_it_runs(small):
    model_id = small.lowered(conv("m3"))
    with frozen_worker(small.process), ThreadPoolExecutor(1) as pool:
        waited_for = pool.submit(small.measure, model_id, conv("m3"))
        wait_for(lambda: small.get(model_id).get("measurement", {}).get("status") == "running")
        assert small.measure(model_id, conv("m3"), wait=False).json()["measurement"]["status"] == "pending"
        cancelled = small.http.post(f"/api/models/{model_id}/accuracy/cancel").json()["measurement"]
        assert (cancelled["status"], "cancelled" in cancelled["error"]) == ("failed", True)
        assert (waited_for.result().status_code, waited_for.result().json()["detail"]) == (409, cancelled["error"])
    assert (small.kept_weights(), small.get(model_id)["numbers"]) == ([], [])
    assert small.measure(model_id, conv("m3")).json()["id"] == small.get(model_id)["measurement"]["numbers"]


def test_refused_and_failed_measurements_say_why_and_keep_no_weights(small):
    model_id = small.lowered(sample("meta"))
    wrong = small.measure(model_id, sample("conv"), wait=False)
    assert (wrong.status_code, "measurement" in small.get(model_id), small.kept_weights()) == (422, False, [])
    failed = small.measure(model_id, sample("meta"))
    assert (failed.status_code, "no values for the weight" in failed.json()["detail"]) == (400, True)
    assert small.get(model_id)["measurement"] == {"status": "failed", "error": failed.json()["detail"]}
    assert small.kept_weights() == []


def test_deleted_model_takes_its_waiting_measurement_along(small):
    model_id = small.lowered(conv("d1"))
    with frozen_worker(small.process):
        running(small, "d2")
        small.measure(model_id, conv("d1"), wait=False).raise_for_status()
        small.http.delete(f"/api/models/{model_id}")
        assert (small.kept_weights(), (small.data_dir / "models" / model_id).exists()) == ([], False)


@pytest.mark.large
def test_measurement_fails_and_its_weights_go_however_the_server_ends(small):
    model_id = small.lowered(conv("k1"))
    for how in (signal.SIGHUP, signal.SIGKILL):
        with frozen_worker(small.process):
            small.measure(model_id, conv("k1"), wait=False).raise_for_status()
            small.process.send_signal(how)
            small.process.wait(60)
        assert bool(small.kept_weights()) == (how == signal.SIGKILL)
        small.stop()
        small.start()
        assert "stopped before it was done" in small.measured(model_id)["error"]
        wait_for(lambda: not small.kept_weights())
