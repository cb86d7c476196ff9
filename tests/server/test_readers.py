"""The reader of a shared link never learns a home directory."""

import base64
import gzip
import json
import re

import httpx
import pytest
from fromnode.standalone import without_home

from tests.support.archives import edited, nodes_of, sample
from tests.support.server import Server

HOME = "/home/ada-lovelace"


def written_at_home(program):
    for node in nodes_of(program):
        node["metadata"]["stack_trace"] = f'File "{HOME}/net.py", line 7, in forward\n    x = load("{HOME}")'


def test_no_route_gives_a_reader_the_home_that_members_see(server, tmp_path):
    model_id = server.lowered_into(tmp_path, edited(sample("conv"), written_at_home))
    with Server(tmp_path, token="for-members") as server:
        server.http.patch(f"/api/models/{model_id}", json={"name": f"{HOME}/net.pt2"})
        table = f"node,ms\nconv2d,1\n{HOME}/other,2".encode()
        numbers = server.http.post(f"/api/models/{model_id}/numbers", files={"file": table}).json()["id"]
        key = server.http.post(f"/api/models/{model_id}/share").json()["url"].rpartition("/")[2]

        paths = server.http.get("/openapi.json").json()["paths"]
        routes = [path for path, methods in paths.items() if "get" in methods and "{id}" in path]
        query, seen_by_members = {"stage": "edge", "node": f"{HOME}/x"}, set()
        with httpx.Client(base_url=server.url, trust_env=False, params=query) as reader:
            for route in routes:
                for encoding in ("gzip", "identity"):
                    url = route.format(id=key, stage="edge", numbers=numbers, profile="none")
                    assert "lovelace" not in reader.get(url, headers={"Accept-Encoding": encoding}).text, route
                if HOME in server.http.get(url.replace(key, model_id), params=query).text:
                    seen_by_members.add(route.rpartition("/")[2])
            frames = reader.get(f"/api/models/{key}/stages/exported/graph").json()["frames"]
            page = reader.get(f"/api/models/{key}/standalone").text
    assert seen_by_members == {"{id}", "{stage}", "graph", "lineage", "{numbers}"}
    assert [(frame["file"], frame["code"]) for frame in frames] == [("~/net.py", 'x = load("~")')]
    saved = json.loads(re.search(r'id="saved">(.*?)</script>', page)[1])["documents"]
    assert len(saved) == 4 and not any(b"lovelace" in gzip.decompress(base64.b64decode(it)) for it in saved.values())


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("/home/ada/net.py", "~/net.py"),
        ("/Users/Ada Lovelace/net.py", "~/net.py"),
        ("/mnt/nfs/home/ada/net.py", "~/net.py"),
        ("/root/net.py", "~/net.py"),
        ("C:\\Users\\ada\\net.py", "~\\net.py"),
        ("Cannot read 'C:\\\\Users\\\\ada\\\\net.py'", "Cannot read '~\\\\net.py'"),
        ("failed in\n/home/ada/net.py and /home/bob/x", "failed in\n~/net.py and ~/x"),
        ("g++ -I/home/ada/include", "g++ -I~/include"),
        ("file:///home/ada/net.py", "file://~/net.py"),
        ("No such directory: '/home/ada'", "No such directory: '~'"),
        ("/rooted/net.py", "/rooted/net.py"),
        ("true_graph_0/home/relu", "true_graph_0/home/relu"),
        ("https://example.org/users/ada/", "https://example.org/users/ada/"),
    ],
)
def test_home_is_hidden_wherever_it_stands_in_a_text(text, hidden):
    assert json.loads(without_home(json.dumps([text, text]).encode())) == [hidden, hidden]


def test_own_home_is_hidden_whatever_it_is_called(monkeypatch):
    monkeypatch.setenv("HOME", "/srv/people/ada")
    assert without_home(b'["in /srv/people/ada/x", "/srv/people/adam"]') == b'["in ~/x", "/srv/people/adam"]'
