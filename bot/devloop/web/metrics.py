"""Serves Prometheus metrics. A scrape reads no project's files, and no label holds a project's id or anyone's text."""

from collections import Counter as Tally
from collections.abc import Iterator
from typing import get_args

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from devloop.projects import Projects
from devloop.records.logs import Event
from devloop.records.roles.agent_state import ROLES
from devloop.records.state.project import BlockedReason, ProjectStatus
from devloop.store.catalog import UNREADABLE
from devloop.web.broker import Broker
from devloop.web.operations import Operations

operations = Operations()

_CALL_ENDS = {"agent.done": "done", "agent.error": "error", "agent.paused": "paused"}
_LOOPS = {"unit.result": "unit", "integration.result": "integration"}
_CALL_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 1200)
_METHODS = ("GET", "POST", "HEAD")


class Metrics(Collector):
    """Collects counters, which begin with the process, and gauges, which are of the whole data folder."""

    def __init__(self, projects: Projects, broker: Broker) -> None:
        self._projects = projects
        self._broker = broker
        self.registry = registry = CollectorRegistry()
        self._tokens = Counter("devloop_tokens", "Tokens used", ["role"], registry=registry)
        self._dollars = Counter("devloop_spent_usd", "Dollars spent, where priced", ["role"], registry=registry)
        self._calls = Counter("devloop_calls", "Role calls that ended", ["role", "outcome"], registry=registry)
        self._call_seconds = Histogram(
            "devloop_call_seconds",
            "Duration of calls that answered",
            ["role"],
            buckets=_CALL_SECONDS,
            registry=registry,
        )
        self._runs = Counter("devloop_test_runs", "Runs of tests", ["level", "outcome"], registry=registry)
        self._stops = Counter("devloop_stops", "Times that a project was blocked", ["reason"], registry=registry)
        self._ships = Counter("devloop_ships", "Versions shipped", registry=registry)
        self._requests = Counter("devloop_http_requests", "Requests", ["method", "route", "status"], registry=registry)
        self._request_seconds = Histogram("devloop_http_seconds", "Time to the headers", ["route"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)
        # A series that first appears at 1 shows no increase, so an alert on it would miss the first time.
        for role in ROLES:
            self._tokens.labels(role)
            self._dollars.labels(role)
            for outcome in _CALL_ENDS.values():
                self._calls.labels(role, outcome)
        for reason in get_args(BlockedReason):
            self._stops.labels(reason)

    def count_event(self, event: Event) -> None:
        name, data = event.name, event.data
        role = str(data.get("agent")).partition("@")[0]
        if name == "project.usage":
            self._tokens.labels(role).inc(float(str(data["tokens"])))
            self._dollars.labels(role).inc(float(str(data.get("cost_usd", 0))))
        elif name == "project.shipped":
            self._ships.inc()
        elif name == "project.state" and data["blocked_reason"]:
            self._stops.labels(data["blocked_reason"]).inc()
        elif name in _LOOPS:
            self._runs.labels(_LOOPS[name], "passed" if data["ok"] else "failed").inc()
        elif name in _CALL_ENDS:
            self._calls.labels(role, _CALL_ENDS[name]).inc()
            if name == "agent.done":
                self._call_seconds.labels(role).observe(float(str(data["duration_ms"])) / 1000)

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method if method in _METHODS else "other", route, status).inc()
        self._request_seconds.labels(route).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        projects = self._projects
        statuses = {status: projects.count(status) for status in (*get_args(ProjectStatus), UNREADABLE)}
        waiting = Tally(entry.blocked_reason for entry in projects.newest(statuses["blocked"], status="blocked"))
        reasons = {reason: waiting[reason] for reason in get_args(BlockedReason)}
        yield _gauges("devloop_projects", "Projects", "status", statuses)
        yield _gauges("devloop_blocked_projects", "Projects that are blocked", "reason", reasons)
        yield GaugeMetricFamily(
            "devloop_cost_usd", "Spent by all projects, where a price is known", projects.cost_usd()
        )
        yield GaugeMetricFamily("devloop_stream_readers", "Open event streams", len(self._broker))


METRICS = web.AppKey("metrics", Metrics)


@operations.get("/metrics", media_types=["text/plain", "application/openmetrics-text"])
async def get_metrics(request: web.Request) -> web.Response:
    """Get the metrics for Prometheus."""
    encode, media_type = choose_encoder(request.headers.get("Accept", ""))
    return web.Response(body=encode(request.app[METRICS].registry), headers={"Content-Type": media_type})


def _gauges(name: str, about: str, label: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(name, about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
