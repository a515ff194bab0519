"""Measures how soon an issue on a repository that DevLoop already knows reaches a model."""

import asyncio
import statistics
import time

from benchmarks.rig import Row, engine_with
from devloop.github.settings import Pace
from devloop.testing import library
from devloop.testing.github import LocalGitHub
from tests.github.site import Site

SAMPLES = 5


async def measure(folder):
    asked = asyncio.Queue()

    async def never_answer(_):
        asked.put_nowait(time.monotonic())
        await asyncio.Event().wait()

    async with LocalGitHub(folder / "github") as github, engine_with(never_answer, folder / "data") as (engine, _):
        repo, site = await github.create_repo("slugs"), Site(github, engine)
        await github.commit(repo, library.FILES)
        await site.restart(Pace())
        waits = []
        for _ in range(1 + SAMPLES):
            began = time.monotonic()
            issue = await github.open_issue(repo, *library.ISSUE.split("\n\n"), labels=["devloop"])
            waits.append(await asyncio.wait_for(asked.get(), 120) - began)
            await github.comment(issue, "/abandon")
            await site.settle(issue)
        await site.stop()
    first, *known = waits
    detail = f"the slowest of {SAMPLES} took {max(known):.2f} s; the first issue, with its baseline, {first:.2f} s"
    measured = "From an issue on a known repository to the first model request, in s"
    return [Row(measured, statistics.median(known), at_most=2, detail=detail)]
