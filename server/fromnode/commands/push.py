"""`fromnode push`"""

import json
from pathlib import Path
from urllib.parse import urljoin

import click

from fromnode.commands.flags import command, flag, json_flag
from fromnode.commands.terminal import printable
from fromnode.storage.weightless import without_weights
from fromnode.web.client import Client
from fromnode_graphs.errors import BadInputError


@command
@click.argument("file", type=Path)
@flag("--to", metavar="URL", default="", help="the server's address")
@flag("--token", default="", help="the server's token")
@json_flag
def run(file: Path, to: str, token: str, as_json: bool) -> int:
    """Send a file's graph, without its weights, to a server, and print the link to it."""
    if not to.startswith(("http://", "https://")):
        raise BadInputError("The server's address is missing or not HTTP; pass --to https://HOST/PATH.")
    client = Client(to, token)
    model = client.upload(file.name, without_weights(file))
    link = urljoin(f"{client.url}/", client.call(f"/api/models/{model['id']}/share", b"")["url"])
    print(json.dumps({"id": model["id"], "url": link}) if as_json else printable(link))
    return 0
