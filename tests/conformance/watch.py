"""A pytest plugin. Under `./dev test --all`, any test fails whose traffic with a local GitHub is not as published."""

import json
import os

import pytest

from devloop.testing.github import LocalGitHub
from tests.conformance import descriptions


class Watch:
    """It only takes notes while the test runs: validating is slow, and would hold up the event loop."""

    def __init__(self):
        self.exchanges = []
        self.webhooks = []

    def attach(self, github):
        github.observers.append(self.exchanges.append)
        github.webhooks.observers.append(lambda delivery: self.webhooks.append((delivery.event, delivery.body())))

    def take_problems(self):
        found = [problem for exchange in self.exchanges for problem in _problems(exchange)]
        found += [
            each for event, body in self.webhooks for each in descriptions.webhook_problems(event, json.loads(body))
        ]
        self.exchanges.clear()
        self.webhooks.clear()
        return sorted(set(found))


def _problems(exchange):
    """A test may send a wrong request, to see it refused. The bot may not."""
    if exchange.status < 400 or "devloop" in exchange.headers.get("User-Agent", "").lower():
        yield from descriptions.request_problems(exchange)
    if not exchange.spoiled:
        yield from descriptions.reply_problems(exchange)


@pytest.fixture(scope="session", autouse=True)
def _watch_on_every_local_github():
    watch, plain_init = Watch(), LocalGitHub.__init__

    def watched_init(github, *args, **options):
        plain_init(github, *args, **options)
        watch.attach(github)

    with pytest.MonkeyPatch.context() as patch:
        if os.environ.get("DEVLOOP_TEST_ALL"):
            patch.setattr(LocalGitHub, "__init__", watched_init)
        yield watch


@pytest.fixture(autouse=True)
def _traffic_is_as_published(_watch_on_every_local_github):
    yield
    if problems := _watch_on_every_local_github.take_problems():
        pytest.fail("\n".join(["This differs from GitHub's OpenAPI descriptions:", *problems[:30]]), pytrace=False)
