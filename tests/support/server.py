"""A real server in a process of its own."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import time

import httpx
import psutil


def wait_for(condition, seconds=120):
    started = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "waited in vain"
        # Less often as it goes on: asking takes the processor from the worker, which runs at a lower priority.
        time.sleep(min(0.02 + waited / 10, 0.25))
    return result


@contextlib.contextmanager
def frozen_worker(process):
    """Keeps the worker under a server or a `fromnode worker` on its present or next job for as long as needed."""
    (worker,) = wait_for(psutil.Process(process.pid).children)
    worker.suspend()
    try:
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            worker.resume()


class Server:
    def __init__(self, data_dir, *flags, command=(sys.executable, "-m", "fromnode"), env=None, port=0, token=None):
        self.token = token
        self.data_dir, self.flags, self.command, self.port = data_dir, flags, command, port
        self.env = os.environ | (env or {})
        self.start()

    def start(self):
        flags = ["--port", self.port, "--data-dir", self.data_dir, *self.flags]
        if self.token:
            flags += ["--token", self.token]
        if "BROWSER" not in self.env:
            flags.append("--no-browser")
        self.process = subprocess.Popen(
            [*self.command, *map(str, flags)], stdout=subprocess.PIPE, text=True, env=self.env, cwd="/"
        )
        self.port = int(re.search(r":(\d+)", self.process.stdout.readline())[1])
        self.url = f"http://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False, headers=headers)
        self.http.get("/api/health").raise_for_status()

    def stop(self, kill=False):
        self.http.close()
        with self.process:
            (self.process.kill if kill else self.process.terminate)()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def post(self, archive, name="model.pt2"):
        return self.http.post("/api/models", files={"file": (name, archive)})

    def upload(self, archive, name="model.pt2"):
        response = self.post(archive, name)
        assert response.status_code in (200, 201), response.text
        return response.json()["id"]

    def get(self, model_id, route="", **params):
        response = self.http.get(f"/api/models/{model_id}{route}", params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def states(self, model_id):
        return {stage["id"]: stage for stage in self.get(model_id)["stages"]}

    def settled(self, model_id, seconds=120):
        """The model's stages, once none is being made."""
        wait_for(lambda: all(s["status"] in ("ready", "failed") for s in self.states(model_id).values()), seconds)
        return self.states(model_id)

    def lowered(self, archive, name="model.pt2", seconds=120):
        model_id = self.upload(archive, name)
        states = self.settled(model_id, seconds)
        assert [state.get("error") for state in states.values()] == [None] * len(states)
        return model_id

    def lowered_into(self, data_dir, archive):
        """Puts a finished model in another server's directory, which spares that server importing torch."""
        model_id = self.lowered(archive)
        shutil.copytree(self.data_dir / "models" / model_id, data_dir / "models" / model_id)
        return model_id

    def with_stage(self, archive, stage):
        model_id = self.lowered(archive, seconds=900)
        self.http.post(f"/api/models/{model_id}/stages/{stage}").raise_for_status()
        assert self.settled(model_id, 900)[stage].get("error") is None
        return model_id

    def measure(self, model_id, *archives, **params):
        files = [("files", ("model.pt2", archive)) for archive in archives]
        return self.http.post(f"/api/models/{model_id}/accuracy", files=files, params=params)

    def measured(self, model_id):
        """The model's measurement, once it has ended."""
        wait_for(lambda: self.get(model_id)["measurement"]["status"] in ("ready", "failed"))
        return self.get(model_id)["measurement"]

    def nodes(self, model_id, stage):
        return {node["id"]: node for node in self.get(model_id, f"/stages/{stage}")["nodes"]}

    def links(self, model_id, origins="exported", to="edge"):
        return self.get(model_id, "/links", to=to, **{"from": origins})["links"]
