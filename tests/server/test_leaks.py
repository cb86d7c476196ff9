"""A planted secret, comment and user name are in nothing that fromnode writes or serves by default."""

import json
import os
import shutil
import subprocess

import httpx
import pytest

from fromnode_graphs.sources.code import statements, without_comments
from fromnode_graphs.sources.outgoing import outgoing
from fromnode_graphs.sources.paths import short_names
from tests.support import commands
from tests.support.project import copy_of_project, inflated, planted_in, recorded_project
from tests.support.release import TOKEN, expected, released, released_store
from tests.support.scripts import bundle_of, python
from tests.support.server import Server

KEPT = 'rows * len("/home/kept/#1"),'


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with Server(released_store(tmp_path_factory.mktemp("team")), "--workers", 1, token=TOKEN) as server:
        yield server


def every_answer(server, model_id, client, address):
    """Of each route that reads a model, for each of its stages."""
    paths = server.http.get("/openapi.json").json()["paths"]
    routes = [path for path, methods in paths.items() if "get" in methods and "{id}" in path]
    urls = {
        (route.format(id=address, stage=stage, numbers="none", profile="none"), encoding)
        for route in routes
        for stage in server.states(model_id)
        for encoding in ("gzip", "identity")
    }
    return b"\n".join(inflated(client.get(url, headers={"Accept-Encoding": it}).content) for url, it in urls)


def what_a_reader_gets(server, model_id):
    key = server.http.post(f"/api/models/{model_id}/share").json()["url"].rpartition("/")[2]
    with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as reader:
        log = "KernelCall failed at instruction 0:0 in operator aten::embedding.out: 0x12"
        explained = reader.post(f"/api/models/{key}/explain", files={"file": log}).raise_for_status().content
        return every_answer(server, model_id, reader, key) + explained


def test_recording_holds_the_statements_that_made_ops_and_nothing_planted():
    project = recorded_project()
    assert planted_in((project / "export.fromnode").read_bytes()) == set()
    sources = bundle_of(project / "export.fromnode").sources
    assert (sources.files, sorted(sources.recorded)) == ({}, ["users/a.py", "users/b.py"])
    assert [line.strip() for line in sources.recorded["users/a.py"].lines.values()] == [
        *("rows = self.words(x)", "return self.mix(", KEPT, ").erf()")
    ]


def test_nothing_that_is_made_of_a_recording_gives_anything_away(team, tmp_path):
    project = recorded_project()
    model_id = team.upload((project / "export.fromnode").read_bytes(), "export.fromnode")
    commands.fromnode("export", "export.fromnode", "-o", tmp_path / "page.html", cwd=project, check=True)
    stored = [path.read_bytes() for path in (team.data_dir / "models" / model_id).rglob("*") if path.is_file()]
    served = [every_answer(team, model_id, team.http, model_id), what_a_reader_gets(team, model_id)]
    assert [planted_in(it) for it in (*stored, *served, (tmp_path / "page.html").read_bytes()) if planted_in(it)] == []
    assert all(b"users/a.py" in it and b"rows = self.words(x)" in it for it in served)


@pytest.mark.parametrize(
    ("name", "members_see"), [("recording", {"secret", "comment", "user"}), ("pt2", {"comment", "user"})]
)
def test_what_a_release_stored_is_kept_for_members_alone(team, name, members_see):
    model_id = expected("models")[name]["id"]
    assert planted_in(every_answer(team, model_id, team.http, model_id)) == members_see
    assert planted_in(what_a_reader_gets(team, model_id)) == set()
    assert planted_in(team.http.get(f"/api/models/{model_id}/standalone").content) == set()


def test_reader_of_a_pt2_sees_each_line_in_its_own_file(team):
    key = expected("models")["pt2"]["key"]
    frames = httpx.get(f"{team.url}/api/models/{key}/stages/exported/graph", trust_env=False).json()["frames"]
    lines = {(it["file"], it["line"]): it["code"] for it in frames}
    assert lines["users/a.py", 14] == "rows = self.words(x)" and lines["users/b.py", 14] == "rows = self.labels(x)"
    assert lines["users/a.py", 16] == KEPT and ("export.py", 20) in lines


def test_page_has_whole_files_only_when_asked_and_says_which(tmp_path):
    words = ["export", released() / "export.fromnode", "-o", tmp_path / "page.html"]
    commands.fromnode(*words, check=True)
    assert planted_in((tmp_path / "page.html").read_bytes()) == set()
    words[1] = recorded_project() / "export.fromnode"
    assert "users/a.py, users/b.py" in commands.fromnode(*words, "--whole-files", check=True).stderr
    assert planted_in((tmp_path / "page.html").read_bytes()) == {"secret", "comment"}


def test_server_reads_no_file_for_an_upload_but_gets_those_that_a_command_found(tmp_path):
    project = shutil.copytree(recorded_project(), tmp_path / "project")
    with (project / "users/b.py").open("a") as file:
        file.write("LATER = 1\n")
    with Server(tmp_path / "data", "--workers", 1) as server:
        model_id = server.upload((project / "export.fromnode").read_bytes())
        assert server.get(model_id, "/sources")["files"] == {}
        handed = commands.fromnode(project / "export.fromnode", "--port", server.port, "--no-browser", cwd="/")
        assert "users/b.py has changed since it was recorded" in handed.stderr
        sources = server.get(model_id, "/sources")
        assert (sources["files"], sources["changed"]) == (
            {"users/a.py": (project / "users/a.py").read_text()},
            ["users/b.py"],
        )
        assert planted_in(server.http.get(f"/api/models/{model_id}/standalone").content) == set()
    assert not any(planted_in(path.read_bytes()) for path in (tmp_path / "data").rglob("*") if path.is_file())
    assert "users/b.py has changed" in commands.fromnode("report", "project/export.fromnode", cwd=tmp_path).stderr


def test_server_that_others_use_takes_no_files(team):
    model_id = team.upload((recorded_project() / "export.fromnode").read_bytes())
    commands.fromnode(
        "export.fromnode", "--port", team.port, "--token", TOKEN, "--no-browser", cwd=recorded_project(), check=True
    )
    assert team.get(model_id, "/sources")["files"] == {}
    assert team.http.post(f"/api/models/{model_id}/sources", json={"files": {}}).status_code == 422


FAILS = """
import torch
from executorch.exir import to_edge

TOKEN = "planted-secret-token"

class Joins(torch.nn.Module):
    def forward(self, a, b):
        return torch.cat([a, b])  # planted-comment at the fault

try:
    to_edge(torch.export.export(Joins(), (torch.ones(2).cdouble(), torch.ones(2).int())))  # planted-comment too
except Exception as error:
    raise RuntimeError(f"See {__file__}.log") from error
"""


@pytest.mark.parametrize(
    ("flags", "planted", "has_code"),
    [([], set(), True), (["--no-source"], set(), False), (["--whole-files"], {"secret", "comment"}, True)],
    ids=["default", "no source", "whole files"],
)
def test_recording_of_a_failure_holds_as_much_code_as_was_asked_for(tmp_path, flags, planted, has_code):
    project = copy_of_project(tmp_path)
    (project / "fails.py").write_text(FAILS)
    result = python("-m", "fromnode", "run", *flags, project / "fails.py", cwd=project)
    content = inflated((project / "fails.fromnode").read_bytes())
    assert b'File \\"fails.py\\", line 9' in content and planted_in(content) == planted
    assert [code in content for code in (b"torch.cat([a, b])", b"to_edge(torch")] == [has_code] * 2
    assert ("any secrets: fails.py." in result.stderr) == bool(planted)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("/scratch/ada/net.py", "…/net.py"),
        ("at /Users/Ada Lovelace/known.py:3", "at known.py:3"),
        ("Cannot read '/Users/Ada Lovelace/in.npz'", "Cannot read '…/in.npz'"),
        ("C:\\Users\\ada\\net.py", "…/net.py"),
        ("Cannot read 'C:\\\\Users\\\\ada\\\\net.py'", "Cannot read '…/net.py'"),
        ("in\n/opt/env/site-packages/timm/net.py and /home/bob/x", "in\ntimm/net.py and …"),
        ("g++ -I/home/ada/include", "g++ -I…"),
        ("file:///home/ada/net.py", "file://…/net.py"),
        ("No such directory: '/home/ada.l'", "No such directory: '…'"),
        ("true_graph_0/home/relu", "true_graph_0/home/relu"),
        ("https://example.org/users/ada/", "https://example.org/users/ada/"),
    ],
)
def test_path_in_a_sentence_is_shortened_and_an_argument_is_left(text, hidden):
    document = {"notices": [text], "args": [["path", text]], "error": text}
    found = outgoing(json.dumps(document, separators=(",", ":")).encode(), {"/Users/Ada Lovelace/known.py": "known.py"})
    assert json.loads(found) == document | {"notices": [hidden], "error": hidden}


def test_short_names_are_distinct_and_name_no_owner():
    names = {
        "/scratch/ada/net.py": "(1)/net.py",
        "/scratch/bob/net.py": "(2)/net.py",
        "/scratch/run.py": "run.py",
        "/mnt/nfs/ada/project/export.py": "export.py",
        "/mnt/nfs/ada/project/users/net.py": "users/net.py",
        "C:\\Users\\ada\\env\\Lib\\site-packages\\timm\\net.py": "timm/net.py",
    }
    assert short_names(names) == names


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("x = f('#')  # why", "x = f('#')"),
        ('"\\"#" # it\'s', '"\\"#"'),
        (")  # end", ")"),
        ('""", x)  # end', '""", x)'),
    ],
)
def test_comment_is_cut_from_a_line_that_is_no_whole_statement(line, kept):
    assert without_comments(line) == kept


def test_statement_with_a_body_or_around_a_lambda_gives_only_its_own_part():
    text = "if (a\n    and b):\n    KEY = 1\nconfig = dict(\n    key=1,\n    act=lambda x: x.relu(),\n)\n"
    assert list(statements(text, [1, 6])) == [1, 2, 6]


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("curl"), reason="only root can act as another account")
def test_server_without_a_token_answers_no_other_account(server):
    words = ["curl", "-s", "--noproxy", "*", "-H", "X-Forwarded-For: 127.0.0.2", f"{server.url}/api/models"]
    own, other = (subprocess.run(words, user=user, capture_output=True, text=True).stdout for user in (0, "nobody"))
    assert "models" in json.loads(own) and "another account's" in json.loads(other)["detail"]
