"""Measures the cost of one more event, bug, version or unit in a project that has ten times as many."""

import statistics
import time
from unittest.mock import patch

from benchmarks.rig import UNIT_IDS, Row, cpu_s, in_process_engine, layered, script_for
from devloop.engine.rules.bugs import open_bug
from devloop.records.events import AgentStream
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from devloop.testing.github.forge import Forge
from tests.github.site import Site
from tests.support import words

FLAT = 1.5
SAMPLES = 100
UNITS, VERSIONS = 6, 5


async def measure(folder):
    async with in_process_engine(script_for(layered(1)), folder / "logs") as engine:
        events = await _one_more(engine, _add_event, 10_000)
        bugs = await _one_more(engine, _add_bug, 500)
    with patch.object(Forge, "save"):  # the local GitHub would write all its history at each request
        versions = await _one_more_version(folder / "versions")
    units = [await _cpu_per_unit_s(folder / str(count), count) for count in (UNITS, 10 * UNITS)]
    return [
        _row("One more event, at 100,000 over 10,000", *events),
        _row("One more bug, at 5,000 over 500", *bugs),
        _row(f"The CPU time of one more version on GitHub, at {10 * VERSIONS} over {VERSIONS}", *versions),
        _row(f"The CPU time per unit, at {10 * UNITS} over {UNITS}", *units),
    ]


def _row(measure, few_s, many_s):
    return Row.ratio(measure, 1000 * many_s, 1000 * few_s, "ms", at_most=FLAT)


def _add_event(step):
    step.emit(AgentStream("coder", None, "One more line.\n"))


def _add_bug(step):
    open_bug(step, title="It says the wrong word.", source="human", detail="", affected_units=[])


async def _one_more(engine, add, few):
    """Times one more addition to a small and a large project.

    The two projects take turns, so that both meet the same disk.
    """
    projects = [await Driver.build(engine, words.REQUIREMENT) for _ in range(2)]
    for project, count in zip(projects, (few, 10 * few), strict=True):
        for _ in range(count // 500):
            await _timed_step(project, add, 500)
    samples = [[await _timed_step(project, add, 1) for project in projects] for _ in range(SAMPLES)]
    return [statistics.median(each) for each in zip(*samples, strict=True)]


async def _timed_step(project, add, times):
    async with project.engine.borrowed(project.id) as store:
        began = time.monotonic()
        async with store.step() as step:
            for _ in range(times):
                add(step)
        return time.monotonic() - began


async def _one_more_version(folder):
    """Gives the median of the last three versions, at few and at many. The local GitHub's time is in it too."""
    script, took = script_for(layered(1)), []
    script["architect"] = words.patch()
    async with LocalGitHub(folder / "github") as github, in_process_engine(script, folder / "data") as engine:
        await (site := Site(github, engine)).restart()
        issue = await github.open_issue(await github.create_repo("words"), "Words", words.REQUIREMENT)
        await site.settle(issue)
        for number in range(2, 10 * VERSIONS + 1):
            script["pm/incremental"] = words.revision(f"It is said in {number} ways.")
            began = cpu_s()
            await github.comment(issue, "Say it in one more way.")
            assert (await site.settle(issue)).shipped_tag.startswith(f"shipped-v{number}-")
            took.append(cpu_s() - began)
        await site.stop()
    return [statistics.median(took[: count - 1][-3:]) for count in (VERSIONS, 10 * VERSIONS)]


async def _cpu_per_unit_s(folder, count):
    *others, entry = UNIT_IDS[:count]
    units = [*map(words.unit, others), words.unit(entry, needs=others)]
    async with in_process_engine(script_for(units), folder / "data") as engine:
        began = time.process_time()
        project = await Driver.build(engine, words.REQUIREMENT)
        assert project.outcome == "shipped", project.told
        return (time.process_time() - began) / count
