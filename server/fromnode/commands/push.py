"""Send a file's graph, without its weights, to a server, and print the link to it."""

import argparse
import json
from pathlib import Path
from urllib.parse import urljoin

from fromnode.cli import printable
from fromnode.client import Client, without_weights
from fromnode_graphs.errors import BadInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--to", metavar="URL", default="", help="the server's address")
    parser.add_argument("--token", default="", help="the server's token")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    if not options.to.startswith(("http://", "https://")):
        raise BadInputError("The server's address is missing or not HTTP; pass --to https://HOST/PATH.")
    client = Client(options.to, options.token)
    model = client.upload(options.file.name, without_weights(options.file))
    link = urljoin(f"{client.url}/", client.call(f"/api/models/{model['id']}/share", b"")["url"])
    print(json.dumps({"id": model["id"], "url": link}) if options.json else printable(link))
    return 0
