"""Measures DevLoop's own time for one attempt at a unit: all of it but the programs that it runs in sandboxes."""

import statistics
import time
from itertools import pairwise

from benchmarks.rig import UNIT_IDS, Row, commands_timed, covered, engine_with, script_for
from devloop.testing.driver import Driver
from tests.support import words


async def measure(folder):
    """Takes the median time from the start of one unit in a chain to the next, so the commit is included."""
    ids, starts = UNIT_IDS[:16], []
    units = [words.unit(ids[0]), *(words.unit(unit_id, needs=[before]) for before, unit_id in pairwise(ids))]

    def note(event):
        if event.name == "unit.state" and event.data["to"] == "coding":
            starts.append(time.monotonic())

    async with engine_with(script_for(units), folder) as (engine, _):
        engine.subscribe(note)
        with commands_timed() as spans:
            project = await Driver.build(engine, words.REQUIREMENT)
    assert project.outcome == "shipped", project.told
    own_s = statistics.median(end - start - covered(spans, start, end) for start, end in pairwise(starts))
    share = own_s / statistics.median(end - start for start, end in pairwise(starts))
    detail = f"{share:.0%} of an attempt whose model answers at once"
    return [Row("DevLoop's own time per unit attempt, ms", 1000 * own_s, at_most=150, detail=detail)]
