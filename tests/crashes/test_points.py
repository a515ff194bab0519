"""A seeded sample of the points at which a scripted run can be stopped. `every_point.py` has them all."""

import itertools
import random
import re
from collections import Counter
from dataclasses import replace

import pytest

from devloop.engine.calls.journal import CallJournal
from devloop.github.inbound.missed import Missed
from devloop.github.mirror import thread
from devloop.store import layout
from tests.crashes import points
from tests.crashes.scripted_change import CHANGE
from tests.crashes.scripted_run import NEW_SOFTWARE

SHARE = 1 / 400
FOR_LOSSES = re.compile("rename data/github/deliveries/lanes/|open .*/agent-state/|the end")
# A change is stopped before the nth moment that matches. Drafts and shipping are the same code as new software's.
OF_A_CHANGE = {
    "fetch": (r"rename data/repositories/.*/fetches/", 2),
    "baseline": (r"rename .*/baseline-", 1),
    "push": (r"rename .*/mirror/branch.json", 2),
    "a later draft": (r"rename .*/draft/tester-1/draft.json", 1),
    "the last push": (r"^git .*push", 2),
}


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_stopped_anywhere_it_comes_to_the_same_end_and_each_kind_of_loss_would_show(tmp_path, cache_dir):
    dice, moments, drawn = random.Random(0), itertools.count(1), []

    def wanted(words):
        number = next(moments)
        drawn.extend([number] * (dice.random() < SHARE))
        return number in drawn or FOR_LOSSES.match(words)

    run = await points.play(NEW_SOFTWARE, tmp_path / "run", cache_dir, wanted)

    # A moment that left nothing new behind is stood for by the point before it.
    sample = {max(at for at, point in enumerate(run.points) if point.number <= number) for number in drawn}
    groups = await points.restarted(replace(run, points=[run.points[at] for at in sample]), tmp_path / "start-up")
    problems = [await points.resume(run, *group, tmp_path / str(index)) for index, group in enumerate(groups)]

    assert len(groups) >= 3
    assert not any(problems), problems
    [end] = run.outcome.values()
    shown = end["GitHub"]
    assert [len(shown[kind]) for kind in ("threads", "releases", "check runs")] == [2, 2, 4]
    assert end["own repository"]["fsck"] == end["repository on GitHub"]["fsck"] == ""
    assert shown["markers used twice"] == end["unheard or heard twice"] == []
    await _losses_are_noticed(run, tmp_path)


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_a_change_that_is_stopped_comes_to_the_same_trees_and_branch(tmp_path, cache_dir):
    due, seen = dict(OF_A_CHANGE), Counter()

    def wanted(words):
        seen.update(kind for kind, (pattern, _) in due.items() if re.search(pattern, words))
        return [due.pop(kind) for kind, (_, count) in list(due.items()) if seen[kind] == count]

    run = await points.play(CHANGE, tmp_path / "run", cache_dir, wanted)
    problems = [await points.resume(run, each.image, [each], tmp_path / str(each.number)) for each in run.points]

    assert not due, "the run never came to these"
    assert not any(problems), problems
    [end] = run.outcome.values()
    product = end["product"]
    assert product["branches"]["devloop/issue-1"] == product["versions"]["shipped-v2-2"]
    assert re.findall("Say .*", product["versions"]["shipped-v2-2"]) == ["Say yo", "Say hi"]
    assert (len(end["GitHub"]["pull requests"]), product["fsck"], end["unheard or heard twice"]) == (1, "", [])


async def _losses_are_noticed(run, tmp_path):
    """Breaks each safeguard in turn, which shows that the comparison can fail."""
    end = run.points[-1]
    undelivered = next(point for point in run.points if b'"body":"/sign-off"' in point.image["github/world.json"][1])
    journal = layout.call_journal("coder@word-be")
    answered = [point for point in run.points if _has_lines(point, journal, at_least=4)][-1]
    unposted = replace(end, image={path: file for path, file in end.image.items() if "posted.json" not in path})
    an_object = next(path for path in end.image if re.fullmatch(r"github/.*/objects/\w\w/\w+", path))
    garbled = replace(end, image=end.image | {an_object: (0o444, b"garbled")})

    async def nothing(*_):
        return None

    async def problems(point, *sabotage):
        with pytest.MonkeyPatch.context() as patch:
            if sabotage:
                assert not await problems(point)
                patch.setattr(*sabotage)
            return str(await points.resume(run, point.image, [point], tmp_path / "resumed"))[1:-1]

    assert "unheard or heard twice: ['/sign-off']" in await problems(undelivered, Missed, "fetch", nothing)
    assert "asked again" in await problems(answered, CallJournal, "recall", lambda *_: None)
    assert "markers used twice" in await problems(unposted, thread, "find_comment", nothing)
    assert "repository on GitHub: fsck" in await problems(garbled)


def _has_lines(point, name, at_least):
    return any(path.endswith(name) and file[1].count(b"\n") >= at_least for path, file in point.image.items())
