"""Measures the cost of one more event, bug or unit in a project that has ten times as many."""

import statistics
import time

from benchmarks.rig import UNIT_IDS, Row, engine_with, layered, script_for
from devloop.engine.rules.bugs import open_bug
from devloop.records.events import AgentStream
from devloop.testing.driver import Driver
from tests.support import words

FLAT = 1.5
SAMPLES = 200


async def measure(folder):
    async with engine_with(script_for(layered(1)), folder / "logs") as (engine, _):
        events = await _one_more(engine, _add_event, 10_000)
        bugs = await _one_more(engine, _add_bug, 500)
    units = [await _cpu_per_unit_s(folder / str(count), count) for count in (10, 100)]
    return [
        _row("One more event, at 100,000 over 10,000", *events),
        _row("One more bug, at 5,000 over 500", *bugs),
        _row("DevLoop's CPU time per unit, at 100 over 10", *units),
    ]


def _row(measure, few_s, many_s):
    return Row(measure, many_s / few_s, at_most=FLAT, detail=f"{1000 * many_s:.1f} ms over {1000 * few_s:.1f} ms")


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


async def _cpu_per_unit_s(folder, count):
    *others, entry = UNIT_IDS[:count]
    units = [*map(words.unit, others), words.unit(entry, needs=others)]
    async with engine_with(script_for(units), folder) as (engine, _):
        began = time.process_time()
        project = await Driver.build(engine, words.REQUIREMENT)
        assert project.outcome == "shipped", project.told
        return (time.process_time() - began) / count
