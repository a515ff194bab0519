"""Cases are played on a release as its user would get it."""

import asyncio
import socket
import tempfile
from itertools import count

import pytest

from devloop.engine.rules.cases import case_failures
from devloop.sandbox import process
from devloop.sandbox.sandbox import job_slots
from tests.environments.releases import ADD, NOTES, case, job, release, service

either_way = pytest.mark.parametrize("isolated", [True, pytest.param(False, marks=pytest.mark.extended)])


async def play(repository, new, *cases, **options):
    return await repository.environments.play(repository.store, job(new, *cases, **options))


@either_way
async def test_each_case_starts_on_empty_data_and_goes_as_far_as_it_can(repository, isolated):
    notes = repository(isolated=isolated)
    echo = {
        "call": "POST /echo/{{step1.title}}",
        "body": {"id": "{{step2.0.id}}", "text": "#{{step1.tags.0}} {{7*7}}"},
        "headers": {"X-Id": "{{step1.id}}"},
    }
    cases = [
        case("fills", ADD, "GET /notes", echo, "GET /{{step1.nope}}", ADD),
        case("empty", "GET /notes", "GET /nothing", "GET /boom", ADD),
    ]

    playback = await play(notes, await service(notes.store), *cases)

    fills, empty = playback.cases
    echoed = fills.steps[2].body
    assert echoed["body"] == '{"id": 1, "text": "#7 {{7*7}}"}'
    assert (echoed["headers"]["X-Id"], echoed["headers"]["Cookie"]) == ("1", "seen=yes")
    assert [step.status for step in fills.steps] == [201, 200, 200, None]
    assert "has no 'nope'" in fills.steps[3].error
    assert [(step.status, step.body) for step in empty.steps] == [(200, []), (404, {"error": "not found"}), (None, "")]
    assert "the handler blew up" in empty.log
    assert playback.on_old_data is None


async def test_a_step_waits_for_work_in_the_background_but_no_longer_than_it_says(repository):
    notes, later = repository(), {"call": "POST /later", "body": {"title": "a"}}
    done, never = ({"call": "GET /notes", "expect": {"status": 200, "json": [{"title": each}]}} for each in "ab")
    cases = [case("waits", later, done | {"within_s": 60}, never | {"within_s": 1})]

    playback = await play(notes, await service(notes.store), *cases)

    assert [failure.failed_step for failure in case_failures(cases, playback.cases)] == [3]


@pytest.mark.parametrize(
    ("source", "recipe", "said"),
    [
        ("import missing_thing", {}, "No module named 'missing_thing'"),
        (NOTES, {"start": "no-such-program"}, "exited with status 127"),
        (NOTES, {"release": "echo no such package; false"}, "no such package"),
        (NOTES, {"build": "echo no compiler; false"}, "no compiler"),
        ("import sqlite3; sqlite3.connect('notes.db').execute('CREATE TABLE t (a)')", {}, "unable to open database"),
    ],
    ids=["it dies", "no program", "its install fails", "its build fails", "it stores data in its own folder"],
)
async def test_a_release_that_does_not_start_gives_its_log(repository, source, recipe, said):
    notes = repository()

    playback = await play(notes, await service(notes.store, source, **recipe), case("a", ADD), case("b", ADD))

    assert [(played.id, played.steps) for played in playback.cases] == [("a", []), ("b", [])]
    assert said in playback.cases[1].log


@pytest.mark.parametrize("overlays", [True, False], ids=["on an overlay", "on a copy"])
async def test_a_release_has_its_run_time_packages_and_its_build_and_can_reach_nothing_else(repository, overlays):
    tool = repository()
    tool.environments.checkouts._overlays = overlays
    installs = {
        "install": "mkdir .venv; touch .venv/needed .venv/for-tests",
        "release": "mkdir .venv; touch .venv/needed",
    }
    new = await release(tool.store, {"a.txt": "a"}, build="echo built > out.txt", **installs)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        calls = [
            "$ ls .venv; cat out.txt",
            "$ touch b.txt",
            f"$ echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}",
            "$ ls /program /libraries",
            "$ grep -ls inside.mai[n] /proc/[0-9]*/cmdline",
        ]
        [played] = (await play(tool, new, case("looks", *calls))).cases

    assert [step.body for step in played.steps] == ["needed\nbuilt\n", "", "", "", ""]
    assert [step.status == 0 for step in played.steps] == [True, False, False, False, False]
    assert "Read-only file system" in played.log
    assert "Connection refused" in played.log


@either_way
async def test_commands_share_files_and_data_within_their_case_only(repository, isolated):
    tool, text = repository(isolated=isolated), """it's "$(echo x)" `y`; z"""
    new = await release(tool.store, {"run": '#!/bin/sh\necho "$1" >> "$DATA_DIR/history"; wc -w < "$1"'})
    show = """$ printf '%s\\n' {{step1.text}} "<{{step1.text}}>" '<{{step1.text}}>'"""
    cases = [
        case("runs", "$ echo a b > $TMPDIR/in.txt", "$ ./run $TMPDIR/in.txt", '$ wc -l < "$DATA_DIR/history"'),
        case("fresh", '$ find "$DATA_DIR" "$TMPDIR" -type f', "$ ./run nothing"),
        case("quotes", {"call": "$ cat", "body": {"text": text}}, show),
    ]

    runs, fresh, quotes = (await play(tool, new, *cases)).cases

    assert [(step.status, step.body) for step in runs.steps] == [(0, ""), (0, "2\n"), (0, "1\n")]
    assert (fresh.steps[0].body, fresh.steps[1].status) == ("", 2)
    assert "cannot open nothing" in fresh.log
    assert quotes.steps[1].body.splitlines() == [text, f"<{text}>", f"<{text}>"]


@pytest.mark.extended
async def test_playing_has_a_time_limit_which_leaves_out_the_wait_for_a_slot(repository):
    tool = repository(slots=job_slots(1))
    new = await release(tool.store, {"a.txt": "a"})

    slow = asyncio.create_task(play(tool, new, case("slow", "$ sleep 999"), timeout_s=3))
    await asyncio.sleep(0.5)
    quick = play(tool, new, case("quick", "$ true"), timeout_s=2.4)

    assert [playback.timed_out for playback in await asyncio.gather(slow, quick)] == [True, False]


@pytest.mark.parametrize("ending", [1, pytest.param(3, marks=pytest.mark.extended), 5])
async def test_a_job_that_is_stopped_leaves_nothing_behind(repository, ending, tmp_path, monkeypatch):
    tool = repository()
    new = await release(tool.store, {"a.txt": "a"})
    await play(tool, new)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    end, endings, others = process.Process.end, count(1), asyncio.all_tasks()

    async def end_slowly(self):
        if next(endings) == ending:
            running.cancel()
            await asyncio.sleep(0.1)
        await end(self)

    monkeypatch.setattr(process.Process, "end", end_slowly)
    running = asyncio.create_task(play(tool, new, case("quick", "$ true")))
    await asyncio.wait([running])

    left = [*scratch.iterdir(), *tmp_path.glob("cache/*/devloop-job-*")]
    assert (running.cancelled(), asyncio.all_tasks() - others, left) == (True, set(), [])
