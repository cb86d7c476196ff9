"""`fromnode`"""

import errno
import gc
import io
import socket
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fromnode.commands.flags import command, dump_flags, flag
from fromnode.commands.local_sources import local_sources
from fromnode.commands.setting_flags import setting_flags
from fromnode.commands.terminal import stop_on_hangup, tell_of_other_name
from fromnode.settings import Settings
from fromnode.storage.dumps import opened, split_paths
from fromnode.storage.weightless import belong_together, joint_name, without_weights
from fromnode.web.client import Client
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.read.upload import find_members


def local_url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(settings: Settings) -> socket.socket | None:
    """The server's socket, or None if another fromnode already has the port."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and Client(local_url(settings.host, settings.port)).is_fromnode():
            return None
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise FromnodeError(
            f"Cannot listen on {settings.host}:{settings.port} ({cause}); pass another --port or --host."
        ) from None
    # asyncio sets this only on sockets that it made itself; without it small responses wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(url: str, pages: list[str], browse: bool) -> None:
    for page in pages:
        print(page, flush=True)
    if browse:
        # A text-mode browser would hold the caller until it is closed.
        threading.Thread(target=lambda: [webbrowser.open(page) for page in pages or [url]]).start()


@command
@click.argument("files", nargs=-1, type=Path, metavar="[FILE]...")
@flag("--no-browser", is_flag=True, help="only print the address")
@dump_flags
@setting_flags()
def run(files: Sequence[Path], no_browser: bool, ticks: str | None, method: str | None, **fields: Any) -> int:
    """Serve the viewer, and open each FILE in the browser, or a .pte or an ETDump together with the others.

    This is the default command."""
    # Reading a graph makes many objects and no cycles.
    gc.set_threshold(50_000, 20, 20)
    settings = Settings(**fields)
    files, dumps = split_paths(files)
    view = "#tab=profile" if dumps else ""
    sets = [files] if dumps or belong_together(files) else [[path] for path in files]
    archives = [
        (joint_name(path.name for path in paths), without_weights(*paths), local_sources(paths)) for paths in sets
    ]
    listener = _listen(settings)
    if listener is None:
        url = local_url(settings.host, settings.port)
        print(f"fromnode is already running at {url}, with its own data directory.", flush=True)
        pages = []
        client = Client(url, settings.token)
        for name, archive, sources in archives:
            model = client.upload(name, archive, dumps, ticks=ticks, method=method)
            if model.get("access") == "open" and model.get("paths") and (sources.files or sources.changed):
                client.call(f"/api/models/{model['id']}/sources", sources.to_json())
            tell_of_other_name(name, model["name"])
            pages.append(f"{url}/m/{model['id']}{view}")
        _announce(url, pages, not no_browser)
        return 0

    # The socket already takes connections, so the browser starts up while the server does.
    url = local_url(settings.host, listener.getsockname()[1])
    pages = [f"{url}/m/{find_members(io.BytesIO(archive))[0].id}{view}" for _, archive, _ in archives]
    print(f"fromnode is running at {url}", flush=True)
    _announce(url, pages, not no_browser)

    import uvicorn

    from fromnode.app import create_app

    app = create_app(settings)
    with app.state.service as service:
        if service.token and not settings.token:
            print(f"Other machines can reach it, so it asks for this token: {service.token}", flush=True)
        while archives:
            name, archive, sources = archives.pop(0)
            with opened(dumps) as named:
                stored, _ = service.uploads.together([(io.BytesIO(archive), name), *named], ticks, method)
            tell_of_other_name(name, stored.name)
            if not service.token:
                service.sources.lend(stored.id, sources)
        # What start-up made stays for good, and need not be searched for garbage again.
        gc.freeze()
        stop_on_hangup()
        uvicorn.Server(
            uvicorn.Config(
                app, log_level="warning", proxy_headers=bool(service.token), ws="none", timeout_graceful_shutdown=5
            )
        ).run([listener])
    return 0
