"""Runs 200 projects in progress at once, each from an issue of its own repository to a pushed tag."""

import asyncio
import time

import aiohttp

from benchmarks.bot import TOKEN, Sender, p99_ms, serving
from benchmarks.rig import Row, layered, script_for
from devloop.testing.github import LocalGitHub
from devloop.testing.model_server import ModelServer
from tests.support import words

PROJECTS = 200
PATIENCE_S = 3600


async def measure(folder):
    script, all_begun = script_for(layered(1)), asyncio.Event()

    async def answer(request):
        await all_begun.wait()  # or the first would have shipped before the last began
        return await script(request)

    async with (
        LocalGitHub(folder / "github") as github,
        ModelServer(answer) as model,
        serving(folder, github, model, max_active_projects=PROJECTS) as server,
        aiohttp.ClientSession(server.url, headers={"Authorization": f"Bearer {TOKEN}"}) as api,
    ):
        sender, began = await Sender.of(github), time.monotonic()
        repos = [await github.create_repo(f"words-{number}") for number in range(PROJECTS)]
        github.webhooks.url = f"{server.url}/webhook"
        for repo in repos:
            await github.open_issue(repo, "Words", words.REQUIREMENT)
        await _until_counted(api, "prd_drafting")
        all_begun.set()
        shipping = asyncio.create_task(_until_pushed(api, github, repos))
        waits = await asyncio.to_thread(asyncio.run, sender.send(server.url, until=shipping.done, gap_s=0.2))
        pushed, peak_mb = shipping.result(), server.peak_mb
    took = f"in {time.monotonic() - began:.0f} s"
    return [
        Row(f"{PROJECTS} projects at once: tags pushed", pushed, at_least=PROJECTS, detail=took),
        Row("Meanwhile, webhook p99, ms", p99_ms(waits), at_most=100, detail=f"of {len(waits):,}"),
        Row("The bot's peak resident memory, MB", peak_mb, at_most=400),
    ]


async def _count(api, status):
    async with api.get("/api/devloop/projects", params={"status": status, "limit": 1}, raise_for_status=True) as got:
        return (await got.json())["total"]


async def _until_counted(api, status):
    async with asyncio.timeout(PATIENCE_S):
        while await _count(api, status) < PROJECTS:
            await asyncio.sleep(1)


async def _until_pushed(api, github, repos):
    deadline = time.monotonic() + PATIENCE_S
    while True:
        pushed = sum((github.git_dir(repo) / "refs/tags/shipped-v1-1").exists() for repo in repos)
        if pushed + await _count(api, "blocked") >= PROJECTS or time.monotonic() > deadline:
            return pushed
        await asyncio.sleep(1)
