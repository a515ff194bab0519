"""Many projects at once, within limits on writes, on a clock that the test moves."""

import asyncio
import time

import pytest

from devloop.engine.services import Options
from devloop.github.settings import Pace
from devloop.testing.github import LocalGitHub
from tests.github.mirror.reading import TAG, busiest, keys

PATIENCE_S = 1200


class Clock:
    def __init__(self):
        self.now = time.time()
        self._sleepers = {}

    async def sleep(self, seconds):
        if seconds <= 0:
            return
        woken = asyncio.Event()
        self._sleepers[woken] = self.now + seconds
        await woken.wait()

    def advance(self, seconds):
        self.now += seconds
        for woken in [woken for woken, at in self._sleepers.items() if at <= self.now]:
            del self._sleepers[woken]
            woken.set()

    async def run_until(self, condition, github):
        """Second by second, and on towards the next alarm while no request comes."""
        quiet, seen = 0, len(github.requests)
        while not condition():
            await asyncio.sleep(0.02)
            quiet, seen = quiet + 1 if seen == len(github.requests) else 0, len(github.requests)
            next_s = min(self._sleepers.values(), default=self.now) - self.now
            self.advance(1 if quiet < 5 else max(1, min(next_s, 60)))


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def github(tmp_path, clock):
    async with LocalGitHub(tmp_path / "github", now=lambda: clock.now) as github:
        yield github


@pytest.fixture
def options():
    return Options(max_active_projects=20)


def only_shows_progress(write):
    return write.line.startswith("PATCH") and any(f"DevLoop: {word}" in write.body for word in ("Planning", "Building"))


@pytest.mark.extended
async def test_a_dozen_projects_that_ship_at_once_are_all_shown_within_the_limits(github, site, stand_ins, clock):
    count, per_minute, per_hour = 12, 20, 120
    github.limits.writes_per_minute, github.limits.writes_per_hour = per_minute, per_hour
    pace = Pace(sleep=clock.sleep, timeout_s=PATIENCE_S, writes_per_minute=per_minute, writes_per_hour=per_hour)
    await site.restart(pace=pace)
    repos = [await github.create_repo(f"shop-{number}") for number in range(count + 1)]
    stand_ins.may_code.clear()
    issues = [await github.open_issue(repo, "A greeter") for repo in repos[:count]]

    async with asyncio.timeout(PATIENCE_S):
        await clock.run_until(lambda: all(issue.labels for issue in issues), github)
        stand_ins.may_code.set()
        await site.engine.at_rest()
        await clock.run_until(lambda: len(github.writes) >= 6 * count, github)
        await site.restart(pace=pace)
        unclear, asked_at = await github.open_issue(repos[count], "A greeter?"), len(github.writes)
        await site.bot.handed_over()
        await site.engine.at_rest()
        caught_up = asyncio.create_task(site.bot.caught_up())
        await clock.run_until(caught_up.done, github)

    for repo, issue in zip(repos, issues, strict=False):
        assert (issue.labels, issue.reactions, keys(issue)) == (["devloop: shipped"], ["eyes"], ["status", "notice-1"])
        assert "DevLoop: Shipped" in issue.comments[0].body
        assert (list(await github.tags(repo)), len(repo.releases), len(repo.check_runs)) == ([TAG], 1, 2)
    times, edits = [write.at for write in github.writes], [w.at for w in github.writes if only_shows_progress(w)]
    assert (Pace.writes_per_minute, Pace.writes_per_hour) == (80, 500), "GitHub's own limits are the defaults"
    assert len(times) > per_hour
    assert github.limits.refused == 0
    assert busiest(times, 60) <= per_minute
    assert busiest(times, 3600) <= per_hour
    assert busiest(edits, 60) <= per_minute / 2
    assert busiest(edits, 3600) <= per_hour / 2
    question = next(index for index, write in enumerate(github.writes) if "Which one?" in write.body)
    assert "Which one?" in unclear.comments[-1].body
    assert not any(map(only_shows_progress, github.writes[asked_at:question]))
