"""`devloop serve`."""

import asyncio
import re
import signal

import aiohttp

from devloop.testing.github import LocalGitHub
from tests.support import shell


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
            assert "token_budget is now 8,000,000" in (await devloop("say", pid, "/budget tokens 8M")).out
            assert "Another DevLoop is using" in (await devloop("run", "Another")).err
            server.send_signal(signal.SIGTERM)
            assert (await shell.ended(server)).code == 0
