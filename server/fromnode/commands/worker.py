"""Make stages for servers that were started with --queue. Run as many as needed, on any machine."""

import argparse

from fromnode.storage.blobs import open_blobs
from fromnode.commands.options import add_settings, read_settings
from fromnode.errors import needs_extra
from fromnode.storage.store import Store
from fromnode_graphs.errors import BadInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, ("queue", "store", "data_dir", "worker_seconds", "worker_gib"))


def run(options: argparse.Namespace) -> int:
    settings = read_settings(options)
    if not settings.queue:
        raise BadInputError("A worker needs the servers' queue; pass --queue redis://HOST:PORT.")
    with needs_extra("redis"):
        from fromnode.jobs.redis_queue import work
    work(Store(open_blobs(settings)), settings)
    return 0
