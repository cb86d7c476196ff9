"""Writes what a release stores into one zip: python -m tests.samples.write_release FOLDER OUT.zip

release-1.zip is what f95590d wrote with it, from a FOLDER that stands for a user's own: /scratch/planted-user/project.
The zip holds the scripts' files, a store, and links into that store with what the page showed for each.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.browser import launch, ready, settle, what_is_shown
from tests.support.server import Server

SCRIPTS = Path(__file__).parents[1] / "scripts"
TOKEN = "for-members"
UPLOADS = {"recording": ["export.fromnode"], "pt2": ["both.pt2"], "pte": ["encoder.pte"]}
UPLOADS |= {"joined": ["export.fromnode", "encoder.pte"], "lowered": ["scalar-a.pt2", "scalar-a.pte"]}
VIEWS = {
    "recording": ["line=b.py:14", "line=a.py:14&left=exported-2&right=program-2", "tab=size"],
    "pt2": ["line=a.py:14&source=on", "line=b.py:14&source=on&tab=source"],
}
READERS_VIEWS = {"pt2": ["line=export.py:20&source=on"]}


def write_files(folder):
    shutil.copytree(SCRIPTS / "project", folder)
    shutil.copy(SCRIPTS / "twins.py", folder)
    for words in (["-m", "fromnode", "run", "--no-browser", "export.py"], ["twins.py"]):
        subprocess.run([sys.executable, "-B", *words], cwd=folder, check=True)


def links_of(page, address):
    """The link that Share gives after a click on the selected line or on a row, and what it shows."""
    page.goto("about:blank")
    page.goto(address)
    ready(page)
    if address.endswith("tab=size"):
        page.get_by_role("table", name="By source line").get_by_text("b.py:14").click()
    else:
        page.locator(".source-pane .row.picked").click(position={"x": 5, "y": 5})
    settle(page)
    page.get_by_role("banner").get_by_role("button", name="Share").click()
    link = page.get_by_label("Link to this view").input_value()
    return "/m/" + link.partition("/m/")[2], what_is_shown(page)


def write_store(folder, store):
    models, links = {}, {}
    with Server(store, token=TOKEN) as server, sync_playwright() as playwright:
        for name, files in UPLOADS.items():
            sent = [("file", (file, (folder / file).read_bytes())) for file in files]
            model_id = server.http.post("/api/models", files=sent).raise_for_status().json()["id"]
            counts = {stage: len(server.nodes(model_id, stage)) for stage in server.settled(model_id)}
            key = server.http.post(f"/api/models/{model_id}/share").json()["url"].rpartition("/")[2]
            models[name] = {"id": model_id, "key": key, "nodes": counts}
        browser, size = launch(playwright), {"width": 1440, "height": 900}
        for headers, wanted in (({"Authorization": f"Bearer {TOKEN}"}, VIEWS), ({}, READERS_VIEWS)):
            permissions = ["clipboard-read", "clipboard-write"]
            page = browser.new_context(permissions=permissions, viewport=size, extra_http_headers=headers).new_page()
            for name, views in wanted.items():
                links.update(links_of(page, f"{server.url}/m/{models[name]['key']}#{view}") for view in views)
    return {"models": models, "links": links}


if __name__ == "__main__":
    folder, output = map(Path, sys.argv[1:])
    write_files(folder)
    (folder / "expected.json").write_text(json.dumps(write_store(folder, folder / "store"), indent=1))
    for path in folder.glob("*-[ab].*"):
        if path.suffix != ".pte" and not path.name.endswith("-a.fromnode"):
            path.unlink()
    shutil.make_archive(output.with_suffix(""), "zip", folder)
