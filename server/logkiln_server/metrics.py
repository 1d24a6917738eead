"""Prometheus metrics. No name, label or text of a log is among them."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import prometheus_client
from prometheus_client import REGISTRY, Counter, Gauge, Histogram, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from logkiln_core import locations
from logkiln_core.errors import KilnError, UnavailableError
from logkiln_server.store.database import Database
from logkiln_server.store.schema import logs, segments

log = logging.getLogger(__name__)

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
_BUCKETS = 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300, 3600
CALLS = Counter("logkiln_calls", "Calls that have ended.", ["method"])
FAILURES = Counter("logkiln_call_failures", "Calls that have ended in an error.", ["method", "status"])
SECONDS = Histogram("logkiln_call_seconds", "How long calls lasted.", ["method"], buckets=_BUCKETS)
OPEN_CALLS = Gauge("logkiln_open_calls", "Calls under way.", ["method"])

_TOTALS = {
    ("logkiln_logs", "Logs in the store."): select(func.count()).select_from(logs),
    ("logkiln_log_bytes", "Their size when read back."): select(func.sum(logs.c.size)),
    ("logkiln_segments", "Segments in the store."): select(func.count()).select_from(segments),
    ("logkiln_segment_bytes", "Their size in storage."): select(func.sum(segments.c.size)),
}


@contextmanager
def serving(address: str, database: Database) -> Iterator[str]:
    """Answer scrapes in a thread. Gives the address, with the port that was picked."""
    host, port = locations.split_address(address)
    try:
        server, _ = prometheus_client.start_http_server(port, host.strip("[]"))
    except OSError as error:
        raise UnavailableError(f"cannot serve metrics on {address}: {error.strerror}") from None
    REGISTRY.register(totals := _Totals(database))
    try:
        yield f"{host}:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
        REGISTRY.unregister(totals)


class _Totals(Collector):
    """Adding up a large catalog is slow, so an answer is kept for fifty times as long as it took."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._counting = Lock()
        self._totals: list[Metric] = []
        self._good_until = 0.0

    def describe(self) -> list[Metric]:
        return []  # or registering would count

    def collect(self) -> list[Metric]:
        with self._counting:
            if (begun := time.monotonic()) >= self._good_until:
                self._totals = self._count()
                self._good_until = begun + 50 * (time.monotonic() - begun)
            return self._totals

    def _count(self) -> list[Metric]:
        try:
            with self._database.reading() as connection:
                return [GaugeMetricFamily(*name, float(connection.scalar(q) or 0)) for name, q in _TOTALS.items()]
        except KilnError as error:  # the other metrics matter most just then
            log.warning("the store cannot be measured: %s", error)
            return []
