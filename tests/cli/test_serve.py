"""`devloop serve`."""

import asyncio
import json
import os
import pty
import re
import signal

import aiohttp
import pytest

from devloop.testing.github import LocalGitHub
from devloop.testing.scripted import ModelReply
from tests.support import shell
from tests.web.support import PROJECTS, REQUIREMENT, Stream


async def test_it_refuses_github_settings_without_a_webhook_secret(devloop, tmp_path):
    (tmp_path / "key.pem").write_text("a key")

    for secret in ("", "  "):
        refused = await devloop(
            "serve",
            DEVLOOP_GITHUB_APP_ID=1,
            DEVLOOP_GITHUB_PRIVATE_KEY_PATH="key.pem",
            DEVLOOP_GITHUB_WEBHOOK_SECRET=secret,
        )

        assert refused.code == 2
        assert refused.err == "The GitHub settings are incomplete. Set DEVLOOP_GITHUB_WEBHOOK_SECRET.\n"


@pytest.mark.extended
async def test_an_issue_goes_in_and_a_tag_comes_out_while_the_terminal_can_still_speak(devloop, settings, tmp_path):
    async with LocalGitHub(tmp_path / "github") as github:
        app = github.app_settings()
        (tmp_path / "key.pem").write_text(app.private_key)
        (tmp_path / ".env").write_text(
            f"DEVLOOP_GITHUB_APP_ID={app.app_id}\nDEVLOOP_GITHUB_PRIVATE_KEY_PATH=key.pem\n"
            f"DEVLOOP_GITHUB_WEBHOOK_SECRET={app.webhook_secret}\nDEVLOOP_GITHUB_API_URL={app.api_url}\n"
        )
        async with shell.started(shell.DEVLOOP, "serve", "--port", 0, cwd=tmp_path, **settings) as server:
            url = re.search(r"http://[\d.:]+", await shell.printed(server, "listening"))[0]
            async with aiohttp.ClientSession() as session, session.get(f"{url}/healthz") as health:
                assert health.status == 200
            github.webhooks.url = f"{url}/webhook"
            repo = await github.create_repo("greeter")

            issue = await github.open_issue(repo, "Greeter", "Greet people.")

            while "devloop: shipped" not in issue.labels:
                assert server.returncode is None
                await asyncio.sleep(0.1)
            assert list(await github.tags(repo)) == ["shipped-v1-1"]
            pid = re.search(r"p-\w{6}", (await devloop("status")).out)[0]
            assert "token budget is now 8,000,000" in (await devloop("say", pid, "/budget tokens 8M")).out
            token = {"Authorization": f"Bearer {(tmp_path / 'data/api-token').read_text().strip()}"}
            async with aiohttp.ClientSession(headers=token) as session, session.get(f"{url}{PROJECTS}/{pid}") as reply:
                assert (await reply.json())["issue_url"] == github.issue_url(issue)
            assert "Another DevLoop is using" in (await devloop("run", "Another")).err
            server.send_signal(signal.SIGTERM)
            assert (await shell.ended(server)).code == 0


async def test_without_github_it_serves_the_api_and_logs_json_with_ids_and_no_token(settings, script, tmp_path):
    script["pm/init"] = ModelReply(status=401)
    settings |= {"DEVLOOP_LOG_FORMAT": "json", "DEVLOOP_PORT": 0}
    async with shell.started(shell.DEVLOOP, "serve", cwd=tmp_path, **settings) as server:
        way_in = await shell.printed(server, "Open the dashboard")
        url, token = re.search(r"http://[\d.:]+", way_in)[0], (tmp_path / "data/api-token").read_text().strip()
        async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {token}"}) as session:
            pid = (await (await session.post(REQUIREMENT, json={"text": f"Greet {token}"})).json())["id"]
            stream = Stream((await session.get(f"{PROJECTS}/{pid}/stream?after=0")).content)
            events = {name: data for _, name, data in await stream.through("human_intervention_needed")}
            _, writer = await asyncio.open_connection(*url.removeprefix("http://").split(":"))
            writer.write(f"GET /{token} not HTTP\r\n\r\n".encode())  # a library logs this line
            await session.get(f"{PROJECTS}/{token}")
            server.send_signal(signal.SIGTERM)

            ended = await shell.ended(server)  # with a reader attached
            writer.close()

    entries = [json.loads(line) for line in ended.err.splitlines()]
    by_event = {entry["event"]: entry for entry in entries}
    assert (ended.code, str(tmp_path / "data/api-token") in way_in) == (0, True)
    assert all(entry.keys() >= {"timestamp", "level", "event"} for entry in entries)
    assert by_event["agent.error"].items() >= {"project": pid, "call": events["agent.started"]["call_id"]}.items()
    assert by_event["project.state"]["blocked_reason"] == "provider"
    assert not re.search(f"{token[:16]}|pass=", way_in + ended.out + ended.err + json.dumps(events))


async def test_in_a_terminal_it_prints_a_link_that_signs_in_with_the_token_that_is_set(settings, tmp_path):
    ours, its = pty.openpty()
    serve = f'exec "$0" serve --port 0 > {os.ttyname(its)}'
    async with shell.started("sh", "-c", serve, shell.DEVLOOP, cwd=tmp_path, DEVLOOP_API_TOKEN="a-token", **settings):
        with os.fdopen(ours) as screen:
            lines = await asyncio.to_thread(lambda: screen.readline() + screen.readline())
            link = re.search(r"Open the dashboard: (\S+)", lines)[1]
            async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
                page = await browser.get(link)
                by_token = await browser.get(page.url.with_path(PROJECTS), headers={"Authorization": "Bearer a-token"})
    os.close(its)

    assert (page.status, page.url.path, by_token.status) == (200, "/", 200)
    assert not (tmp_path / "data/api-token").exists()
