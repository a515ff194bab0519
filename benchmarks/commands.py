"""Measures how long the commands take that a person expects to answer at once."""

import statistics
import sys
import time

from benchmarks.rig import Row, engine_with, layered, script_for
from devloop.testing.driver import Driver
from tests.support import shell, words


async def measure(folder):
    async with engine_with(script_for(layered(1)), folder / "data") as (engine, _):
        for _ in range(10):
            await Driver.build(engine, words.REQUIREMENT)
    bare_s, rows = await _median_s(folder, sys.executable, "-c", "pass"), []
    for word in ("--help", "status"):
        took_s = await _median_s(folder, shell.INSTALLED, word)
        rows.append(
            Row(f"`devloop {word}`, s", took_s, at_most=0.5, detail=f"{took_s / bare_s:.0f} × `python -c pass`")
        )
    return rows


async def _median_s(folder, *argv):
    times = []
    for _ in range(9):
        began = time.monotonic()
        ended = await shell.run(*argv, cwd=folder, DEVLOOP_DATA_DIR="data")
        times.append(time.monotonic() - began)
        assert ended.code == 0, ended
    return statistics.median(times)
