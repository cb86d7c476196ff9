"""Prometheus metrics of one web process."""

import bisect
import time
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fromnode.service import Service

_BUCKETS = (0.01, 0.05, 0.25, 1, 5, float("inf"))


class Metrics:
    """Counts in plain dictionaries, so that a server which is never scraped never imports the client library."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self.requests: Counter[tuple[str, str]] = Counter()
        self.durations = [0] * len(_BUCKETS)
        self.seconds = 0.0

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

        requests = CounterMetricFamily("fromnode_requests", "Requests answered", labels=["route", "status"])
        for labels, count in self.requests.copy().items():
            requests.add_metric(labels, count)
        yield requests
        buckets = [
            ("+Inf" if edge == _BUCKETS[-1] else str(edge), count)
            for edge, count in zip(_BUCKETS, accumulate(self.durations), strict=True)
        ]
        yield HistogramMetricFamily(
            "fromnode_request_seconds", "Time to the start of the answer", buckets, self.seconds
        )
        yield GaugeMetricFamily("fromnode_jobs", "Stages that wait or are being made", self._service.queue.length())
        yield GaugeMetricFamily("fromnode_store_bytes", "Size of the store", self._service.store.blobs.size())

    def text(self) -> bytes:
        from prometheus_client import generate_latest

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
                self._metrics.requests[getattr(scope.get("route"), "name", "none"), str(message["status"])] += 1
                seconds = time.monotonic() - started
                self._metrics.durations[bisect.bisect_left(_BUCKETS, seconds)] += 1
                self._metrics.seconds += seconds
            await send(message)

        await self._app(scope, receive, count_and_send)
