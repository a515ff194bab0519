"""Without the token nothing is readable, and another site can't act with the cookie."""

import re
import time
from datetime import timedelta

import pytest
from pydantic import SecretStr
from yarl import URL

from devloop.records.errors import UsageError
from devloop.store.data_dir import DataDir
from devloop.store.redaction import for_log
from devloop.web import access
from devloop.web.access import Access
from devloop.web.app import create_app
from tests.support.words import UNIT
from tests.web.support import PROJECTS, REQUIREMENT, serving


async def answer(api, method, path, **request):
    async with api.stranger.request(method, path, allow_redirects=False, **request) as reply:
        await reply.read()
        return reply


async def cookie_of(api):
    reply = await answer(api, "GET", api.access.link(""))
    return {
        "Cookie": reply.headers["Set-Cookie"].partition(";")[0],
        "X-DevLoop-Page-Key": URL(reply.headers["Location"]).query.get("key", ""),
    }


def test_a_token_is_made_once_for_its_owner_alone_and_kept_out_of_the_log(tmp_path):
    data = DataDir(tmp_path / "one")

    made = Access.of(data.path)

    assert (made.file.stat().st_mode & 0o777, made.file.read_text()) == (0o600, f"{made.token}\n")
    assert Access.of(data.path).token == made.token != Access.of(tmp_path / "other").token
    assert for_log(f"Bearer {made.token}") == "Bearer [secret]"


def test_a_token_that_is_set_needs_no_file_and_a_blank_one_lets_nobody_in(tmp_path):
    data = DataDir(tmp_path)
    assert (Access.of(data.path, SecretStr(" my-own-token-1\n")).token, list(tmp_path.iterdir())) == (
        "my-own-token-1",
        [],
    )

    (tmp_path / "api-token").write_text("\n")
    assert not Access.of(data.path, SecretStr(" ")).is_token("")

    (tmp_path / "api-token").write_text("\ufeffsaved-by-an-editor\r\n")
    assert Access.of(data.path).is_token("saved-by-an-editor")

    (tmp_path / "api-token").write_text("in another encoding", encoding="utf-16")
    with pytest.raises(UsageError, match="api-token"):
        Access.of(data.path)


async def test_every_route_but_the_webhook_and_the_health_check_refuses_all_but_the_token(api, engine, past):
    values = {"pid": past.id, "unit_id": UNIT, "kind": "prd", "rev": 1, "file": "index.html"}
    values |= {"run_id": "int-001", "name": "page.png", "call_id": "call-" + "0" * 12, "tag": "shipped-v1-1"}
    routes = {(r.method, r.resource.canonical.format(**values)) for r in create_app(engine, None).router.routes()}
    guarded = {route for route in routes if route[1] not in ("/webhook", "/healthz")}
    token, name = api.access.token, api.access.cookie_name
    attempts = [
        {},
        {"params": {"token": token}},
        *(
            {"headers": {"Authorization": f"Bearer {wrong}"}}
            for wrong in ("", token[:-1], "é", api.access.issue("link"))
        ),
        *({"headers": {"Cookie": f"{name}={wrong}"}} for wrong in ("-", api.access.issue("link"), "9999999999-")),
    ]

    assert {"/", "/metrics", "/api/devloop/openapi.json", f"{PROJECTS}/{past.id}/stream"} < {p for _, p in guarded}
    for method, path in [*guarded, ("GET", f"{PROJECTS}/p-zzzzzz"), ("GET", "/nothing"), ("DELETE", PROJECTS)]:
        for attempt in attempts:
            reply = await answer(api, method, path, **attempt)
            assert (reply.status, reply.headers["WWW-Authenticate"][:6]) == (401, "Bearer"), (method, path, attempt)
            assert past.id not in await reply.text()
    assert (await answer(api, "GET", "/healthz")).status == 200
    assert (await answer(api, "GET", PROJECTS, headers={"Authorization": f"bearer  {token} "})).status == 200


async def test_the_link_and_the_form_give_a_cookie_that_scripts_cannot_read_and_that_is_not_the_token(api):
    sent_away = await answer(api, "GET", "/", headers={"Accept": "text/html"})
    wrong = await answer(api, "POST", "/sign-in", data={"token": "<b>wrong"})
    by_form = await answer(api, "POST", "/sign-in", data={"token": f" {api.access.token}\n"})
    by_link = await answer(api, "GET", api.access.link(""), headers={"X-Forwarded-Proto": "https"})

    assert (sent_away.status, sent_away.headers["Location"]) == (303, "/sign-in")
    assert (wrong.status, wrong.cookies, "not this DevLoop" in await wrong.text()) == (401, {}, True)
    for reply, is_secure in ((by_form, False), (by_link, True)):
        [cookie] = reply.cookies.values()
        assert (URL(reply.headers["Location"]).path, cookie["httponly"], bool(cookie["secure"])) == (
            "/",
            True,
            is_secure,
        )
        assert api.access.token not in cookie.value + api.access.link("")
        # A proxy in front may have a password of its own.
        headers = {"Cookie": f"other=1; {cookie.key}={cookie.value}", "Authorization": "Basic YTpi"}
        assert (await answer(api, "GET", "/", headers=headers)).status == 200


async def test_the_cookie_which_a_program_on_another_port_receives_gives_it_no_control_and_no_list(api, past):
    signed_in, project = await cookie_of(api), f"{PROJECTS}/{past.id}"
    received = {"Cookie": signed_in["Cookie"], "Origin": api.url, "Sec-Fetch-Site": "same-origin"}
    reads = [PROJECTS, project, f"{project}/messages", f"{project}/documents", "/api/devloop/stream", "/metrics"]

    for headers in (received, received | {"X-DevLoop-Page-Key": signed_in["Cookie"].rpartition("-")[2]}):
        for path in (f"{project}/messages", REQUIREMENT):
            assert (await answer(api, "POST", path, json={"text": "/help"}, headers=headers)).status == 401
        for path in reads:
            assert (await answer(api, "GET", path, headers=headers)).status == 401
    assert (await answer(api, "GET", project, headers=signed_in)).status == 200


async def test_signing_out_takes_the_cookie_away(api):
    reply = await answer(api, "POST", "/sign-out", headers=await cookie_of(api) | {"Origin": api.url})

    assert (reply.headers["Location"], reply.cookies[api.access.cookie_name]["max-age"]) == ("/sign-in", "0")


async def test_passes_expire_and_their_expiry_cannot_be_changed(api, monkeypatch):
    link, cookie, now = api.access.link(""), await cookie_of(api), time.time()

    async def statuses(days, link=link):
        monkeypatch.setattr(access, "time", type("Clock", (), {"time": lambda: now + timedelta(days).total_seconds()}))
        return (await answer(api, "GET", link)).status, (await answer(api, "GET", PROJECTS, headers=cookie)).status

    assert [await statuses(days) for days in (0.9, 1.1, 31)] == [(303, 200), (401, 200), (401, 401)]
    assert await statuses(0, re.sub(r"=\d", "=9", link)) == (401, 200)


async def test_a_cookie_outlives_a_restart_but_not_its_token(engine):
    async with serving(engine) as api:
        cookie = await cookie_of(api)
    async with serving(engine) as api:
        assert (await answer(api, "GET", PROJECTS, headers=cookie)).status == 200

    api.access.file.unlink()

    async with serving(engine) as api:
        renamed = cookie | {"Cookie": f"{api.access.cookie_name}={cookie['Cookie'].partition('=')[2]}"}
        assert (await answer(api, "GET", PROJECTS, headers=renamed)).status == 401


async def test_only_our_own_page_may_post_with_the_cookie(api, engine, past):
    cookie, messages = await cookie_of(api), f"{PROJECTS}/{past.id}/messages"
    other_port = str(URL(api.url).with_port(8123))
    elsewhere = [
        {},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Origin": other_port},
        {"Origin": f"{api.url}.example.invalid"},
        {"Origin": other_port, "Sec-Fetch-Site": "same-site"},
        {"Origin": api.url, "Sec-Fetch-Site": "cross-site"},
    ]
    behind_a_proxy = {"Origin": "https://devloop.example.invalid", "Sec-Fetch-Site": "same-origin"}

    for headers in elsewhere:
        for path in (messages, REQUIREMENT, "/sign-out"):
            reply = await answer(api, "POST", path, json={"text": "/abandon"}, headers=cookie | headers)
            assert (reply.status, (await reply.json())["code"]) == (403, "cross_site")
            assert not [name for name in reply.headers if name.startswith("Access-Control")]
    for headers in ({"Origin": api.url}, behind_a_proxy):
        assert (await answer(api, "POST", messages, json={"text": "/help"}, headers=cookie | headers)).status == 202
    assert [message.text for message in past.folder.messages()[2:]] == ["/help", "/help"]
    assert engine.data.project_ids() == [past.id]
