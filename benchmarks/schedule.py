"""Measures a build's time against its critical path, with a model that takes 5 to 30 seconds for each answer."""

import asyncio
import random
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from graphlib import TopologicalSorter
from multiprocessing import get_context

from benchmarks.rig import Row, commands_timed, covered, engine_with, layered, quieten, script_for
from devloop.testing.driver import Driver
from tests.support import words

SIZES = (12, 30)
DELAYS_S = (5, 30)


async def measure(folder):
    """Builds both sizes at once. They mostly sleep, and what each takes from the other can only raise its ratio."""
    alone = await _build(folder / "alone", layered(1), (0, 0))
    with ProcessPoolExecutor(len(SIZES), get_context("spawn"), initializer=quieten) as pool:
        builds = (pool.submit(_measure, folder / str(count), count, alone) for count in SIZES)
        return await asyncio.gather(*map(asyncio.wrap_future, builds))


def _measure(folder, count, alone):
    units = layered(count)
    build = asyncio.run(_build(folder, units, DELAYS_S))
    # No unit's programs can take less than those of the smallest suite on an idle machine, or the quickest here.
    proof_s = min(each.proof_s(unit_id) for each in (alone, build) for unit_id in each.delays if unit_id)
    weights = {unit.id: max(build.delays[unit.id].values()) + proof_s for unit in units}
    whole, scaffold_s = build.delays[None], min(alone.scaffold_s, build.scaffold_s)
    start_s = whole["pm"] + whole["architect"] + scaffold_s
    path_s = start_s + _longest_path(units, weights) + max(whole["reviewer"], alone.cases_s)
    detail = (
        f"{build.took_s:.1f} s; critical path {path_s:.1f} s, with {scaffold_s:.1f} s for the scaffold "
        f"and {proof_s:.1f} s for each verdict"
    )
    return Row(f"Build time over its critical path, {count} units", build.took_s / path_s, at_most=1.05, detail=detail)


class _Build:
    """Holds a build's delays by unit and role, its moments, and the spans in which its sandboxed programs ran."""

    def __init__(self):
        self.delays, self.moments, self.spans, self.took_s = defaultdict(dict), {}, [], 0

    def note(self, event):
        self.moments[event.name, event.data.get("agent"), event.data.get("unit_id")] = time.monotonic()

    def proof_s(self, unit_id):
        written = max(self.moments["answered", role, unit_id] for role in ("coder", "tester"))
        return covered(self.spans, written, self.moments["unit.result", None, unit_id])

    @property
    def scaffold_s(self):
        first = min(when for key, when in self.moments.items() if key[:2] == ("agent.started", "coder"))
        return covered(self.spans, self.moments["answered", "architect", None], first)

    @property
    def cases_s(self):
        began, ended = (self.moments[name, "integrator", None] for name in ("agent.started", "agent.done"))
        return covered(self.spans, began, ended)


async def _build(folder, units, delays_s):
    script, build = script_for(units), _Build()

    async def slowly(request):
        role, unit_id = request.call.role, request.call.unit_id
        assert role not in build.delays[unit_id], "the critical path has one answer for each role and unit"
        build.delays[unit_id][role] = random.Random(f"{role} {unit_id}").uniform(*delays_s)
        await asyncio.sleep(build.delays[unit_id][role])
        build.moments["answered", role, unit_id] = time.monotonic()
        return await script(request)

    async with engine_with(slowly, folder) as (engine, _):
        engine.subscribe(build.note)
        with commands_timed() as build.spans:
            began = time.monotonic()
            project = await Driver.build(engine, words.REQUIREMENT)
            build.took_s = time.monotonic() - began
    assert project.outcome == "shipped", project.told
    return build


def _longest_path(units, weights):
    needs, ends = {unit.id: unit.depends_on for unit in units}, {}
    for unit_id in TopologicalSorter(needs).static_order():
        ends[unit_id] = max(map(ends.get, needs[unit_id]), default=0) + weights[unit_id]
    return max(ends.values())
