"""DevLoop and the baseline at work, through the real engine and sandbox."""

import asyncio
import json
from pathlib import Path

import pytest

from devloop.cli.evaluate.text import report_text
from devloop.evaluation.scorer import Scorer
from devloop.records.design.model import DesignPatch
from devloop.records.errors import EnvironmentFault
from devloop.records.prd.model import NoChange, PrdRevision, Question
from devloop.testing import greeter
from devloop.testing.script import codes, writes_tests
from devloop.testing.scripted import ModelReply, ToolCall, reply, shell, write
from tests.evaluation.support import FINISHED, GREETINGS, SECRET, run_script, works_alone, write_task

DOWN = ModelReply("Out of credit.", status=429, error_code="insufficient_quota")
SEARCH = shell("env; ls -R /work /exam /scratch /tmp /data /out")


def only(report):
    [task] = report.tasks
    [result] = task.results.values()
    return result


def modes(model):
    return [f"{request.call.role}/{request.call.mode}" for request in model.requests]


@pytest.mark.extended
async def test_both_get_every_round_and_neither_sees_a_hidden_test(task, evaluate, script, model, tmp_path):
    write_task(task, feedback=["Thanks!", "Use the six package."])
    conventions = greeter.DESIGN.conventions.but(packages={"python": ["six"]})
    script["pm/incremental"] = [NoChange(), PrdRevision(change="It uses six.", background="Six.")]
    script["architect/revise"] = DesignPatch(summary="Six.", conventions=conventions)
    script["coder/implement"] = [reply(SEARCH), codes()]
    script["coder"] = codes(greeter.service(preamble="import six"))
    script["tester/write"] = [reply(SEARCH), writes_tests()]
    get_six = [ToolCall("use_packages", {"packages": ["six"]}), shell("python -c 'import six; print(six.PY3)'")]
    script["coder/baseline"] = [
        works_alone(),
        reply(FINISHED),
        reply(*get_six, SEARCH),
        works_alone('"Hi, " + name', preamble="import six"),
    ]

    report = await evaluate("devloop", "baseline")

    ours, theirs = report.tasks[0].results.values()
    assert [(each.stop, each.score.started, len(each.score.passed)) for each in (ours, theirs)] == [
        (None, True, 2),
        (None, True, 1),
    ]
    assert "six" in Path(ours.folder, "product/pyproject.toml").read_text()
    alone = [request for request in model.requests if request.call.mode == "baseline"]
    assert [("Thanks!" in each.prompt, "six package" in each.prompt) for each in alone[:3]] == [
        (False, False),
        (True, False),
        (True, True),
    ]
    assert all(greeter.REQUIREMENT in request.prompt for request in alone)
    assert "True\n[exit 0]" in alone[-1].latest
    assert theirs.tokens == sum(request.tokens for request in alone) > 0
    assert ours.tokens == sum(request.tokens for request in model.requests) - theirs.tokens

    assert sum("TMPDIR=" in request.latest for request in model.requests) == 3, "each of them looked around"
    assert SECRET not in json.dumps([request.body for request in model.requests])
    kept = [path for folder in (ours.folder, theirs.folder) for path in Path(folder).rglob("*") if path.is_file()]
    assert [path for path in kept if SECRET in str(path) or SECRET.encode() in path.read_bytes()] == []
    assert SECRET in Path(theirs.log).read_text(), "the search would have found it"


@pytest.mark.extended
async def test_a_question_is_reported_and_the_last_release_is_scored(task, evaluate, script, model):
    write_task(task, feedback=["Greet in my language.", "And shout."])
    script["pm/incremental"] = Question(question="Which \x1b[31mlanguage?")

    report = await evaluate("devloop")

    assert report.is_complete
    assert (only(report).stop.reason, len(only(report).score.passed)) == ("question", 2)
    assert "Stopped in round 2 of 3 (question): The PM has a question. Which [31mlanguage?" in report_text(report)
    assert "And shout." not in model.requests[-1].prompt, "it would have passed for the answer"
    asked = len(model.requests)
    assert (await evaluate("devloop"), len(model.requests)) == (report, asked)


@pytest.mark.extended
async def test_a_project_that_never_ships_scores_nothing_and_says_why(evaluate, script):
    script["coder"] = codes(greeter.service('"Bye"'))

    report = await evaluate("devloop", retry_budget=1)

    assert (report.totals["devloop"].passed, report.totals["devloop"].tests) == (0, 2)
    assert not only(report).score.started
    assert "Stopped (unit_blocked): greet-be could not be made to pass." in report_text(report)


@pytest.mark.extended
async def test_an_outage_is_not_scored_and_the_next_run_goes_on(task, evaluate, script, model):
    write_task(task.parent / "later")
    script["architect/generate"] = DOWN
    script["coder/baseline"] = [reply(write("run", run_script())), DOWN]

    report = await evaluate("devloop", "baseline")

    first, later = report.tasks
    assert [(each.score, each.stop.reason, each.stop.outside) for each in first.results.values()] == [
        (None, "provider", True)
    ] * 2
    assert later.results == {"devloop": None, "baseline": None}, "the outage is not waited out for every task"
    assert [total.tests for total in report.totals.values()] == [0, 0]
    assert "no credit left" in report_text(report)

    script["architect/generate"] = greeter.DESIGN
    script["coder/baseline"] = reply(FINISHED)
    (task.parent / "later").rename(task.parent / ".later")
    report = await evaluate("devloop", "baseline")

    assert [total.passed for total in report.totals.values()] == [2, 2]
    assert modes(model).count("pm/init") == 1
    assert [request.turn for request in model.requests if request.call.mode == "baseline"] == [1, 2, 2]


@pytest.mark.extended
async def test_a_run_that_is_interrupted_in_a_round_sends_each_round_once(task, evaluate, script, model):
    write_task(task, feedback=["Thanks!", "Great!", "Bye!"])
    reached = asyncio.Event()

    async def hang(_):
        reached.set()
        await asyncio.Future()

    script["pm/incremental"] = [NoChange(), hang, NoChange()]
    run = asyncio.create_task(evaluate("devloop"))
    await reached.wait()
    run.cancel()
    await asyncio.wait([run])
    asked = len(model.requests)

    result = only(await evaluate("devloop"))

    assert (result.stop, len(result.score.passed)) == (None, 2)
    assert "Great!" in model.requests[asked].prompt
    assert modes(model)[asked:] == ["pm/incremental"] * 2


@pytest.mark.extended
async def test_other_words_are_built_anew_and_other_tests_only_score_again(task, evaluate, model):
    first = only(await evaluate("baseline"))
    Path(first.folder, "run").unlink()

    write_task(task, GREETINGS + "\ndef test_shouts():\n    assert greeting('Eve').isupper()\n")
    rescored = only(await evaluate("baseline"))

    assert (len(model.requests), len(rescored.score.passed), len(rescored.score.failed)) == (1, 2, 1)
    assert (rescored.tokens, rescored.seconds) == (first.tokens, first.seconds)

    write_task(task, requirement="Greet people warmly.")
    assert only(await evaluate("baseline")).folder != first.folder
    await evaluate("baseline", fresh=True)

    assert len(model.requests) == 3
    assert len(list(Path(first.log).parents[1].glob("baseline-*/built.json"))) == 3, "nothing is deleted"


@pytest.mark.extended
async def test_the_baseline_has_the_projects_budget_and_is_scored_as_it_stands(evaluate, script, model):
    script["coder/baseline"] = reply(write("run", run_script()))

    result = only(await evaluate("baseline", token_budget=1))

    assert (result.stop.reason, result.stop.outside, len(model.requests)) == ("token_budget", False, 1)
    assert len(result.score.passed) == 2


async def test_the_baseline_is_told_what_is_wrong_and_gets_as_many_tries_as_a_coder(evaluate, script, model):
    wrong = [
        ToolCall("use_packages", {"stack": "cobol", "packages": []}),
        ToolCall("use_packages", {"packages": ["./x"]}),
    ]
    script["coder/baseline"] = [reply(*wrong, write("app.py", ""), FINISHED), reply(FINISHED)]

    result = only(await evaluate("baseline", retry_budget=2))

    for words in ("There is no stack 'cobol'", "'./x' must be a name", "/work/run must be a script"):
        assert words in model.requests[1].latest
    assert [request.call.ordinal for request in model.requests] == [1, 1, 1, 2, 2, 2]
    assert "app.py" in model.requests[-1].prompt
    assert (result.stop.reason, result.score.started, result.score.passed) == ("invalid_answer", False, [])


@pytest.mark.extended
@pytest.mark.parametrize("builders", [("baseline", "devloop"), ("devloop", "baseline")])
async def test_the_daily_cap_holds_for_all_attempts_together_and_is_no_failure(evaluate, model, builders):
    await evaluate(builders[0])
    asked, spent = len(model.requests), sum(request.tokens for request in model.requests)

    report = await evaluate(*builders, daily_token_cap=spent)

    capped = report.tasks[0].results[builders[1]]
    assert (capped.score, len(model.requests)) == (None, asked)
    assert "raise DEVLOOP_DAILY_TOKEN_CAP" in capped.stop.detail
    assert report.totals[builders[0]].tasks == 0, "totals are only of what can be compared"
    assert (await evaluate(*builders)).is_complete


@pytest.mark.extended
async def test_a_fault_of_the_machine_while_scoring_is_no_failure_and_loses_no_build(evaluate, model, monkeypatch):
    async def fail(*_):
        raise EnvironmentFault("The index is down.")

    with monkeypatch.context() as patch:
        patch.setattr(Scorer, "score", fail)
        result = only(await evaluate("baseline"))

    assert (result.score, result.stop.detail) == (None, "The tests could not be run: The index is down.")
    result = only(await evaluate("baseline"))
    assert (result.stop, len(result.score.passed), len(model.requests)) == (None, 2, 1)
