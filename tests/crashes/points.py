"""Stops a scripted run at its moments, and resumes it from each.

The run is played once. A stop is an image of the bot's and GitHub's folders at one moment, so it is as hard as a kill:
nothing that the bot does afterwards is in it.
"""

import asyncio
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from devloop.store import files, layout
from devloop.store.data_dir import DataDir
from devloop.testing.model_server import ModelServer
from tests.crashes.images import Disk
from tests.crashes.moments import before_each_moment, is_draft
from tests.crashes.outcome import differences, outcome
from tests.crashes.scripted_run import Scenario, engine_for, requests_to, staged

_PATIENCE_S = 120
_GITHUB_AT_WORK = re.compile(r"github/.*(\.lock|/tmp_objdir-[^/]*)$")  # its git would outlive the bot


@dataclass
class Point:
    number: int
    before: str
    asked: list  # the model requests so far
    image: dict = field(repr=False)

    def __str__(self):
        return f"moment {self.number}, before {self.before}"


@dataclass
class Run:
    scenario: Scenario
    cache_dir: Path
    moments: list = field(default_factory=list)
    points: list = field(default_factory=list)  # one for each of the wanted moments that differs from the one before
    asked: list = field(default_factory=list)
    outcome: dict = field(default_factory=dict)
    github_calls: int = 0


async def play(scenario, folder, cache_dir, wanted=lambda words: True):
    run, disk = Run(scenario, cache_dir), Disk(folder)

    def stop(words):
        run.moments.append(words)
        if wanted(words):
            while any(map(_GITHUB_AT_WORK.match, image := disk.image())):
                time.sleep(0.005)
            if not run.points or image is not run.points[-1].image:
                run.points.append(Point(len(run.moments), words, requests_to(model), image))

    async with ModelServer(run.scenario.script()) as model:
        engine = engine_for(folder / "data", model, cache_dir)
        with before_each_moment(folder, stop):
            async with staged(engine, folder / "github", scenario.plot) as (story, github):
                assert await story.play(), story.state.stop
            stop("the end")
    run.asked, run.github_calls = requests_to(model), len(github.requests)
    run.outcome = outcome(folder / "data", folder / "github")
    return run


async def restarted(run, folder):
    """The points, each after the engine's start-up, in groups whose folders it has made the same, byte for byte.

    Half-written temporary files don't part two points: a group's image has those of all its members.
    """
    disk, groups = Disk(folder), {}
    async with ModelServer(run.scenario.script()) as model:
        for point in run.points:
            image = point.image
            if any(path.endswith(f"/{layout.STEP}") for path in image):
                disk.restore(image)
                async with engine_for(folder / "data", model, run.cache_dir).running():
                    image = disk.image()
            whole = frozenset(item for item in image.items() if not is_draft(item[0]))
            merged, members = groups.setdefault(whole, ({}, []))
            merged |= image
            members.append(point)
    return list(groups.values())


async def resume(run, image, points, folder):
    """What goes wrong, if the story is taken up from this image of those points."""
    Disk(folder).restore(image)
    async with ModelServer(run.scenario.script()) as model:
        engine = engine_for(folder / "data", model, run.cache_dir)
        stage = staged(engine, folder / "github", run.scenario.plot, thrifty=True)
        try:
            async with asyncio.timeout(_PATIENCE_S), stage as (story, _):
                paid = _answered_requests(folder / "data")
                await story.play()
        except Exception as error:  # noqa: BLE001 - one point's failure must not hide the others'
            return [f"{points[0]}: {error!r}"]
    problems = differences(run.outcome, outcome(folder / "data", folder / "github"))
    problems += {line for point in points for line in _wasted(run.asked, point.asked, paid, requests_to(model))}
    if not problems:
        files.remove(folder)
    return [f"{points[0]}: {problem}" for problem in problems]


def _answered_requests(data_dir):
    return sum(folder.project().total_usage.requests for folder in DataDir(data_dir).folders())


def _wasted(needed, before, paid, after):
    """Only an agent's latest request can have been in flight, and not even that once its tokens were counted."""
    latest = dict(before).items()
    yield from (f"asked again: {request}" for request in after if request in before and request not in latest)
    if paid + len(after) != len(needed):
        yield f"asked again: {paid} requests were paid for and {len(after)} followed, but {len(needed)} are needed"
