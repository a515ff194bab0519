"""Plays the scripted run with its data on a small disk, and fills that at some moments. It is run inside the namespace.

    python -m tests.crashes.cramped DISK ELSEWHERE CACHE_DIR TIMES

Prints, as JSON, what each filling led to.
"""

import asyncio
import json
import os
import random
import sys
from pathlib import Path

import pytest
import structlog

from devloop.store import files
from devloop.testing.model_server import ModelServer
from tests.crashes.moments import before_each_moment
from tests.crashes.outcome import differences, outcome
from tests.crashes.scripted_run import PLOT, engine_for, script, staged
from tests.crashes.small_disk import fill, make_room
from tests.github.site import until
from tests.support import shortcuts


class Filling:
    """Fills the disk at one of the moments in which the project is at work, counted from 0."""

    def __init__(self, disk, engine, number):
        self._disk, self._engine, self._number = disk, engine, number
        self._projects = set()
        engine.subscribe(lambda event: self._projects.add(event.project_id))
        self.moments = 0
        self.before = self.stopped_as = None
        self.was_told = False

    def watch(self, words):
        if "filler" not in words and self._is_at_work():
            self.moments += 1
            if self.moments - 1 == self._number:
                self.before = words
                fill(self._disk)

    async def relieve(self, story):
        """As the operator would, once the issue has told them."""
        await until(lambda: self.before)
        await until(lambda: not story.state.project.at_work)
        self.stopped_as = story.state.project.blocked_reason
        if self.stopped_as:
            await until(lambda: any("could not be written" in each.body for each in story.issue.app_comments[1:]))
            self.was_told = True
        make_room(self._disk)

    def _is_at_work(self):
        return any(self._engine.snapshot(project_id).project.at_work for project_id in self._projects)


async def play(disk, elsewhere, cache_dir, number):
    data_dir, github_dir = disk / "data", elsewhere / "github"
    async with ModelServer(script()) as model:
        engine = engine_for(data_dir, model, cache_dir)
        filling = Filling(disk, engine, number)
        async with staged(engine, github_dir) as (story, _):
            with before_each_moment(data_dir, filling.watch):
                relief = asyncio.create_task(filling.relieve(story) if number is not None else asyncio.sleep(0))
                async with asyncio.timeout(150):
                    await story.play()
                    await relief
                    await story.play()  # which answers with /resume
    result = outcome(data_dir, github_dir)
    files.remove(data_dir)
    files.remove(github_dir)
    return filling, result


async def main(disk, elsewhere, cache_dir, times):
    calm, expected = await play(disk, elsewhere, cache_dir, None)
    assert list(expected[PLOT.repository]["repository on GitHub"]["code"]) == sorted(PLOT.tags)
    dice, stretch = random.Random(0), calm.moments * 0.9 / times  # no two runs have just as many moments
    for index in range(times):
        filling, result = await play(disk, elsewhere, cache_dir, int(stretch * (index + dice.random())))
        seen = {"before": filling.before, "stopped_as": filling.stopped_as, "was_told": filling.was_told}
        print(json.dumps(seen | {"differences": differences(expected, result)}), flush=True)


if __name__ == "__main__":
    os.fsync = lambda _: None
    shortcuts.take(pytest.MonkeyPatch())
    renderer = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    structlog.configure([renderer], logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    asyncio.run(main(*map(Path, sys.argv[1:4]), int(sys.argv[4])))
