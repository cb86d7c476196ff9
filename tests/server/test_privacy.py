"""Who can read a store on the machine, and what a cookie is worth after Sign out."""

import os
import stat
import sys
import zipfile

import httpx
import pytest

from tests.support import large
from tests.support.files import SAMPLES
from tests.support.server import Server

PUBLIC = ("--public-url", "http://127.0.0.1/fromnode")


def under_umask(mask):
    return ("sh", "-c", f'umask {mask} && exec "$@"', "sh", sys.executable, "-m", "fromnode")


def released_store(folder):
    """As the usual umask left it."""
    with zipfile.ZipFile(SAMPLES / "store-1-jobs.zip") as archive:
        archive.extractall(folder)
    (folder / "token").write_text("made-up-before")
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def upload_and_share(server, store):
    server.http.headers["Authorization"] = f"Bearer {(store / 'token').read_text()}"
    model_id = server.upload(large.recorded(large.recording(2, 3)))
    server.http.post(f"/api/models/{model_id}/share").raise_for_status()


def modes(*paths):
    return {stat.filemode(path.stat().st_mode) for path in paths if not path.name.endswith(".partial")}


@pytest.mark.parametrize("is_old", [False, True])
def test_data_directory_is_its_owners_alone(tmp_path, is_old):
    store = tmp_path / "data"
    if is_old:
        released_store(store)
    with Server(store, *PUBLIC, command=under_umask("002")) as server:
        upload_and_share(server, store)
    assert modes(store, *store.rglob("*")) == {"drwx------", "-rw-------"}


def test_other_files_beside_a_store_keep_their_modes(tmp_path):
    released_store(tmp_path)
    others = [tmp_path, tmp_path / "run.sh", tmp_path / "models/train.sh"]
    for path in others:
        path.touch()
        path.chmod(0o755)
    with Server(tmp_path, "--store", tmp_path):
        pass
    assert modes(*others) == {"drwxr-xr-x", "-rwxr-xr-x"}
    assert modes(*(tmp_path / it for it in ("token", "models", "shares"))) == {"drwx------", "-rw-------"}


def test_directory_that_a_group_may_write_is_that_groups_alone(tmp_path):
    store = tmp_path / "team"
    released_store(store)
    group = 4242 if os.getuid() == 0 else os.getgroups()[-1]
    os.chown(store, -1, group)
    store.chmod(0o775)
    with Server(tmp_path / "unused", "--store", store, *PUBLIC, command=under_umask("077")) as server:
        upload_and_share(server, store)
    assert modes(store, *store.rglob("*")) == {"drwxrws---", "-rw-rw----"}
    assert {path.stat().st_gid for path in store.rglob("*") if path.suffix != ".partial"} == {group}


def test_sign_out_ends_that_session_for_its_copies_on_every_server(tmp_path):
    def listing(server, cookie):
        return httpx.get(f"{server.url}/api/models", headers={"Cookie": f"fromnode={cookie}"}).status_code

    with Server(tmp_path, token="secret") as one, Server(tmp_path, token="secret") as two:
        mine, yours = (httpx.post(f"{one.url}/api/session", json={"token": "secret"}).cookies["fromnode"] for _ in "ab")
        assert (listing(two, mine), listing(two, f"9{mine}")) == (200, 401)
        httpx.delete(f"{one.url}/api/session", headers={"Cookie": f"fromnode={mine}"}).raise_for_status()
        assert [listing(server, it) for it in (mine, yours) for server in (one, two)] == [401, 401, 200, 200]
