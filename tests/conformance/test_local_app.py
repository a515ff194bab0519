"""The App's credentials, installations, deliveries and registration on the local GitHub."""

import json

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from devloop.testing.github import LocalGitHub
from tests.conformance.caller import SHOP, Caller, page

MANIFEST = {
    "url": "https://bot.example",
    "redirect_url": "http://127.0.0.1:1/done",
    "hook_attributes": {"url": "https://bot.example/webhook"},
    "default_events": ["issues"],
    "default_permissions": {"issues": "write"},
}


@pytest.mark.parametrize(("age", "status"), [(0, 200), (601, 401), (-120, 401)])
async def test_a_jwt_counts_only_in_its_time(call, age, status):
    assert (await call.send(call.jwt(age), "GET", "/app")).status == status


async def test_a_jwt_with_a_wrong_signature_is_refused(call):
    assert (await call.send(call.jwt()[:-8] + "A" * 8, "GET", "/app")).status == 401


async def test_a_token_expires_after_an_hour(github, call):
    assert (await call("GET", SHOP)).status == 200

    github.clock.advance(3601)

    assert (await call("GET", SHOP)).status == 401


async def test_a_token_reaches_only_its_account(github, call):
    await github.create_repo("theirs", owner="other")

    assert (await call("GET", "/repos/other/theirs")).status == 404
    assert [each["name"] for each in (await call("GET", "/installation/repositories")).body["repositories"]] == ["shop"]


@pytest.mark.parametrize(
    ("permission", "read", "write"),
    [
        ("issues", "/issues", "/issues"),
        ("contents", "/releases", "/releases"),
        ("pull_requests", "/pulls", "/pulls"),
        ("checks", "/commits/main/check-runs", "/check-runs"),
    ],
)
async def test_a_token_has_what_its_installation_accepted(github, repo, call, permission, read, write):
    await github.commit(repo, {"a": "1"})
    github.installation().permissions = github.app_permissions | {permission: "read"}
    await call.new_token()

    refusal = await call("POST", SHOP + write)

    assert (refusal.status, refusal.headers["X-Accepted-GitHub-Permissions"]) == (403, f"{permission}=write")
    assert (await call("GET", SHOP + read)).status == 200
    assert (await call.as_app("GET", f"{SHOP}/installation")).body["permissions"][permission] == "read"


async def test_a_token_can_be_narrowed_and_not_widened(github, call):
    await github.create_repo("second")
    await call.new_token(repositories=["shop"], permissions={"issues": "read"})

    paths = (f"{SHOP}/issues", f"{SHOP}/pulls", "/repos/example/second")
    assert [(await call("GET", path)).status for path in paths] == [200, 403, 404]
    assert (await call.new_token(permissions={"administration": "write"})).status == 422


async def test_a_persons_permission_is_their_highest(github, call):
    await github.create_repo("team", collaborators={"ada": "write"})

    replies = [await call("GET", f"/repos/example/team/collaborators/{who}/permission") for who in ("ada", "example")]

    assert [reply.body["permission"] for reply in replies] == ["write", "admin"]


async def test_an_uninstalled_app_hears_and_reaches_nothing_and_returns_with_a_new_id(github, repo, call, sent):
    old = f"/app/installations/{github.installation().id}"
    await github.uninstall()
    await github.open_issue(repo, "Unheard")
    assert (await call("GET", SHOP)).status == 401
    assert (await call.as_app("GET", f"{SHOP}/installation")).status == 404

    installation = await github.install()

    assert sent() == ["installation.deleted", "installation.created"]
    assert (await call.as_app("GET", old)).status == 404
    assert [each["id"] for each in (await call.as_app("GET", "/app/installations")).body] == [installation.id]


async def test_a_suspended_installation_is_refused(github, call, sent):
    await github.suspend()
    assert (await call("GET", SHOP)).status == 403
    assert (await call.as_app("GET", f"/app/installations/{github.installation().id}")).body["suspended_at"]

    await github.unsuspend()

    assert (await call("GET", SHOP)).status == 200
    assert sent() == ["installation.suspend", "installation.unsuspend"]


async def test_only_subscribed_events_are_sent(github, repo, sent):
    github.app_events.remove("push")

    await github.commit(repo, {"a": "1"})
    await github.ping()

    assert sent() == ["ping"]


async def test_a_missed_delivery_is_listed_and_sent_again_under_its_id(github, issue, call, aiohttp_server):
    heard = []

    async def hear(request):
        heard.append(request.headers["X-GitHub-Delivery"])
        return web.Response(status=202)

    app = web.Application()
    app.router.add_post("/", hear)
    github.webhooks.url = str((await aiohttp_server(app)).make_url("/"))
    (missed,) = (await call.as_app("GET", "/app/hook/deliveries")).body

    await call.as_app("POST", f"/app/hook/deliveries/{missed['id']}/attempts")
    await github.webhooks.flush()

    newest = await call.as_app("GET", "/app/hook/deliveries?per_page=1")
    assert heard == [missed["guid"]]
    assert [(each["status"], each["redelivery"]) for each in newest.body] == [("OK", True)]
    assert (await call.as_app("GET", newest.next_page)).body == [missed]


async def test_deliveries_are_kept_for_three_days(github, issue, call):
    url = f"/app/hook/deliveries/{github.webhooks.attempts[0].id}"
    assert (await call.as_app("GET", url)).body["request"]["payload"]["issue"]["id"] == issue.id

    github.clock.advance(3 * 24 * 3600 + 2)

    assert (await call.as_app("GET", url)).status == 404


async def register(github, path="/settings/apps/new"):
    form = {"manifest": json.dumps(MANIFEST)}
    async with aiohttp.request("POST", f"{github.web_url}{path}?state=s", data=form, allow_redirects=False) as got:
        return URL(got.headers["Location"])


@pytest.mark.parametrize(("prefix", "owner"), [("", "example"), ("/organizations/acme", "acme")])
async def test_a_manifest_is_converted_once(github, call, prefix, owner):
    back = await register(github, f"{prefix}/settings/apps/new")

    made, again = [await call.send(None, "POST", f"/app-manifests/{back.query['code']}/conversions") for _ in range(2)]

    assert (back.path, back.query["state"], made.status, again.status) == ("/done", "s", 201, 404)
    assert (made.body["owner"]["login"], made.body["events"]) == (owner, ["issues"])
    assert made.body["pem"] == github.app_settings().private_key
    assert (await call.as_app("GET", "/app/hook/config")).body["url"] == "https://bot.example/webhook"


async def test_a_manifests_code_lasts_an_hour(github, call):
    code = (await register(github)).query["code"]
    github.clock.advance(3601)

    assert (await call.send(None, "POST", f"/app-manifests/{code}/conversions")).status == 404


async def test_a_missing_webhook_secret_can_be_set(github, call):
    github.app.has_secret, code = False, (await register(github)).query["code"]
    assert (await call.send(None, "POST", f"/app-manifests/{code}/conversions")).body["webhook_secret"] is None

    config = await call.as_app("PATCH", "/app/hook/config", secret="new")

    assert (config.body["secret"], github.webhooks.secret) == ("********", "new")


async def test_a_second_one_on_the_same_folder_goes_on_whatever_its_prefix(tmp_path):
    async with LocalGitHub(tmp_path) as first:
        repo = await first.create_repo("shop")
        await first.commit(repo, {"README.md": "# Shop"})
        await first.comment(await first.open_issue(repo, "An issue"), "**A comment**")

    async with LocalGitHub(tmp_path, api_prefix="") as second:
        repo = second.find_repo("shop")
        assert "<strong>A comment</strong>" in await page(second.issue_url(repo.issues[0]))
        assert list(await second.branches(repo)) == ["main"]
        listed = await Caller(second).as_app("GET", f"{second.web_url}/app/hook/deliveries")
        assert [each["event"] for each in listed.body] == ["issue_comment", "issues", "push"]
