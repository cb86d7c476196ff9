"""`fromnode push`"""

import json
from pathlib import Path
from urllib.parse import urljoin

import click

from fromnode.commands.flags import command, flag, json_flag
from fromnode.commands.terminal import printable, tell_of_other_name
from fromnode.storage.weightless import without_weights
from fromnode.web.client import Client
from fromnode_graphs.errors import BadInputError


@command
@click.argument("file", type=Path)
@flag("--to", metavar="URL", default="", help="the server's address")
@flag("--token", default="", help="the server's token")
@json_flag
def run(file: Path, to: str, token: str, as_json: bool) -> int:
    """Send a file's graph, without its weights, to a server, and print the link to each model in it."""
    if not to.startswith(("http://", "https://")):
        raise BadInputError("The server's address is missing or not HTTP; pass --to https://HOST/PATH.")
    client = Client(to, token)
    first = client.upload(file.name, without_weights(file))
    tell_of_other_name(file.name, first["name"])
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
