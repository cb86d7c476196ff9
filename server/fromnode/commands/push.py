"""`fromnode push`"""

import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import click

from fromnode.commands.flags import command, dump_flags, flag, json_flag
from fromnode.commands.local_sources import recorded_sources
from fromnode.commands.terminal import printable, tell_of_other_name
from fromnode.files import opened
from fromnode.settings import Settings
from fromnode.web.client import Client
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.text import whole_files_text

_PROOF_SECONDS = 300


def _await_proof(client: Client, model: dict[str, Any]) -> None:
    """Whether a .pte is a .pt2's is known only once a worker has lowered that."""
    deadline = time.monotonic() + _PROOF_SECONDS
    while stages := [it for it in model["stages"] if it["id"] in model.get("further", ()) and it["status"] != "ready"]:
        if error := stages[0].get("error"):
            raise BadInputError(error)
        if time.monotonic() > deadline:
            print("fromnode: The server has not yet checked that the .pte came from the .pt2.", file=sys.stderr)
            return
        time.sleep(0.5)
        model = client.call(f"/api/models/{model['id']}")


@command
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="FILE...")
@flag("--to", metavar="URL", default="", help="the server's address")
@flag("--token", default="", help="the server's token")
@dump_flags
@json_flag
def run(paths: Sequence[Path], to: str, token: str, as_json: bool, **reading: str | None) -> int:
    """Send files that belong together, without their weights, to a server, and print the link to each model."""
    if not to.startswith(("http://", "https://")):
        raise BadInputError("The server's address is missing or not HTTP; pass --to https://HOST/PATH.")
    client = Client(to, token)
    with opened(paths, Settings.reader_gib) as files:
        first = client.upload(files, **reading)
    _await_proof(client, first)
    tell_of_other_name(files, first["name"])
    for path in paths:
        if (sources := recorded_sources(path)) and sources.files:
            note = f"fromnode: {whole_files_text(path.name, sources.files)} The server's members can read them."
            print(printable(note), file=sys.stderr)
    models = [
        it | {"url": urljoin(f"{client.url}/", client.call(f"/api/models/{it['id']}/share", b"")["url"])}
        for it in first["siblings"] or [{"id": first["id"], "name": first["name"]}]
    ]
    if as_json:
        print(json.dumps(models[0] | {"models": models}))
    else:
        for model in models:
            print(printable(f"{model['url']}  {model['name']}" if models[1:] else model["url"]))
    return 0
