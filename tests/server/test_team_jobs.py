"""What a team's servers say of a job while workers, Redis and other servers come and go."""

import signal

import pytest

from tests.support.archives import sample, variant_of
from tests.support.server import frozen_worker, wait_for
from tests.support.team import Team


@pytest.fixture
def team(tmp_path):
    with Team(tmp_path, webs=1, workers=0, s3=False) as running:
        yield running


def edge_becomes(web, model_id, status, waiting=""):
    def has_become():
        edge = web.states(model_id)["edge"]
        return edge["status"] == status and waiting in edge.get("waiting", "")

    wait_for(has_become, 30)
    return web.states(model_id)["edge"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGHUP], ids=["killed", "hung up"])
def test_job_of_the_only_worker_is_pending_again_once_that_is_gone(team, how):
    (web,), worker = team.webs, team.start_worker()
    with frozen_worker(worker):
        model_id = web.upload(sample("conv"))
        edge_becomes(web, model_id, "running")
        worker.send_signal(how)
        worker.wait(30)
    edge = edge_becomes(web, model_id, "pending", "No worker is running")
    assert not {"step", "started"} & edge.keys()


def test_pending_job_says_what_it_waits_for(team):
    (web,) = team.webs
    first, second, third = (web.upload(variant_of(sample("conv"), tag)) for tag in "abc")
    assert "No worker is running" in web.states(first)["edge"]["waiting"]
    with frozen_worker(team.start_worker()):
        edge_becomes(web, first, "running")
        edge_becomes(web, second, "pending", "next in the queue")
        edge_becomes(web, third, "pending", "behind 1 other job")
        team.redis.kill()
        team.redis.wait()
        assert "Redis does not answer" in web.states(second)["edge"]["waiting"]
        # The worker needs no Redis to hold what it has.
        note = team.folder / f"store/models/{first}/states/edge.json"
        before = note.read_bytes()
        wait_for(lambda: note.read_bytes() != before)
        assert web.states(first)["edge"]["status"] == "running"


def test_unexpected_exception_in_a_worker_fails_the_stage(team):
    (web,) = team.webs
    model_id = web.upload(sample("conv"))
    # A link to itself, which no code expects in a store.
    program = team.folder / f"store/models/{model_id}/program.json.gz"
    program.unlink()
    program.symlink_to(program)
    team.start_worker()
    assert "its log says why" in edge_becomes(web, model_id, "failed")["error"]


def test_worker_on_another_store_takes_no_job_and_both_sides_say_so(team):
    (web,) = team.webs
    team.start_worker("--store", team.folder / "elsewhere")
    model_id = web.upload(sample("conv"))
    edge_becomes(web, model_id, "pending", "Every worker uses another store")
    wait_for(lambda: f"not this worker's ({team.folder}/elsewhere)" in team.worker_log.read_text(), 30)
    team.start_worker()
    edge_becomes(web, model_id, "ready")
