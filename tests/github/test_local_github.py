"""The fake must refuse what GitHub refuses, or the tests that use it prove little."""

import aiohttp
import pytest

from devloop.github.client import app_jwt
from devloop.testing.github import LocalGitHub


@pytest.fixture
async def call(github):
    async def call(method, path, credential, **json):
        url, headers = github.app_settings().api_url + path, {"Authorization": f"Bearer {credential}"}
        async with aiohttp.request(method, url, headers=headers, json=json) as response:
            return response.status, await response.json()

    return call


@pytest.fixture
async def new_token(github, repo, call):
    await github.open_issue(repo, "An issue")
    installation = github.webhooks.deliveries[0].payload["installation"]["id"]

    async def new_token():
        signed = app_jwt(github.app_settings(), github.clock())
        return (await call("POST", f"/app/installations/{installation}/access_tokens", signed))[1]["token"]

    return new_token


@pytest.mark.parametrize(("age", "status"), [(0, 200), (601, 401), (-120, 401)])
async def test_a_jwt_counts_only_in_its_time(github, call, age, status):
    assert (await call("GET", "/app", app_jwt(github.app_settings(), github.clock() - age)))[0] == status


async def test_a_jwt_with_a_wrong_signature_is_refused(github, call):
    signed = app_jwt(github.app_settings(), github.clock())

    assert (await call("GET", "/app", signed[:-8] + "A" * 8))[0] == 401


async def test_a_token_expires_after_an_hour(github, repo, call, new_token):
    token = await new_token()
    assert (await call("GET", f"/repos/{repo.full_name}", token))[0] == 200

    github.clock.advance(3601)

    assert (await call("GET", f"/repos/{repo.full_name}", token))[0] == 401


async def test_a_token_reaches_only_its_account_and_its_permissions(github, repo, call, new_token):
    other = await github.create_repo("theirs", owner="other")
    github.app_permissions["issues"] = "read"
    token = await new_token()

    assert (await call("GET", f"/repos/{other.full_name}", token))[0] == 404
    assert (await call("GET", f"/repos/{repo.full_name}/issues/1/comments", token))[0] == 200
    assert (await call("POST", f"/repos/{repo.full_name}/issues/1/comments", token, body="Hi"))[0] == 403


async def test_an_over_long_comment_is_refused(repo, call, new_token):
    path = f"/repos/{repo.full_name}/issues/1/comments"

    assert (await call("POST", path, await new_token(), body="x" * 65_537))[0] == 422


async def test_a_second_one_on_the_same_folder_goes_on(tmp_path):
    async with LocalGitHub(tmp_path) as first:
        repo = await first.create_repo("shop")
        await first.commit(repo, {"README.md": "# Shop"})
        await first.comment(await first.open_issue(repo, "An issue"), "**A comment**")

    async with LocalGitHub(tmp_path) as second:
        repo = second.find_repo("shop")
        async with aiohttp.request("GET", second.issue_url(repo.issues[0])) as response:
            assert "<strong>A comment</strong>" in await response.text()
        assert list(await second.branches(repo)) == ["main"]
