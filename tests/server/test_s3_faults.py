"""A real S3 server, behind an nginx that answers some requests as AWS does on a bad day."""

import pytest

from tests.support.archives import sample
from tests.support.server import Server, wait_for
from tests.support.team import Team, free_ports, nginx

FAULTS = """
location / {{
    proxy_pass {endpoint};
    proxy_set_header Host $http_host;
    if ($request ~ "^HEAD .*cancelled") {{ access_log {folder}/polls.log; return 403; }}
}}
location ~ /edge.json.gz$ {{
    proxy_pass {endpoint};
    proxy_set_header Host $http_host;
    if (-f {folder}/conflicting) {{
        access_log {folder}/conflicts.log;
        return 409 "<Error><Code>ConditionalRequestConflict</Code></Error>";
    }}
}}
"""


@pytest.mark.large
def test_job_outlasts_failed_polls_and_a_conflicting_write(tmp_path):
    (port,) = free_ports(1)
    (tmp_path / "conflicting").touch()
    with Team(tmp_path, webs=0, workers=0) as team:
        env = team.env | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "FROMNODE_QUEUE": ""}
        with (
            nginx(tmp_path, port, FAULTS.format(endpoint=team.env["AWS_ENDPOINT_URL"], folder=tmp_path)),
            Server(tmp_path / "unused", env=env, token="t") as server,
        ):
            model_id = server.upload(sample("conv"))
            wait_for(lambda: "PUT" in (tmp_path / "conflicts.log").read_text())
            (tmp_path / "conflicting").unlink()
            assert server.settled(model_id)["edge"].get("error") is None
    assert '" 403 ' in (tmp_path / "polls.log").read_text()
