"""The same files give the same documents and the same refusals as a command, in Python, over HTTP and by push."""

import json

import pytest

import fromnode
from fromnode import cli
from fromnode.page.assets import STATIC
from fromnode_graphs.errors import FromnodeError
from tests.support.archives import variant_of
from tests.support.dumps import dumped
from tests.support.records import etrecord
from tests.support.release import released
from tests.support.server import Server

LOG = "E KernelCall failed at instruction 0:1 in operator aten::embedding.out: 0x12\n"
SOUND = [
    "export.fromnode",
    "encoder.pte export.fromnode",
    "heavy.etdp heavy.fromnode",
    "device.txt encoder.pte export.fromnode",
    "heavy.etrecord heavy.etdp",
    "two_methods.etrecord",
    "scalar-a.pte",
]
NEEDS_A_WORKER = ["both.pt2", "both.pt2 again.pt2"]
WRONG = {
    "heavy.etdp": "An ETDump holds only times",
    "device.txt": "This is a log",
    "export.fromnode export.py": "'export.py': This looks like a Python script",
    "scalar-a.fromnode scalar-b.pte": "not made from this recording",
    "encoder.pte decoder.pte export.fromnode": "more than one .pte",
    "export.fromnode heavy.etdp": "of another program",
    "llama.fromnode llama.etdp": "'prefill' and 'decode' alike",
    "both.pt2 again.pt2 cond.pt2": "more than two models",
    "both.pt2 cond.pt2": "unrelated",
}


@pytest.fixture(scope="module")
def paths_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "device.txt").write_text(LOG, encoding="utf-16")
    (folder / "two_methods.etrecord").write_bytes(etrecord(decode="tied", forward="conv"))
    (folder / "again.pt2").write_bytes(variant_of((released() / "both.pt2").read_bytes(), "again"))

    def path_of(name):
        found = (it / name for it in (folder, released(), STATIC / "examples") if (it / name).exists())
        return next(found, None) or dumped(name)

    return lambda names: [*map(path_of, names.split())]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), "--workers", 1) as server:
        yield server


def command(capsys, *words):
    code = cli.main(list(map(str, words)))
    printed = capsys.readouterr()
    return printed.err.removeprefix("fromnode: ").strip() if code == cli.FAILED else json.loads(printed.out)


def called(function, *paths, **options):
    try:
        return json.loads(function(*paths, **options).to_json())
    except FromnodeError as error:
        return str(error)


def posted(server, paths):
    answer = server.http.post("/api/models", files=[("file", (it.name, it.read_bytes())) for it in paths]).json()
    return answer.get("detail", answer)


@pytest.mark.parametrize("names", [*SOUND, *NEEDS_A_WORKER])
def test_sound_files_give_the_same_documents(names, paths_of, own, capsys):
    paths = paths_of(names)
    # Only two exports have an order: the first and the second.
    model = posted(own, paths if names in NEEDS_A_WORKER else paths[::-1])
    pushed = command(capsys, "push", *paths, "--to", own.url, "--json")
    assert (pushed["id"], pushed["name"], model["siblings"]) == (model["id"], model["name"], [])
    for stage in own.get(model["id"], "/report").get("missing", ()):
        own.http.post(f"/api/models/{model['id']}/stages/{stage}")
    own.settled(model["id"])

    report = own.get(model["id"], "/report")
    assert command(capsys, "report", *paths, "--json") == report
    if names not in NEEDS_A_WORKER:
        assert called(fromnode.report, *paths) == report
        explained = own.http.post(f"/api/models/{model['id']}/explain", files={"file": LOG}).json()
        with_log = dict.fromkeys([*paths, *paths_of("device.txt")])
        assert (
            command(capsys, "explain", *with_log, "--json") == called(fromnode.explain, *paths, text=LOG) == explained
        )
    for profile in model.get("profiles", ()):
        served = own.get(model["id"], f"/profiles/{profile}")
        assert command(capsys, "profile", *paths, "--json") == called(fromnode.profile, *paths) == served
    own.http.delete(f"/api/models/{model['id']}")


def test_pt2_with_another_builds_pte_is_refused_once_it_is_lowered(paths_of, own, capsys):
    paths = paths_of("both.pt2 encoder.pte")
    pushed = command(capsys, "push", *paths, "--to", own.url)
    own.settled(model_id := posted(own, paths)["id"])
    explained = own.http.post(f"/api/models/{model_id}/explain", files={"file": LOG}).json()["detail"]
    assert pushed == explained == command(capsys, "report", *paths) and "not made from this .pt2" in pushed


def test_method_of_an_etrecord_is_not_taken_for_a_model(paths_of, capsys):
    refusal = command(capsys, "trace", *paths_of("two_methods.etrecord"), "edge:output", "--model", "decode")
    assert refusal.endswith("name a stage: edge-2.")


@pytest.mark.parametrize(("names", "words"), WRONG.items())
def test_wrong_files_get_the_same_refusal(names, words, paths_of, own, capsys):
    paths = paths_of(names)
    refusals = {
        posted(own, paths),
        command(capsys, "push", *paths, "--to", own.url),
        *(command(capsys, name, *paths) for name in ("report", "profile", "check")),
        *(called(function, *paths) for function in (fromnode.report, fromnode.profile, fromnode.explain)),
    }
    assert [words in it for it in refusals] == [True], refusals
