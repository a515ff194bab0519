"""Starting a project, speaking to it, and reading what it did."""

import asyncio
import errno
import gzip
import json

import pytest

from devloop.records.messages import MAX_MESSAGE_CHARACTERS
from devloop.store import files
from devloop.testing.driver import Driver
from devloop.web.inputs import MAX_BODY_BYTES
from devloop.web.issues import site_of
from tests.support.words import UNIT
from tests.web.support import MARKUP, PROJECTS, REQUIREMENT


@pytest.fixture
def silent(script):
    """The PM never answers, so a new project costs nothing more."""
    script["pm/init"] = lambda _: asyncio.Event().wait()


async def test_a_requirement_is_built_waits_for_approval_and_ships_at_a_command(api, engine):
    created = await api.post(REQUIREMENT, 201, json={"text": "# Greeter\nGreet people.", "require_approval": True})
    path, project = f"{PROJECTS}/{created['id']}", await Driver(engine, created["id"]).rest()

    assert (created["name"], created["mode"], created["status"]) == ("Greeter", "sandbox", "prd_drafting")
    waiting = await api.get(path)
    assert (waiting["blocked_reason"], waiting["stop"]["suggestions"][0]["type"]) == ("approval", "/approve")
    assert [each["id"] for each in await api.all(PROJECTS, status="blocked")] == [project.id]

    sent = await api.post(f"{path}/messages", 202, json={"text": "/approve"})
    await project.rest()

    shipped = await api.get(path)
    assert (shipped["status"], shipped["stop"], shipped["tags"]) == ("shipped", None, project.tags)
    assert (await api.all(f"{path}/messages"))[0] == sent | {"read": True}
    assert await api.all(PROJECTS, status="blocked") == []
    assert (await api.get(PROJECTS))["items"][0].items() <= shipped.items()


async def test_a_project_shows_its_spend_revisions_and_agents(api, past):
    detail = await api.get(f"{PROJECTS}/{past.id}")

    assert (detail["prd_rev"], detail["sdd_rev"], detail["entry"]) == (2, 2, UNIT)
    assert detail["last_event_id"] == past.folder.events()[-1].id
    assert detail["spent_by_role"].keys() == {"pm", "architect", "coder", "tester", "reviewer", "bug-triager"}
    by_role = [usage["input_tokens"] + usage["output_tokens"] for usage in detail["spent_by_role"].values()]
    assert (
        sum(by_role) == detail["token_used"] == detail["spent"]["input_tokens"] + detail["spent"]["output_tokens"] > 0
    )
    architect = next(agent for agent in detail["agents"] if agent["agent"] == "architect")
    assert architect["title"].startswith("Architect at step ")
    assert len(architect["todolist"]["items"]) == architect["total_steps"]


async def test_runs_show_what_was_expected_beside_what_came_with_their_triage_and_bugs(api, past):
    path = f"{PROJECTS}/{past.id}"
    [unit], unit_runs = await api.all(f"{path}/units"), await api.all(f"{path}/units/{UNIT}/runs", limit=1)
    runs, bugs = await api.all(f"{path}/runs", limit=2), await api.all(f"{path}/bugs")

    assert [run["run_id"] for run in unit_runs] == [event["run_id"] for event in past.events("unit.result")][::-1]
    assert (unit["result"], unit_runs[0]["ok"], unit_runs[-1]["ok"]) == (unit_runs[0], True, False)
    assert unit["contract"] == json.loads((past.root / f"units/{UNIT}/contract.json").read_text())
    assert [(run["ok"], "triage" in run) for run in runs] == [(True, False), (True, False), (False, True)]
    assert "psst" in json.dumps(runs[-1]["failures"][0]["got"])
    assert [(bug["source"], bug["status"]) for bug in bugs] == [
        ("integration_test", "verified"),
        ("unit_test", "verified"),
    ]


@pytest.mark.parametrize("log", ["timeline", "changelog", "notices"])
async def test_a_log_is_whole_and_newest_first_at_any_size_of_page(api, past, log):
    stored = [entry.model_dump(mode="json") for entry in getattr(past.folder, log)()][::-1]

    for limit in (1, 7, len(stored), 500):
        listed = await api.all(f"{PROJECTS}/{past.id}/{log}", limit=limit)
        assert [{name: value for name, value in each.items() if name != "lines_html"} for each in listed] == stored
    assert (await api.get(f"{PROJECTS}/{past.id}/{log}"))["total"] == (None if log == "timeline" else len(stored))


@pytest.mark.parametrize("log", ["timeline", "messages", "notices"])
async def test_what_is_added_meanwhile_shifts_no_later_page(api, past, log):
    path = f"{PROJECTS}/{past.id}/{log}"
    whole, first = await api.all(path), await api.get(path, limit=1)

    await past.say("/status")

    assert first["items"] + await api.all(path, cursor=first["next_cursor"]) == whole
    assert len(await api.all(path)) > len(whole)


async def test_markup_comes_back_as_it_was_sent_and_is_never_called_html(api, past):
    async with api.http.get(f"{PROJECTS}/{past.id}/messages") as reply:
        assert (reply.content_type, reply.headers["X-Content-Type-Options"]) == ("application/json", "nosniff")
        assert (await reply.json())["items"][0]["text"] == f"Be polite, 请. {MARKUP}"


async def test_json_is_taken_as_people_really_send_it(api, engine, silent):
    body = json.dumps({"text": "问候 people"}, ensure_ascii=False)
    requests = [
        {"data": body.encode(), "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"data": body.encode("utf-8-sig") + b"\r\n"},
        {"data": body.encode("utf-16")},
        {"data": gzip.compress(body.encode()), "headers": {"Content-Encoding": "gzip"}},
        {"json": {"text": "问候 people", "name": " ", "require_approval": None}},
    ]

    assert {(await api.post(REQUIREMENT, 201, **request))["name"] for request in requests} == {"问候 people"}


async def test_a_bad_body_is_refused_by_the_fields_name_and_changes_nothing(api, engine, past):
    bodies = {
        b"": "body",
        b"Build a shop": "body",
        b'["text"]': "body",
        b"\xff\xfe\xfd": "body",
        b"[" * 100_000: "body",
        b'{"text": ' + b"9" * 5000 + b"}": "body",
        b"{}": "text",
        b'{"text": 5}': "text",
        b'{"text": null}': "text",
        b'{"text": " \\n "}': "text",
        b'{"text": "a\\u0000b"}': "text",
        b'{"text": "a\\ud800b"}': "text",
        b'{"text": "%b"}' % (b"x" * (MAX_MESSAGE_CHARACTERS + 1)): "text",
        b'{"text": "a", "txet": "b"}': "txet",
        b'{"text": "a", "\\ud800": "b"}': "body",
        b'{"text": "a", "require_approval": "no"}': "require_approval",
        b'{"text": "a", "name": "\\ud800"}': "name",
    }
    messages = past.folder.messages()

    for path in (REQUIREMENT, f"{PROJECTS}/{past.id}/messages"):
        for body, field in bodies.items():
            refusal = await api.post(path, 400, data=body)
            assert (refusal["code"], refusal["fields"][0]["field"]) == ("invalid", field), body[:50]
            assert refusal["error"].startswith(f"{field}: ")
    assert (engine.data.project_ids(), past.folder.messages()) == ([past.id], messages)


async def test_bad_parameters_are_named_and_empty_ones_count_as_none(api, past):
    timeline = f"{PROJECTS}/{past.id}/timeline"
    queries = [
        (PROJECTS, "status", "done"),
        (PROJECTS, "staus", "blocked"),
        (PROJECTS, "cursor", "7"),
        (timeline, "limit", "0"),
        (timeline, "limit", "501"),
        (timeline, "cursor", "3"),
        (timeline, "cursor", "999999999"),
        (f"{timeline}?limit=1", "limit", "2"),
        (f"{PROJECTS}/{past.id}/stream", "after", "-1"),
    ]

    for path, name, value in queries:
        assert [each["field"] for each in (await api.get(path, 400, **{name: value}))["fields"]] == [name]
    assert await api.get(PROJECTS, status="", cursor="", limit=" 20 ") == await api.get(PROJECTS)


async def test_what_is_not_there_is_named(api, past):
    assert "no project p-zzzzzz" in (await api.get(f"{PROJECTS}/p-zzzzzz/bugs", 404))["error"]
    assert "no unit other-be" in (await api.get(f"{PROJECTS}/{past.id}/units/other-be/runs", 404))["error"]
    assert "openapi.json" in (await api.get("/api/devloop/project", 404))["error"]
    assert "only POST" in (await api.get(REQUIREMENT, 405))["error"]


async def test_the_longest_text_fits_in_its_longest_spelling(api, engine, silent):
    text = "😀" * MAX_MESSAGE_CHARACTERS

    created = await api.post(REQUIREMENT, 201, json={"text": text})

    assert engine.data.folder(created["id"]).messages()[0].text == text


async def test_a_body_that_is_too_large_is_refused_before_it_is_sent(api):
    reader, writer = await asyncio.open_connection(*api.url.removeprefix("http://").split(":"))
    head = f"POST {REQUIREMENT} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {api.access.token}\r\n"
    writer.write(f"{head}Content-Length: {10**10}\r\n\r\n".encode())

    assert b" 413 " in await reader.readline()
    writer.close()


async def test_chunks_and_compression_do_not_get_round_the_limit(api):
    async def chunks():
        for _ in range(3):
            yield b" " * (MAX_BODY_BYTES // 2)

    packed = {"data": gzip.compress(b" " * 10 * MAX_BODY_BYTES), "headers": {"Content-Encoding": "gzip"}}

    for request in ({"data": chunks()}, packed):
        assert f"{MAX_BODY_BYTES:,} bytes" in (await api.post(REQUIREMENT, 413, **request))["error"]


async def test_a_request_that_is_repeated_with_its_key_acts_once(api, engine, past, silent):
    key, messages = {"Idempotency-Key": "order 7"}, f"{PROJECTS}/{past.id}/messages"

    first, second = await asyncio.gather(*(api.post(REQUIREMENT, 201, json={"text": "A"}, headers=key) for _ in "12"))
    sent = await api.post(messages, 202, json={"text": "/sign-off"}, headers=key)
    await past.rest()

    assert (first["id"], len(engine.data.project_ids())) == (second["id"], 2)
    assert await api.post(messages, 202, json={"text": "/sign-off"}, headers=key) == sent | {"read": True}
    for path in (REQUIREMENT, messages):
        assert (await api.post(path, 409, json={"text": "B"}, headers=key))["code"] == "key_reused"
    assert (await api.post(messages, 409, json={"text": "One more thing"}))["code"] == "project_ended"
    assert [message.text for message in past.folder.messages()[2:]] == ["/sign-off"]


async def test_a_message_that_the_disk_refuses_is_not_called_accepted(api, past, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "append", full)

    for path in (REQUIREMENT, f"{PROJECTS}/{past.id}/messages"):
        assert "No space left" in (await api.post(path, 503, json={"text": "Hello"}))["error"]
    assert (await api.get(PROJECTS))["total"] == 1


async def test_a_damaged_project_says_which_file_it_is(api, past):
    (past.root / "project.json").write_text("{")

    [listed] = await api.all(PROJECTS)

    assert (listed["status"], "damaged: project.json" in listed["error"]) == ("unreadable", True)
    assert await api.get(f"{PROJECTS}/{past.id}", 409) == {"code": "unreadable", "error": listed["error"], "fields": []}


def test_an_issues_page_is_on_the_site_that_the_api_belongs_to():
    sites = {
        "https://api.github.com/": "https://github.com",
        "https://api.acme.ghe.com": "https://acme.ghe.com",
        "https://api.example.com/api/v3": "https://api.example.com",
    }

    assert {api: site_of(api) for api in sites} == sites
