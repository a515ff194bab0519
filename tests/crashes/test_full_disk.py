"""A disk that is really full suspends the project, and `/resume` finishes it once there is room."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from devloop.store.folder import ProjectFolder
from devloop.testing.script import DONE
from devloop.testing.scripted import reply, write
from tests.crashes.small_disk import fill, make_room, small_disk
from tests.github.site import until
from tests.support import shell, words

CHECKOUT = Path(__file__).parents[2]
FILLINGS = int(os.environ.get("DEVLOOP_TEST_FILLINGS", "1"))
MIB = 2**20


@pytest.fixture
async def disk(tmp_path):
    async with small_disk(tmp_path / "disk") as disk:
        yield disk


@pytest.fixture
def devloop(disk, tmp_path, script, model, cache_dir):
    script["architect/generate"] = words.design()
    script["coder"] = words.codes()
    script["tester"] = words.checks()
    settings = {"DEVLOOP_MODEL": "openai:stand-in", "DEVLOOP_MODEL_BASE_URL": model.url, "DEVLOOP_RETRY_BUDGET": 1}
    settings |= {"DEVLOOP_DATA_DIR": disk.path / "data", "DEVLOOP_CACHE_DIR": cache_dir, "TMPDIR": disk.path}

    async def run(*words):
        ended = await shell.run(shell.DEVLOOP, *words, cwd=tmp_path, prepare=disk.enter_here, **settings)
        assert "Traceback" not in ended.err, ended.err
        return ended

    return run


def filling_first(disk, answer):
    def fill_and_answer(request):
        fill(disk.from_outside)
        return answer(request)

    return [fill_and_answer, answer]


def project_on(disk):
    [root] = disk.from_outside.glob("data/companies/local/projects/p-*")
    return ProjectFolder(root)


async def suspends_and_resumes(devloop, disk):
    stopped = await devloop("run", words.REQUIREMENT)
    project = project_on(disk)
    assert (stopped.code, project.project().blocked_reason) == (3, "storage"), stopped.out + stopped.err
    assert re.search("No space left on device|The disk is full", stopped.out)
    assert f"devloop say {project.root.name} /resume" in stopped.out

    fill(disk.from_outside)
    too_early = await devloop("say", project.root.name, "/resume")
    assert too_early.code in (2, 3), "by whether the message still fits in the inbox's last page"
    assert "No space left on device" in too_early.out + too_early.err

    make_room(disk.from_outside)
    resumed = await devloop("say", project.root.name, "/resume")
    assert resumed.code == 0, resumed.out + resumed.err
    assert project.snapshot().progress.tags == ["shipped-v1-1"]
    return project


@pytest.mark.timeout(300 + 60 * FILLINGS)
@pytest.mark.extended
async def test_wherever_the_disk_fills_the_issue_is_told_and_the_end_is_the_same(disk, tmp_path, cache_dir):
    program = [sys.executable, "-m", "tests.crashes.cramped", disk.path, tmp_path, cache_dir, FILLINGS]

    ended = await shell.run(*disk.enter, *program, cwd=CHECKOUT)

    print(ended.out)
    assert ended.code == 0, ended.err
    fillings = [json.loads(line) for line in ended.out.splitlines()]
    seen = [(each["stopped_as"], each["was_told"], each["differences"]) for each in fillings]
    assert seen == [("storage", True, [])] * FILLINGS


@pytest.mark.extended
async def test_run_and_say_tell_of_a_disk_that_fills_while_the_model_answers(devloop, disk, script):
    script["coder"] = filling_first(disk, words.codes())

    await suspends_and_resumes(devloop, disk)


@pytest.mark.extended
async def test_code_that_fails_only_for_lack_of_room_costs_no_retry(devloop, disk, script, model):
    stores = f"import tempfile\nwith tempfile.TemporaryFile() as store:\n    store.write(bytes({4 * MIB}))"

    async def done_once_the_suite_is_there(_):
        await until(lambda: project_on(disk).snapshot().units[words.UNIT].suite)
        fill(disk.from_outside, leave=3 * MIB)  # enough for all that DevLoop itself writes
        return reply(DONE)

    script["coder"] = [reply(write(words.code_file(), words.source(preamble=stores))), done_once_the_suite_is_there]

    project = await suspends_and_resumes(devloop, disk)

    assert [event.data["ok"] for event in project.events() if event.name == "unit.result"] == [True]
    assert [request.call.role for request in model.requests].count("coder") == 2


async def test_a_run_on_a_disk_that_is_full_already_says_so(devloop, disk):
    fill(disk.from_outside)

    refused = await devloop("run", words.REQUIREMENT)

    assert refused.code == 2
    assert "No space left on device" in refused.err
