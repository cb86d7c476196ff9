"""`fromnode push` says what went wrong, never prints the token, and links every model."""

import json

import httpx
import pytest

from tests.support.archives import sample
from tests.support.browser import stalled_server
from tests.support.commands import fromnode
from tests.support.files import several_models
from tests.support.team import TOKEN, free_ports, nginx


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    # A secret store hands the server its token with a line break, too.
    with stalled_server(tmp_path_factory.mktemp("data"), env={"FROMNODE_TOKEN": f"{TOKEN}\n"}) as server:
        yield server


@pytest.fixture
def file(tmp_path):
    (tmp_path / "m.pt2").write_bytes(sample("tied"))
    return tmp_path / "m.pt2"


def name_behind(link):
    return httpx.get(link.replace("/m/", "/api/models/"), trust_env=False).json()["name"]


def test_token_may_end_in_a_line_break_and_another_name_is_told(team, file):
    first = fromnode("push", file, "--to", team.url, "--token", f"{TOKEN}\r\n")
    assert (name_behind(first.stdout.strip()), first.stderr) == ("m.pt2", "")
    again = fromnode("push", file.rename(file.with_name("new.pt2")), "--to", team.url, "--token", TOKEN)
    assert (again.stdout, again.stderr) == (first.stdout, "The graph of new.pt2 was already there, as m.pt2.\n")


@pytest.mark.parametrize(
    ("token", "words"),
    [("", "pass --token"), ("secret", "not this server's token"), ("sec\nret", "line break"), ("sécret", "copy it")],
)
def test_each_fault_of_the_token_has_its_own_sentence(team, file, token, words):
    result = fromnode("push", file, "--to", team.url, "--token", token)
    assert (result.returncode, words in result.stderr, "ret" in result.stderr) == (2, True, False)


def test_redirect_is_named_and_not_followed(file, tmp_path):
    (port,) = free_ports(1)
    with nginx(tmp_path, port, "return 301 https://127.0.0.1:1$request_uri;"):
        result = fromnode("push", file, "--to", f"http://127.0.0.1:{port}/x", "--token", TOKEN)
    assert "redirects to https://127.0.0.1:1/x;" in result.stderr


def test_every_model_of_an_archive_gets_a_link(team, file):
    file.write_bytes(several_models())
    lines = fromnode("push", file, "--to", team.url, "--token", TOKEN).stdout.splitlines()
    assert [name_behind(line.split()[0]) for line in lines] == ["m.pt2: decoder", "m.pt2: encoder"]
    answer = json.loads(fromnode("push", file, "--to", team.url, "--token", TOKEN, "--json").stdout)
    assert [f"{model['url']}  {model['name']}" for model in answer["models"]] == lines
    assert answer["url"] == answer["models"][0]["url"]
