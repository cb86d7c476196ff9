"""A stage with other options, through each door."""

import json

import pytest

from tests.support.archives import sample, variant_of
from tests.support.commands import fromnode
from tests.support.server import Server, frozen_worker
from tests.support.team import Team

PER_OP = "delegated--per_op_mode-true"


def ask(server, model_id, stage, *options):
    return server.http.post(f"/api/models/{model_id}/stages/{stage}", params={"option": options})


def test_options_make_a_stage_of_its_own_and_the_recipe_stays_on_offer(server):
    model_id = server.lowered(variant_of(sample("conv"), "options"))
    assert ask(server, model_id, "delegated", "per_op_mode=true").headers["Fromnode-Stage"] == PER_OP
    state = server.settled(model_id)[PER_OP]
    assert (state["status"], state["recipe"]) == ("ready", "delegated")
    assert [it["name"] for it in state["options"] if it["value"] != it["default"]] == ["per_op_mode"]
    assert "delegated" in [offer["id"] for offer in server.get(model_id)["available"]]
    assert server.links(model_id, to=PER_OP)
    refused = ask(server, model_id, "delegated", "per_op_mode=maybe")
    assert (refused.status_code, "choose one of true, false" in refused.json()["detail"]) == (422, True)
    assert ask(server, model_id, "delegated--per_op_mode-maybe").status_code == 404


def test_job_with_options_survives_a_restart(server, tmp_path):
    model_id = server.lowered_into(tmp_path, variant_of(sample("conv"), "restart"))
    with Server(tmp_path, "--workers", 1) as own:
        with frozen_worker(own.process):
            ask(own, model_id, PER_OP).raise_for_status()
            own.stop(kill=True)
        own.start()
        assert own.settled(model_id)[PER_OP]["status"] == "ready"


@pytest.mark.large
def test_options_travel_through_redis(tmp_path):
    with Team(tmp_path, webs=1, workers=1, s3=False) as team:
        (web,) = team.webs
        model_id = web.with_stage(sample("conv"), PER_OP)
        assert web.get(model_id, f"/stages/{PER_OP}/graph")["delegation"]["partitions"] > 1


def test_command_takes_options_after_the_recipe(tmp_path):
    (tmp_path / "m.pt2").write_bytes(sample("conv"))
    result = fromnode("export", "m.pt2", "--stage", "delegated:per_op_mode", "--json", cwd=tmp_path)
    assert [it["id"] for it in json.loads(result.stdout)["stages"]] == ["exported", "edge", PER_OP]
    refused = fromnode("export", "m.pt2", "--stage", "vulkan:per_op_mode", cwd=tmp_path)
    assert (refused.returncode, "has no option 'per_op_mode'" in refused.stderr) == (2, True)
