"""Measures what finished projects cost a server that has nothing to do with them."""

import asyncio
import statistics
import time

import aiohttp

from benchmarks.bot import TOKEN, serving
from benchmarks.rig import Row, engine_with, layered, script_for
from devloop.engine.catalog_scan import SETTLED_AFTER_NS
from devloop.store import layout
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from tests.support import words

FEW, MANY, STARTS = 10, 5000, 2


async def measure(folder):
    async with engine_with(script_for(layered(1)), folder / "one") as (engine, model):
        project = await Driver.build(engine, words.REQUIREMENT)
        assert project.outcome == "shipped", project.told
        async with LocalGitHub(folder / "github") as github:
            few, many = [await _serve(folder / str(count), project, count, github, model) for count in (FEW, MANY)]
    first = f"; the first start with no index, {many['first']:.1f} s"
    return [
        Row(f"Start-up with {MANY:,} projects, over {FEW}", *_ratio(many["start"], few["start"], "s", first)),
        Row(f"The list's first page with {MANY:,}, over {FEW}", *_ratio(many["page"], few["page"], "ms")),
    ]


def _ratio(many, few, unit, more=""):
    return many / few, 2, None, f"{many:.1f} {unit} over {few:.1f} {unit}{more}"


async def _serve(folder, project, count, github, model):
    for number in range(count):
        _copy(project, folder / f"data/companies/local/projects/p-{number:06}")
    await asyncio.sleep(SETTLED_AFTER_NS / 1e9)
    starts, pages = [], []
    for _ in range(1 + STARTS):
        async with serving(folder, github, model) as server:
            starts.append(server.start_up_s)
            pages.append(await _first_page_ms(server.url, count))
    return {"first": starts[0], "start": statistics.median(starts[1:]), "page": statistics.median(pages[1:])}


def _copy(project, root):
    """Copies only the files that tell a project's state. Its code, pages and git would take gigabytes."""
    state = (layout.PROJECT, layout.UNITS, layout.PROGRESS, layout.CHANGE, layout.INBOX, layout.PRD, layout.SDD)
    for name in (*state, ".git/HEAD"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text((project.root / name).read_text().replace(project.id, root.name))


async def _first_page_ms(url, count):
    waits = []
    async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {TOKEN}"}) as api:
        for _ in range(50):
            began = time.monotonic()
            async with api.get("/api/devloop/projects", params={"limit": FEW}) as got:
                page = await got.json()
            waits.append(time.monotonic() - began)
    assert (page["total"], [item["status"] for item in page["items"]]) == (count, ["shipped"] * FEW), page
    return 1000 * statistics.median(waits)
