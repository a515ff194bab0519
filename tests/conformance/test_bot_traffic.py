"""All that passes between the bot and GitHub on the way to a release is as published."""

import pytest

from tests.conformance.descriptions import operation_of
from tests.conformance.watch import Watch
from tests.github.site import Site

pytestmark = pytest.mark.extended


async def test_a_project_shipped_as_a_pull_request(github, repo, engine, remembered_jobs):
    watch, site = Watch(), Site(github, engine)
    watch.attach(github)
    await github.commit(repo, {"README.md": "Shop"})
    await site.restart()
    try:
        await site.settle(await github.open_issue(repo, "Greeter", "Greet people."))
    finally:
        await site.stop()

    used = {operation["operationId"] for operation in map(operation_of, watch.exchanges) if operation}
    assert watch.take_problems() == []
    assert used >= {"issues/create-comment", "repos/create-release", "checks/create", "pulls/create"}
