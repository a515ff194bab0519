"""Makes 50 different changes to one repository at once, each from its issue to its pull request."""

import asyncio
import time

from benchmarks.bot import Sender, p99_ms, serving
from benchmarks.rig import Row, script_for_changes
from devloop.store import layout
from devloop.testing import library
from devloop.testing.github import LocalGitHub
from devloop.testing.model_server import ModelServer

CHANGES = 50
PATIENCE_S = 600
PLANNING = f"data/companies/*/projects/*/{layout.agent_state('pm')}"
INSTALL, TEST = "mkdir .venv", "run_tests.py"
RECIPE = f"{library.FILES['.github/devloop.yml']}  install: {INSTALL}\n"


async def measure(folder, changes=CHANGES):
    script, all_begun = script_for_changes(), asyncio.Event()

    async def answer(request):
        await all_begun.wait()  # or the first would have shipped before the last began
        return await script(request)

    async with (
        LocalGitHub(folder / "github") as github,
        ModelServer(answer) as model,
        serving(folder, github, model, max_active_projects=changes, cache_dir=folder / "cache") as server,
    ):
        sender, repo = await Sender.of(github), await github.create_repo("slugs")
        await github.commit(repo, library.FILES | {".github/devloop.yml": RECIPE})
        github.webhooks.url = f"{server.url}/webhook"
        title, body = library.ISSUE.split("\n\n")

        async def make_changes():
            for number in range(changes):
                await github.open_issue(repo, title, f"{body} (Report {number}.)", labels=["devloop"])
            await _until(lambda: len(list(folder.glob(PLANNING))) == changes)
            baselines = _runs_of(TEST, server)  # nothing else has been run yet
            all_begun.set()
            await _until(lambda: len(repo.pulls) == changes)
            return baselines

        began, idle_cpu_s, making = time.monotonic(), server.cpu_s, asyncio.create_task(make_changes())
        waits = await asyncio.to_thread(asyncio.run, sender.send(server.url, until=making.done, gap_s=0.05))
        baselines, took_s = making.result(), time.monotonic() - began
        peak_mb, cpu_s = server.peak_mb, server.cpu_s - idle_cpu_s
    downloads = len(list(folder.glob("data/repositories/*.git/objects/pack/*.pack")))  # each is kept as a pack
    gits = sum("git" in argv for argv in server.started)
    each = f"in {took_s:.0f} s; each took {cpu_s / changes:.2f} s of the bot's CPU, and {gits / changes:.0f} gits"
    proven = sum(not pull.draft for pull in repo.pulls)
    return [
        Row(f"{changes} changes on one repository: proven pull requests", proven, at_least=changes, detail=each),
        _once("Clones", downloads),
        _once("Installs", _runs_of(INSTALL, server)),
        _once("Baselines", baselines),
        Row("The bot's peak resident memory, MB", peak_mb, at_most=400),
        Row("Webhook p99 meanwhile, ms", p99_ms(waits), at_most=250, detail=f"of {len(waits):,}"),
    ]


def _runs_of(command, server):
    return sum(command in " ".join(argv) for argv in server.started if "git" not in argv)


def _once(what, count):
    assert count, f"{what} can't be seen."
    return Row(what, count, at_most=1)


async def _until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.1)
