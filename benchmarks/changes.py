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
    return [
        await _first_request(folder / "small", "a known repository", library.FILES),
        await _first_request(folder / "large", "a known repository of 1,000 files, with no written recipe,", _large()),
    ]


def _large():
    files = {"pyproject.toml": '[project]\nname = "slugs"\nversion = "1.0"\n\n[dependency-groups]\ndev = ["pytest"]\n'}
    for number in range(500):
        files[f"slugs/part{number}.py" if number else "slugs/__init__.py"] = f"{library.CODE}\n\nNUMBER = {number}\n"
    for number in range(1, 500):
        files[f"tests/test_part{number}.py"] = library.TESTS.replace("slugs\n", f"slugs.part{number} as slugs\n")
    return files


async def _first_request(folder, name, files):
    asked = asyncio.Queue()

    async def never_answer(_):
        asked.put_nowait(time.monotonic())
        await asyncio.Event().wait()

    async with LocalGitHub(folder / "github") as github, engine_with(never_answer, folder / "data") as (engine, _):
        repo, site = await github.create_repo("slugs"), Site(github, engine)
        await github.commit(repo, files)
        await site.restart(Pace())
        waits = []
        for _ in range(1 + SAMPLES):
            began = time.monotonic()
            issue = await github.open_issue(repo, *library.ISSUE.split("\n\n"), labels=["devloop"])
            waits.append(await asyncio.wait_for(asked.get(), 600) - began)
            await github.comment(issue, "/abandon")
            await site.settle(issue)
        await site.stop()
    first, *known = waits
    detail = f"the slowest of {SAMPLES} took {max(known):.2f} s; the first issue, with its baseline, {first:.2f} s"
    measured = f"From an issue on {name} to the first model request, in s"
    return Row(measured, statistics.median(known), at_most=2, detail=detail)
