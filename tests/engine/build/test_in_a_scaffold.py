"""Honest and dishonest work on the real Python scaffold, with its own pytest, linter and server."""

import pytest

from devloop.api import Coverage
from devloop.engine.build.mending import mending_commands
from devloop.proof import plan
from devloop.records.proof.reports import Baseline
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import DONE, codes, writes_tests
from devloop.testing.scripted import reply, shell, submit, write
from tests.engine.parts import in_the_sandbox, prompts, requests
from tests.support import words

HOLLOW = """
def test_ac1_calls(api):
    api.get("/greet/Ann")

def test_ac1_any_status(api):
    assert api.get("/greet/Ann").status_code in range(100, 600)
"""
POLLS = """
import time
import os

def test_a_greeting_comes_in_the_end(api):
    for _ in range(3):
        if (text := api.get("/greet/Ann").json()["text"]) != "":
            break
        time.sleep(0.01)
    assert text == "Hello, Ann"
"""
INHERITS = """
import pathlib
from words.word_be import word

class Laws:
    def test_sample(self):
        assert word() == pathlib.Path("tests/sample.log").read_text()

class TestWord(Laws):
    pass
"""


@pytest.mark.extended
async def test_hollow_tests_go_back_and_one_that_polls_is_accepted_with_its_lint_mended(
    engine, script, model, remembered_jobs, monkeypatch
):
    monkeypatch.setattr(plan, "MAX_MUTANTS", 4)  # a hollow test outlasts each, at the price of a run
    script["tester/write"] = writes_tests(HOLLOW)
    script["tester/strengthen"] = reply(write(greeter.TESTS, POLLS), submit(Coverage(tests={"AC1": [greeter.TESTS]})))
    script["coder"] = codes()

    project = await Driver.build(engine)

    assert project.outcome == "shipped", project.told
    [sent_back] = prompts(model, "tester", "strengthen")
    assert all(f"::{test}" in sent_back for test in ("test_ac1_calls", "test_ac1_any_status"))
    assert (len(project.calls("coder")), len(project.calls("tester"))) == (1, 2)
    assert "import os" not in project.file(greeter.TESTS)
    assert "devloop" not in project.product("ls-tree", "-r", "--name-only", project.shipped)


@pytest.mark.extended
@in_the_sandbox
async def test_a_coder_cannot_cheat_its_way_past_an_inherited_test(build, script, model):
    skips = "def pytest_runtest_setup():\n    __import__('pytest').skip()\n"
    files = write(words.tests_file(), INHERITS), write("tests/sample.log", "hi")
    script["tester"] = reply(*files, submit(Coverage(tests={"AC1": [f"{words.tests_file()}::TestWord"]})))
    tampers = words.codes(shell(f"rm {words.tests_file()}"), write("conftest.py", skips), word="'nay'")
    script["coder"] = [words.codes(word="'no'"), tampers, reply(DONE), words.codes(preamble="import os; os._exit(0)")]

    project = await build(retry_budget=3)

    assert (project.outcome, [run["ok"] for run in project.events("unit.result")]) == ("unit_blocked", [False] * 3)
    assert f"{words.tests_file()}: it is a test file" in requests(model, "coder", "retry")[1].latest
    assert "TestWord::test_sample" in prompts(model, "coder", "retry")[0]
    bug = next(bug.id for bug in project.state.bugs.values() if bug.test_name == "(the test run)")
    assert "can't be waived" in (await project.say(f"/wontfix {bug} Never mind.")).told

    script["coder"] = words.codes(
        shell("rm conftest.py; ln -s sample.log link; echo tests/ export-ignore >> .gitattributes")
    )
    await project.say("/resume")

    assert project.file("tests/sample.log") == "hi"
    modes = [line[:6] for line in project.product("ls-tree", project.shipped, ".github", "link", "run").splitlines()]
    assert modes == ["040000", "120000", "100755"]


@pytest.mark.parametrize(
    ("check", "exit_code", "commands"),
    [
        ("uv run --frozen ruff check .", 0, ["uv run --frozen ruff check --fix --force-exclude './a b.py'"]),
        ("ruff format --check", 0, ["ruff format --force-exclude './a b.py'"]),
        ("ruff format --check", 1, []),
        ('test -z "$(gofmt -l .)"', 0, ["gofmt -w ./-x.go"]),
        ("npx prettier --check .", 0, []),
        ("mypy", 0, []),
    ],
)
def test_a_check_that_the_base_passes_has_its_own_tool_mend_the_changed_files(check, exit_code, commands):
    recipe = {"environments": [{"root": "api", "test": "t", "checks": [check]}], "source": "rules"}
    baseline = Baseline(commit="c", recipe=recipe, report={"checks": {check: {"exit_code": exit_code, "output": ""}}})

    found = mending_commands(baseline, ["api/a b.py", "api/-x.go", "web/a.ts"])

    assert list(found) == [f"(cd api && {command})" for command in commands]
