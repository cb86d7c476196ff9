"""Only a failure that the model caused is a finding."""

import json

from tests.support import commands
from tests.support.archives import sample, unlowerable
from tests.support.browser import FROZEN_MODEL, stalled_server
from tests.support.server import Server


def refusals_and_missing(server, model_id):
    report = server.get(model_id, "/report")
    return [it["text"] for it in report["findings"] if it["kind"] == "not_lowered"], report["missing"]


def test_lowering_that_fails_is_a_finding(server):
    model_id = server.upload(unlowerable())
    error = server.settled(model_id)["edge"]["error"]
    assert refusals_and_missing(server, model_id) == ([error], ["program"])


def test_limit_of_the_server_is_no_finding(tmp_path):
    with Server(tmp_path, "--worker-seconds", 0.01) as server:
        model_id = server.upload(sample("conv"))
        assert "--worker-seconds" in server.settled(model_id)["edge"]["error"]
        assert refusals_and_missing(server, model_id) == ([], ["edge", "program"])


def test_failure_that_was_stored_with_only_its_sentence_is_told_by_that(tmp_path):
    note = tmp_path / "models" / FROZEN_MODEL / "states/program.json"
    with stalled_server(tmp_path) as server:
        for error, is_verdict in (
            ("The worker was killed, perhaps for lack of memory; retry this stage.", False),
            ("Lowering failed (KeyError: 1); ExecuTorch refuses this program.", True),
            ("This stage needed over 8 GiB; raise --worker-gib and retry.", False),
        ):
            note.write_text(json.dumps({"status": "failed", "error": error, "held_until": 0}))
            report = server.get(FROZEN_MODEL, "/report")
            assert (error in [it["text"] for it in report["findings"]], "missing" in report) == (
                is_verdict,
                not is_verdict,
            )


def test_command_that_meets_a_limit_gives_no_report(tmp_path):
    (tmp_path / "model.pt2").write_bytes(sample("conv"))
    result = commands.fromnode("report", tmp_path / "model.pt2", "--worker-seconds", "0.01")
    assert (result.returncode, result.stdout, "--worker-seconds" in result.stderr) == (2, "", True)
