"""Serve the viewer, and open each FILE in the browser. This is the default command."""

import argparse
import errno
import gc
import io
import socket
import threading
import webbrowser
from pathlib import Path

from fromnode.client import Client, without_weights
from fromnode.commands.options import add_settings, read_settings
from fromnode.settings import Settings
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.read.upload import find_members


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="a .pt2 to open")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    add_settings(parser)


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


def run(options: argparse.Namespace) -> int:
    # Reading a graph makes many objects and no cycles.
    gc.set_threshold(50_000, 20, 20)
    settings = read_settings(options)
    archives = [(path.name, without_weights(path)) for path in options.files]
    listener = _listen(settings)
    if listener is None:
        url = local_url(settings.host, settings.port)
        print(f"fromnode is already running at {url}, with its own data directory.", flush=True)
        pages = [f"{url}/m/{Client(url, settings.token).upload(name, archive)['id']}" for name, archive in archives]
        _announce(url, pages, not options.no_browser)
        return 0

    # The socket already takes connections, so the browser starts up while the server does.
    url = local_url(settings.host, listener.getsockname()[1])
    pages = [f"{url}/m/{find_members(io.BytesIO(archive))[0].id}" for _, archive in archives]
    print(f"fromnode is running at {url}", flush=True)
    _announce(url, pages, not options.no_browser)

    import uvicorn

    from fromnode.app import create_app

    app = create_app(settings)
    with app.state.service as service:
        if service.token and not settings.token:
            print(f"Other machines can reach it, so it asks for this token: {service.token}", flush=True)
        while archives:
            name, archive = archives.pop(0)
            service.upload(io.BytesIO(archive), name)
        # What start-up made stays for good, and need not be searched for garbage again.
        gc.freeze()
        uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=5)).run([listener])
    return 0
