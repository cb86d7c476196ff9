"""What a second upload, a quota, a full queue and a rename do to the models that a server keeps."""

import json

import pytest

from fromnode.storage.blobs import DirectoryBlobs
from fromnode.storage.store import Store
from fromnode_graphs.errors import NotFoundError
from tests.support import large
from tests.support.dumps import dumped
from tests.support.server import Server, frozen_worker, wait_for


def recording(tag):
    return large.recorded(large.recording(2, 3, tag))


def listed(server):
    return [model["id"] for model in server.http.get("/api/models").json()["models"]]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    flags = ("--workers", 1, "--max-queue", 1)
    with Server(tmp_path_factory.mktemp("own"), *flags) as server, frozen_worker(server.process):
        yield server


def test_new_upload_of_an_unchanged_graph_renews_it(tmp_path):
    with Server(tmp_path, "--expire-days", 1) as server:
        renewed, forgotten = server.upload(recording("a")), server.upload(recording("b"))
        # Models are gone through newest first, so the renewed one has had its turn once the other is gone.
        for model_id, created in ((renewed, 2), (forgotten, 1)):
            folder = tmp_path / "models" / model_id
            (folder / "renewed").write_text(str(created))
            record = json.loads((folder / "model.json").read_text())
            (folder / "model.json").write_text(json.dumps(record | {"created": created}))
        assert server.post(recording("a")).status_code == 200
    with Server(tmp_path, "--expire-days", 1) as server:
        wait_for(lambda: forgotten not in listed(server), 30)
        assert listed(server) == [renewed]


def test_model_that_is_deleted_while_it_is_read_is_gone(own):
    model_id = own.upload(recording("deleted"))

    class DeletedBeforeTheListing(DirectoryBlobs):
        def keys(self, folder):
            own.http.delete(f"/api/models/{model_id}").raise_for_status()
            return super().keys(folder)

    with pytest.raises(NotFoundError):
        Store(DeletedBeforeTheListing(own.data_dir)).model(model_id)


def test_full_queue_takes_a_model_that_is_finished(own):
    archive = large.archive_of(large.chain(2))
    finished = own.upload(archive)
    stages = own.data_dir / "models" / finished / "stages"
    (stages / "edge.json.gz").write_bytes((stages / "exported.json.gz").read_bytes())
    own.upload(large.archive_of(large.chain(3)))
    assert own.post(large.archive_of(large.chain(4))).status_code == 429
    assert (own.post(archive).status_code, own.post(recording("finished")).status_code) == (200, 201)


def test_archive_is_stored_whole_or_not_at_all(tmp_path):
    with Server(tmp_path, "--quota-gib", 1e-7, "--workers", 1) as server, frozen_worker(server.process):
        assert (server.post(large.archive_of(large.chain(1), "{}")).status_code, listed(server)) == (422, [])
        crossing = server.post(large.archive_of(*map(large.chain, (1, 2, 3))))
        assert (crossing.status_code, len(listed(server))) == (201, 3)
        beyond = server.post(large.archive_of(*map(large.chain, (4, 5))))
        assert (beyond.status_code, len(listed(server))) == (507, 3)


def test_repair_keeps_the_name(own):
    model_id = own.upload(recording("repaired"), "first.zip")
    own.http.patch(f"/api/models/{model_id}", json={"name": "Release 3"}).raise_for_status()
    (own.data_dir / "models" / model_id / "stages/s1.json.gz").write_bytes(b"damaged")
    assert own.post(recording("repaired"), "second.zip").json()["name"] == "Release 3"
    assert len(own.nodes(model_id, "s1")) == 3


@pytest.mark.parametrize("name", ["", "  ", "\t\u200b"])
def test_blank_name_is_refused(own, name):
    model_id = own.upload(recording("named"), "kept.zip")
    response = own.http.patch(f"/api/models/{model_id}", json={"name": name})
    assert (response.status_code, "blank" in response.json()["detail"]) == (422, True)
    assert own.get(model_id)["name"] == "kept.zip"


def test_model_and_its_dumps_pass_the_quota_together_or_not_at_all(tmp_path):
    def post(*names):
        return server.http.post("/api/models", files=[("file", (it, dumped(it).read_bytes())) for it in names])

    with Server(tmp_path, "--quota-gib", 1e-7, "--workers", 1) as server:
        crossing = post("heavy.fromnode", "heavy.etdp", "both.etdp")
        assert (crossing.status_code, len(crossing.json()["profiles"])) == (201, 2)
        stored = sorted(tmp_path.rglob("*"))
        assert post("heavy.pte", "heavy.etdp").status_code == 507
        assert post("heavy.fromnode", "heavy.etdp").status_code == 200
        assert sorted(tmp_path.rglob("*")) == stored


def test_dump_that_is_refused_keeps_the_others_of_its_upload_out(own):
    files = [("file", (it, dumped(it).read_bytes())) for it in ("heavy.pte", "heavy.etdp", "mixed.etdp")]
    assert own.http.post("/api/models", files=files).status_code == 422
    assert "profiles" not in own.get(own.upload(dumped("heavy.pte").read_bytes()))
