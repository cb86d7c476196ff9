"""`fromnode`"""

import contextlib
import errno
import gc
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
from fromnode.files import opened
from fromnode.settings import Settings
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


def _announce(url: str, page: str | None, browse: bool) -> None:
    if page:
        print(page, flush=True)
    if browse:
        # A text-mode browser would hold the caller until it is closed.
        threading.Thread(target=webbrowser.open, args=[page or url]).start()


@command
@click.argument("paths", nargs=-1, type=Path, metavar="[FILE]...")
@flag("--no-browser", is_flag=True, help="only print the address")
@dump_flags
@setting_flags()
def run(paths: Sequence[Path], no_browser: bool, ticks: str | None, method: str | None, **fields: Any) -> int:
    """Serve the viewer, and open the files in the browser: those of one model, or two models side by side.

    This is the default command."""
    # Reading a graph makes many objects and no cycles.
    gc.set_threshold(50_000, 20, 20)
    settings = Settings(**fields)
    with opened(paths, settings.reader_gib) if paths else contextlib.nullcontext() as given:
        # Their faults are told before anything is served.
        files = given.without_weights() if given else None
    sources, view = local_sources(paths), "#tab=profile" if files and files.dumps else ""
    listener = _listen(settings)
    if listener is None:
        url = local_url(settings.host, settings.port)
        print(f"fromnode is already running at {url}, with its own data directory.", flush=True)
        if files:
            client = Client(url, settings.token)
            model = client.upload(files, ticks=ticks, method=method)
            if model.get("access") == "open" and model.get("paths") and (sources.files or sources.changed):
                client.call(f"/api/models/{model['id']}/sources", sources.to_json())
            tell_of_other_name(files, model["name"])
        _announce(url, f"{url}/m/{model['id']}{view}" if files else None, not no_browser)
        return 0

    url = local_url(settings.host, listener.getsockname()[1])
    print(f"fromnode is running at {url}", flush=True)
    # The socket already takes connections, so the browser starts up while the server does. A pair has no id yet.
    if not (files and files.is_pair):
        _announce(url, f"{url}/m/{find_members(files.models()[0].file)[0].id}{view}" if files else None, not no_browser)

    import uvicorn

    from fromnode.app import create_app

    app = create_app(settings)
    with app.state.service as service:
        if service.token and not settings.token:
            print(f"Other machines can reach it, so it asks for this token: {service.token}", flush=True)
        if files:
            stored, _ = service.uploads.add(files, ticks, method)
            tell_of_other_name(files, stored.name)
            if not service.token:
                service.sources.lend(stored.id, sources)
            if files.is_pair:
                _announce(url, f"{url}/m/{stored.id}", not no_browser)
        del files, given
        # What start-up made stays for good, and need not be searched for garbage again.
        gc.freeze()
        stop_on_hangup()
        uvicorn.Server(
            uvicorn.Config(
                app, log_level="warning", proxy_headers=bool(service.token), ws="none", timeout_graceful_shutdown=5
            )
        ).run([listener])
    return 0
