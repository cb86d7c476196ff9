"""Prometheus metrics of one web process."""

import time
from collections.abc import Iterator

from prometheus_client import Counter, Gauge, Histogram, Metric, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fromnode.service import Service


class Metrics:
    def __init__(self, service: Service) -> None:
        # In no registry, since one process can hold several applications.
        self._requests = Counter("fromnode_requests", "Requests answered", ["route", "status"], registry=None)
        self._seconds = Histogram(
            "fromnode_request_seconds",
            "Time to the start of the answer",
            buckets=(0.01, 0.05, 0.25, 1, 5),
            registry=None,
        )
        self._jobs = Gauge("fromnode_jobs", "Jobs that wait or run", registry=None)
        self._jobs.set_function(service.queue.length)
        self._store_bytes = Gauge("fromnode_store_bytes", "Size of the store", registry=None)
        self._store_bytes.set_function(service.store.blobs.size)

    def count(self, route: str, status: int, seconds: float | None) -> None:
        self._requests.labels(route, status).inc()
        if seconds is not None:
            self._seconds.observe(seconds)

    def collect(self) -> Iterator[Metric]:
        for metric in (self._requests, self._seconds, self._jobs, self._store_bytes):
            yield from metric.collect()

    def text(self) -> bytes:
        return generate_latest(self)


class Counting:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def count_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The route's name, never its path, which can hold a link's key.
                route = getattr(scope.get("route"), "name", "none")
                # A request that asked to be held says nothing of the server's speed.
                is_held = scope.get("state", {}).get("is_held")
                self._metrics.count(route, message["status"], None if is_held else time.monotonic() - started)
            await send(message)

        await self._app(scope, receive, count_and_send)
