"""The validator has to notice each kind of difference, or its silence proves nothing."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.conformance.caller import SHOP
from tests.conformance.descriptions import reply_problems, request_problems, webhook_problems

pytestmark = pytest.mark.extended

A_TEST_THAT_PASSES_ON_WRONG_TRAFFIC = """
from devloop.testing.github import LocalGitHub
from tests.conformance.caller import SHOP, Caller

async def test_it(tmp_path):
    async with LocalGitHub(tmp_path) as github:
        repo, call = await github.create_repo("shop"), Caller(github)
        await call.new_token()
        repo.created_at = "yesterday"
        await call("GET", SHOP)
        await call("POST", f"{SHOP}/issues", title="A bug", lables=["bug"])
"""


@pytest.fixture
async def exchange(github, call):
    """A right one."""
    seen = []
    github.observers.append(seen.append)
    await call("POST", f"{SHOP}/issues", title="A bug", labels=["bug"])
    assert request_problems(seen[0]) == reply_problems(seen[0]) == []
    return seen[0]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"path": "/repositories/1"}, "no such operation"),
        ({"method": "PUT"}, "no such operation"),
        ({"method": "PATCH", "path": f"{SHOP}/issues/None"}, "no such operation"),
        ({"body": b""}, "lacks a body"),
        ({"body": b'{"body": "No title"}'}, '"title" is a required property'),
        ({"body": b'{"title": "A", "body": null}'}, 'null is not of type "string"'),
        ({"body": b'{"title": "A", "lables": []}'}, "knows no field 'lables'"),
        ({"method": "GET"}, "takes no body"),
        ({"method": "GET", "body": b"", "query": {"label": "bug"}}, "knows no ?label"),
        ({"method": "GET", "body": b"", "query": {"state": "done"}}, '"done" is not one of'),
        ({"method": "GET", "body": b"", "query": {"per_page": "many"}}, 'not of type "integer"'),
    ],
)
def test_a_wrong_request_is_noticed(exchange, change, problem):
    assert problem in "\n".join(request_problems(replace(exchange, **change)))


@pytest.mark.parametrize(
    ("status", "change", "problem"),
    [
        (200, {}, "no such status"),
        (422, {}, '"message" is a required property'),
        (201, {"title": None}, "$.title"),
        (201, {"user": {"login": "ada"}}, "$.user"),
        (201, {"closed_at": "yesterday"}, 'is not a "date-time"'),
        (201, {"html_url": "/issues/1"}, 'is not a "uri"'),
    ],
)
def test_a_wrong_reply_is_noticed(exchange, status, change, problem):
    reply = json.dumps(json.loads(exchange.reply) | change).encode()

    assert problem in "\n".join(reply_problems(replace(exchange, status=status, reply=reply)))


@pytest.mark.parametrize(
    ("change", "problem"),
    [({"action": "begun"}, "no such webhook"), ({"issue": {}}, "$.issue"), ({"sender": None}, "$.sender")],
)
def test_a_wrong_webhook_is_noticed(github, issue, change, problem):
    payload = github.webhooks.deliveries[0].payload
    assert webhook_problems("issues", payload) == []

    assert problem in "\n".join(webhook_problems("issues", payload | change))


def test_any_test_with_wrong_traffic_fails_when_all_are_run(tmp_path, pytestconfig):
    (tmp_path / "test_it.py").write_text(A_TEST_THAT_PASSES_ON_WRONG_TRAFFIC)
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "--asyncio-mode=auto"]
    env = os.environ | {"DEVLOOP_TEST_ALL": "1", "PYTHONPATH": str(pytestconfig.rootpath)}

    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert "1 passed, 1 error" in done.stdout
    assert "knows no field 'lables'" in done.stdout
    assert "reply 200 to GET /repos/example/shop at $.created_at" in done.stdout
    assert "webhook issues-opened at $.repository.created_at" in done.stdout
