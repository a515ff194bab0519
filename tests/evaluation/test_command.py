"""`devloop eval`, as a person runs it."""

import asyncio
import json
import re
import shutil
import signal

import pytest

import devloop_plugins
from devloop.cli.evaluate.command import conditions_of
from devloop.cli.evaluate.text import report_text
from devloop.cli.settings import Settings
from devloop.cli.wiring import services_for
from devloop.evaluation.results import Result, Score, TaskReport, report_of
from devloop.records.state.project import Usage
from devloop.testing.script import codes
from devloop.testing.scripted import ModelReply, reply, write
from tests.evaluation.support import FINISHED, run_script, write_task
from tests.support import shell

EVAL = (shell.DEVLOOP, "eval", "tasks")


@pytest.fixture
def place(tmp_path, task, model, cache_dir, remembered_jobs):
    model_settings = {"DEVLOOP_MODEL": "openai:stand-in", "DEVLOOP_MODEL_BASE_URL": model.url}
    return {"cwd": tmp_path, "DEVLOOP_DATA_DIR": tmp_path / "data", "DEVLOOP_CACHE_DIR": cache_dir, **model_settings}


def conditions(**settings):
    settings = Settings(_env_file=None, **{"model": "openai:a", "model_base_url": "http://127.0.0.1:1"} | settings)
    return conditions_of(settings, services_for(settings), ["devloop", "baseline"])


@pytest.mark.extended
async def test_one_command_compares_both_through_a_kill_and_an_interrupt(task, place, script, model):
    write_task(task.parent / "unchosen", requirement="Never built.")
    words, reached = (*EVAL, "--baseline", "--task", "greeter"), asyncio.Queue()

    async def hang(_):
        reached.put_nowait(None)
        await asyncio.Future()

    async def stopped_by(number):
        async with shell.started(*words, **place) as process:
            ended, hung = asyncio.create_task(shell.ended(process)), asyncio.create_task(reached.get())
            await asyncio.wait([ended, hung], return_when=asyncio.FIRST_COMPLETED)
            assert not ended.done(), ended.result().err
            process.send_signal(number)
            return await ended

    script["coder/implement"] = [hang, codes()]
    script["coder/baseline"] = [reply(write("run", run_script('"Hi, " + name'))), hang, reply(FINISHED)]
    await stopped_by(signal.SIGKILL)
    interrupted = await stopped_by(signal.SIGINT)

    assert interrupted.code == 130
    assert re.search(r"greeter +\| +2/2 +yes .*\| +not scored +- +~[1-9]", interrupted.out)
    assert "Run this again to go on" in interrupted.err

    table = await shell.run(*words, **place)
    asked = len(model.requests)
    again = await shell.run(*words, "--json", **place)

    assert (table.code, again.code, len(model.requests)) == (0, 0, asked), table.err
    assert re.search(r"greeter +\| +2/2 +yes +~?[\d,]+ +unknown +\d+:\d\d +\| +1/2 +yes ", table.out)
    assert "test_says_hello: failed: AssertionError" in table.out
    [reported] = json.loads(again.out)["tasks"]
    assert [len(result["score"]["passed"]) for result in reported["results"].values()] == [2, 1]
    assert all(result["seconds"] > 0 for result in reported["results"].values())
    assert [request.call.role for request in model.requests].count("architect") == 1
    assert [request.turn for request in model.requests if request.call.mode == "baseline"] == [1, 2, 2]

    script["pm/init"] = ModelReply("No such model.", status=404)
    other = await shell.run(*EVAL, "--task", "greeter", **place | {"DEVLOOP_MODEL": "openai:other"})

    assert other.code == 3
    assert re.search(r"greeter +\| +not scored", other.out), "the first model's result is not this one's"
    assert "Held up (provider)" in other.out
    assert "Baseline" not in other.out


async def test_a_malformed_task_is_one_line_and_exits_with_2(task, place):
    (task / "task.toml").write_text('kind = "service"\ntest = "true"')

    ended = await shell.run(shell.INSTALLED, *EVAL[1:], **place)

    assert (ended.code, ended.out, ended.err) == (2, "", "tasks/greeter/task.toml: `count` is missing.\n")


@pytest.mark.parametrize(
    ("change", "built_again"),
    [
        ({"model": "openai:b"}, ["devloop", "baseline"]),
        ({"model_base_url": "http://127.0.0.1:2"}, ["devloop", "baseline"]),
        ({"model_tool_calls": "text"}, ["devloop", "baseline"]),
        ({"token_budget": 5}, ["devloop", "baseline"]),
        ({"sandbox": "none"}, ["devloop", "baseline"]),
        ({"model_pm": "openai:b"}, ["devloop"]),
        ({"prompts_dir": "pm/system.md"}, ["devloop"]),
        ({"prompts_dir": "baseline/system.md"}, ["baseline"]),
        ({"openai_api_key": "another key", "daily_token_cap": 5, "port": 1}, []),
    ],
)
def test_a_result_counts_only_under_the_conditions_that_bear_on_it(tmp_path, monkeypatch, change, built_again):
    monkeypatch.chdir(tmp_path)
    if prompt := change.get("prompts_dir"):
        (tmp_path / prompt).parent.mkdir()
        (tmp_path / prompt).write_text("Be brief.")
        change = {"prompts_dir": tmp_path}

    before, after = conditions().digests, conditions(**change).digests

    assert [builder for builder in before if before[builder] != after[builder]] == built_again


def test_a_result_does_not_outlive_a_change_to_devloop_s_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = shutil.copytree(devloop_plugins.__path__[0], tmp_path / "devloop_plugins")
    before = conditions().digests
    monkeypatch.setattr(devloop_plugins, "__path__", [str(copy)])
    assert conditions().digests == before

    (copy / "commands/bugs.py").write_text("# another version")

    assert set(conditions().digests.values()).isdisjoint(before.values())


def test_the_table_totals_only_what_both_have_a_score_for(tmp_path, monkeypatch):
    def task(name, *results):
        results = dict(zip(["devloop", "baseline"], results, strict=True))
        return TaskReport(name=name, rounds=1, tests=3, pass_on_nothing=[], results=results)

    def result(passed, seconds, **usage):
        score, usage = Score(started=bool(passed), passed=list(passed), failed={}), Usage(requests=2, **usage)
        return Result(tokens=usage.tokens, usage=usage, seconds=seconds, stop=None, score=score, folder="/", log="")

    monkeypatch.chdir(tmp_path)
    tasks = [
        task("one", result("abc", 61, input_tokens=3000, cost_usd=1.5), result("", 9, input_tokens=2000, cost_usd=1)),
        task("two", result("a", 5, output_tokens=7, estimated_requests=1, unpriced_requests=1, cost_usd=0.1), None),
    ]

    assert report_text(report_of(conditions(), tasks)).splitlines()[:10] == [
        "Model: openai:a",
        "",
        "            |  DevLoop                                 |  Baseline",
        "TASK        |  PASSED   STARTED  TOKENS  COST    TIME  |  PASSED    STARTED  TOKENS  COST   TIME",
        "one         |  3/3      yes      3,000   $1.50   1:01  |  0/3       no       2,000   $1.00  0:09",
        "two         |  1/3      yes      ~7      >$0.10  0:05  |  not run   -        -       -      -",
        "Total of 1  |  3/3      1/1      3,000   $1.50   1:01  |  0/3       0/1      2,000   $1.00  0:09",
        "",
        "Of 3 tests DevLoop passed 3 and the baseline 0. DevLoop took 1.5 times the baseline's tokens.",
        "The totals leave out every task that lacks a score.",
    ]
