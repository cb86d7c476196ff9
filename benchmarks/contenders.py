"""The viewers that are timed. Each runs on loopback, and must prove that it drew a graph."""

import base64
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
from pathlib import Path
from typing import Any

import httpx
import psutil
from playwright.sync_api import Browser, ConsoleMessage, Error, Page

from fromnode.page.assets import STATIC
from tests.support.weightless import without_weights

PEERS = Path(__file__).parent / ".peers"
PATIENCE_SECONDS = 60
_LEAST_PICTURE_GROWTH = 1.5


class NothingDrawnError(Exception):
    """The run is not timed. The message says why."""


class PeakMemory:
    """The most resident memory that any one process of a tree has held."""

    def __init__(self, pid: int) -> None:
        self.mebibytes = 0.0
        self._root = psutil.Process(pid)
        self._done = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while not self._done.wait(0.25):
            with contextlib.suppress(psutil.Error, OSError, IndexError):
                for process in (self._root, *self._root.children(recursive=True)):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    self.mebibytes = max(self.mebibytes, int(status.partition("VmHWM:")[2].split()[0]) / 1024)

    def stop(self) -> float:
        self._done.set()
        return self.mebibytes


class Tab:
    """A page, driven over the DevTools protocol, since Netron disables the `eval` that Playwright needs."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self._session = page.context.new_cdp_session(page)
        self._reports: list[str] = []
        page.on("console", self._hear)
        page.on("crash", lambda _: self._reports.append("the tab crashed"))

    def value(self, expression: str) -> Any:
        reply = self._session.send("Runtime.evaluate", {"expression": expression, "returnByValue": True})
        return reply["result"].get("value")

    def choose(self, path: Path) -> None:
        found = self._session.send("Runtime.evaluate", {"expression": "document.querySelector('input[type=file]')"})
        self._session.send("DOM.setFileInputFiles", {"files": [str(path)], "objectId": found["result"]["objectId"]})

    def watch(self, done: str, failure: str = "null") -> None:
        """The page reports for itself: a question to one that hangs or has crashed would never return."""
        self._reports.clear()
        script = f"""{{ const say = console.debug, timer = setInterval(() => {{
            const verdict = document.body && (({done}) ? "drawn" : ({failure}));
            if (verdict) {{ clearInterval(timer); say("verdict: " + verdict); }}
        }}, 5); }}"""
        self.page.add_init_script(script)
        self.value(script)

    def wait(self, seconds: float = PATIENCE_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not self._reports and time.monotonic() < deadline:
            with contextlib.suppress(Error):
                self.page.wait_for_timeout(3)
        verdict = self._reports[0] if self._reports else f"no graph after {seconds:g} s"
        if verdict != "drawn":
            raise NothingDrawnError(" ".join(verdict.split())[:120])

    def _hear(self, message: ConsoleMessage) -> None:
        if message.text.startswith("verdict: "):
            self._reports.append(message.text.removeprefix("verdict: "))

    def has_ink(self) -> bool:
        """Whether the middle of the screen holds more than a flat colour, which compresses to almost nothing."""

        def size(width: int, height: int) -> int:
            clip = {"x": 140, "y": 140, "width": width, "height": height, "scale": 1}
            return len(base64.b64decode(self._session.send("Page.captureScreenshot", {"clip": clip})["data"]))

        drawn = size(700, 480)
        self.value("document.documentElement.style.opacity = 0")
        return drawn > _LEAST_PICTURE_GROWTH * size(700, 480)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def peer_python(name: str, *requirements: str) -> str:
    home = PEERS / name
    if not (home / ".installed").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        if name == "model-explorer":
            subprocess.run(["sh", "scripts/install_torch.sh", home / "bin/python", "constraints.txt"], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", *requirements], check=True)
        (home / ".installed").touch()
    return str(home / "bin/python")


class Viewer:
    name = ""
    drawn = ""
    failure = "null"

    def __init__(self, *arguments: str) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.folder = tempfile.TemporaryDirectory()
        command = [*self.command(), "--host", "127.0.0.1", "--port", str(port), *arguments]
        # A proxy of no known kind makes a check for updates fail before it opens a connection.
        offline = os.environ | {"HTTPS_PROXY": "none://", "https_proxy": "none://", "PYTHONPATH": ""}
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            command, env=offline, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        self.memory = PeakMemory(self.process.pid)
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=600, verify=False)
        while True:
            with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                return
            if self.process.poll() is not None:
                raise NothingDrawnError("its server did not start")
            time.sleep(0.01)

    def command(self) -> list[str]:
        raise NotImplementedError

    def get_ready(self, tab: Tab) -> None:
        """Whatever a user has done before they choose the file."""

    def give(self, tab: Tab, path: Path) -> None:
        tab.choose(path)

    def draw(self, browser: Browser, path: Path) -> tuple[float, float]:
        """Seconds to the drawn graph: from the choice of the file, and from the start of the server."""
        with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
            tab = Tab(page)
            self.get_ready(tab)
            tab.watch(self.drawn, self.failure)
            start = time.monotonic()
            self.give(tab, path)
            tab.wait()
            end = time.monotonic()
            time.sleep(0.3)
            if not tab.has_ink():
                raise NothingDrawnError("the screen is blank")
        return end - start, end - self.started

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self.memory.stop()
        with self.process, self.folder:
            self.process.kill()


class Fromnode(Viewer):
    name = "fromnode"
    drawn = """!!document.querySelector('[data-stage="exported"][data-state="ready"] .box')"""
    failure = "document.querySelector('.message.error')?.textContent"

    def __init__(self, *arguments: str, python: str = sys.executable) -> None:
        self._python = python
        super().__init__(*arguments)

    def command(self) -> list[str]:
        return [self._python, "-m", "fromnode", "--no-browser", "--data-dir", self.folder.name]

    def upload(self, path: Path) -> str:
        return str(self.http.post("/api/models", files={"file": without_weights(path)}).json()["id"])

    def is_making(self, model_id: str, stage: str) -> bool:
        (state,) = (it for it in self.http.get(f"/api/models/{model_id}").json()["stages"] if it["id"] == stage)
        if state["status"] == "failed":
            raise NothingDrawnError(state["error"])
        return bool(state["status"] != "ready")

    def wait_for(self, model_id: str, stage: str) -> None:
        while self.is_making(model_id, stage):
            time.sleep(0.1)

    def lower(self, path: Path) -> str:
        """The model's id, once its edge stage is ready."""
        self.wait_for(model_id := self.upload(path), "edge")
        return model_id

    def warm_up(self) -> None:
        self.forget()
        self.lower(STATIC / "examples/conv_net.pt2")

    def forget(self) -> None:
        """A stored model would answer at once, so every timed run starts without it."""
        for model in self.http.get("/api/models").json()["models"]:
            self.http.delete(f"/api/models/{model['id']}")

    def get_ready(self, tab: Tab) -> None:
        self.forget()
        tab.page.goto(self.url)


class Netron(Viewer):
    name = "Netron"
    # It asks before it draws a large graph; the answer is always yes.
    drawn = """(/large number/.test(document.querySelector('#message-text')?.innerText)
        && document.body.matches('.notification, .alert')
        && document.querySelector('#message-button').click(),
        document.body.className === 'default' && !!document.querySelector('#canvas .node'))"""
    failure = "document.body.matches('.alert') && document.querySelector('#message-text').innerText"

    def command(self) -> list[str]:
        return [peer_python("netron", "netron==9.3.8"), "-c", "import netron; netron.main()"]

    def get_ready(self, tab: Tab) -> None:
        tab.page.context.add_cookies([{"name": "consent", "value": "1", "url": self.url}])
        tab.page.goto(self.url)
        tab.watch("document.body.className === 'welcome'")
        tab.wait(20)


class ModelExplorer(Viewer):
    name = "Model Explorer"
    drawn = "!!document.querySelector('webgl-renderer canvas.main')"
    failure = "document.querySelector('.status.error, .error-msg')?.innerText"

    def command(self) -> list[str]:
        python = peer_python("model-explorer", "ai-edge-model-explorer==0.1.34", "transformers==5.27.1")
        # It calls torch.export.load, which fails unless the classes of the model's outputs are imported.
        start = "import transformers.modeling_outputs; from model_explorer.cmdline import main; main()"
        return [python, "-c", start, "--no_open_in_browser"]

    def get_ready(self, tab: Tab) -> None:
        # This puts its scripts in the browser's cache.
        tab.page.goto(self.url)

    def give(self, tab: Tab, path: Path) -> None:
        # By path, which spares it the upload.
        data = urllib.parse.quote(json.dumps({"models": [{"url": str(path)}]}))
        tab.page.goto(f"{self.url}/?data={data}", wait_until="commit")
