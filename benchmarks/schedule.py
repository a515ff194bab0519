"""Measures a build's time against its lower bound, with a model that takes 5 to 30 seconds for each answer."""

import asyncio
import os
import random
import time
from collections import defaultdict
from graphlib import TopologicalSorter

from benchmarks.rig import Row, childrens_cpu_s, commands_timed, covered, engine_with, layered, script_for
from devloop.testing.driver import Driver
from tests.support import words


async def measure(folder):
    async with engine_with(script_for(layered(1)), folder / "warm") as (engine, _):
        await Driver.build(engine, words.REQUIREMENT)  # which installs the packages
    return [await _build(folder / str(count), layered(count)) for count in (12, 30)]


async def _build(folder, units):
    script, delays, moments = script_for(units), defaultdict(dict), {}

    async def slowly(request):
        role, unit_id = request.call.role, request.call.unit_id
        delays[unit_id][role] = random.Random(f"{role} {unit_id}").uniform(5, 30)
        await asyncio.sleep(delays[unit_id][role])
        return await script(request)

    def note(event):
        if event.name in ("agent.started", "agent.done", "unit.result"):
            moments[event.name, event.data.get("agent"), event.data["unit_id"]] = time.monotonic()

    async with engine_with(slowly, folder) as (engine, _):
        engine.subscribe(note)
        with commands_timed() as spans:
            began, cpu_s = time.monotonic(), childrens_cpu_s()
            project = await Driver.build(engine, words.REQUIREMENT)
            took_s, cpu_s = time.monotonic() - began, childrens_cpu_s() - cpu_s
    assert project.outcome == "shipped", project.told

    def testing_s(unit_id):
        written = max(moments["agent.done", role, unit_id] for role in ("coder", "tester"))
        return covered(spans, written, moments["unit.result", None, unit_id])

    # The suites are alike, so the quickest verdict is what each needs when it has the machine to itself.
    test_s = min(testing_s(unit.id) for unit in units)
    weights = {unit.id: max(delays[unit.id].values()) + test_s for unit in units}
    l2_s = covered(spans, moments["agent.started", "integrator", None], moments["agent.done", "integrator", None])
    path_s = sum(delays[None].values()) + _longest_path(units, weights) + l2_s
    bound_s = max(path_s, cpu_s / os.cpu_count())
    detail = f"{took_s:.1f} s; critical path {path_s:.1f} s; CPU ÷ cores {cpu_s / os.cpu_count():.1f} s"
    return Row(f"Build time over its lower bound, {len(units)} units", took_s / bound_s, at_most=1.05, detail=detail)


def _longest_path(units, weights):
    needs, ends = {unit.id: unit.depends_on for unit in units}, {}
    for unit_id in TopologicalSorter(needs).static_order():
        ends[unit_id] = max(map(ends.get, needs[unit_id]), default=0) + weights[unit_id]
    return max(ends.values())
