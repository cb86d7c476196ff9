"""Fifty readers during ten uploads, on two servers and two workers: python -m benchmarks.team_load"""

import random
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.models import model_file
from tests.support.archives import variant_of
from tests.support.team import TOKEN, Team
from tests.support.weightless import without_weights

READERS = 50
UPLOADS = 10
PAUSE_SECONDS = 1.0
LONGEST_SECONDS = 300


def read(route: str, nodes: list[str], seed: int, done: threading.Event) -> list[tuple[float, bool]]:
    """One person with a shared link, who asks for something about once a second."""
    rng = random.Random(seed)
    results = []
    deadline = time.monotonic() + LONGEST_SECONDS
    with httpx.Client(timeout=60, trust_env=False, verify=False) as http:
        while not done.wait(2 * PAUSE_SECONDS * rng.random()) and time.monotonic() < deadline:
            path = rng.choice(("", "/stages/edge/graph", f"/lineage?stage=edge&node={rng.choice(nodes)}"))
            start = time.monotonic()
            try:
                succeeded = http.get(route + path).is_success
            except httpx.TransportError:
                succeeded = False
            results.append((1000 * (time.monotonic() - start), succeeded))
    return results


if __name__ == "__main__":
    fresh = [variant_of(without_weights(model_file("llama4")), f"load{number}") for number in range(UPLOADS)]
    with tempfile.TemporaryDirectory() as folder, Team(folder) as team, ThreadPoolExecutor(READERS + UPLOADS) as pool:
        web = team.webs[0]
        shared = web.lowered(without_weights(model_file("gpt2")))
        link = web.http.post(f"/api/models/{shared}/share").json()["url"].replace("/m/", "/api/models/")
        names, finished, began = list(web.nodes(shared, "edge")), threading.Event(), time.monotonic()
        readers = [pool.submit(read, link, names, seed, finished) for seed in range(READERS)]

        def upload(archive: bytes) -> str:
            headers = {"Authorization": f"Bearer {TOKEN}"}
            response = httpx.post(
                f"{team.url}/api/models", files={"file": archive}, headers=headers, timeout=120, trust_env=False
            )
            return str(response.raise_for_status().json()["id"])

        try:
            lowered = [web.settled(it, LONGEST_SECONDS)["edge"]["status"] for it in list(pool.map(upload, fresh))]
        finally:
            finished.set()
        answers = [answer for reader in readers for answer in reader.result()]
    cuts = statistics.quantiles([milliseconds for milliseconds, _ in answers], n=100)
    errors = sum(not succeeded for _, succeeded in answers) + sum(status != "ready" for status in lowered)
    print(f"{len(answers)} reads and {UPLOADS} uploads in {time.monotonic() - began:.0f} s, {errors} errors")
    print(f"reads: median {cuts[49]:.0f} ms, 95th percentile {cuts[94]:.0f} ms, 99th {cuts[98]:.0f} ms")
    raise SystemExit(errors > 0)
