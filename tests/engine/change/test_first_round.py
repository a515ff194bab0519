"""From an issue to one commit. Those `in_the_sandbox` run the repository's own test command there."""

import asyncio
import json

import pytest

from devloop.api import Coverage, Dispute, Done, Ruling
from devloop.environments.environments import Environments
from devloop.testing import library as slugs
from devloop.testing.scripted import ToolCall, reply, shell, submit, write
from tests.engine.parts import in_the_sandbox, prompts
from tests.web.support import serving


@in_the_sandbox
async def test_an_issue_becomes_one_proven_commit_in_four_requests(change, library, model, monkeypatch):
    whole_runs, run = [], Environments.run
    monkeypatch.setattr(Environments, "run", lambda *args: whole_runs.append(not args[2].only) or run(*args))

    project = await change()

    assert project.statuses == {"R1": "proven"}
    assert project.shipped.is_proven
    assert project.history == [slugs.PLAN.title]
    assert project.shipped.base.commit == library.git("rev-parse", "HEAD")
    assert (project.file(slugs.CODE_PATH), project.file(slugs.TEST_PATH)) == (slugs.FIXED, slugs.NEW_TESTS)
    assert sum(whole_runs) == 2  # the baseline, and the change
    asked = {request.call.role: request for request in model.requests}
    assert len(model.requests) == len(asked) == 4
    assert "slugs.py, lines 6-7 of 7:\n```\ndef slugify" in asked["pm"].prompt
    assert slugs.CODE.strip() in asked["coder"].prompt
    assert slugs.TESTS.strip() in asked["tester"].prompt
    assert "code(change-be): implement · attempt 1" in project.subjects
    assert project.shipped.commit in project.git("show", "HEAD:units/change-be/commit.json")
    assert (project.tags, project.git("status", "--porcelain")) == (["shipped-v1-1"], "")
    assert not (project.root / "units/change-be/draft").exists()
    assert "A change to main" in (await project.say("/status")).told


async def test_a_coder_cannot_touch_tests_and_a_tester_nothing_else(change, script, model):
    wrong = slugs.CODE + "# no fix\n"
    script["coder/implement"] = slugs.codes(wrong, write(slugs.TEST_PATH, ""), write("tests/conftest.py", "skip = 1"))
    script["tester/write"] = slugs.writes_tests(slugs.NEW_TESTS, slugs.COVERAGE, write(slugs.CODE_PATH, slugs.FIXED))
    script["coder"] = slugs.codes()

    project = await change()

    told = {request.call.role: request.latest for request in model.requests if request.turn == 2}
    assert "tests/conftest.py: it is a test file" in told["coder"]
    assert "slugs.py: it is no test file" in told["tester"]
    assert project.moves("change-be") == ["coding", "testing", "failed", "coding", "testing", "passed"]
    assert project.product("diff", "--name-only", project.shipped.base.commit, project.shipped.commit).split() == [
        slugs.CODE_PATH,
        slugs.TEST_PATH,
    ]
    assert project.file(slugs.TEST_PATH) == slugs.NEW_TESTS
    assert [bug.status for bug in project.state.bugs.values()] == ["verified"]


@pytest.mark.extended
@pytest.mark.parametrize("files", [{"names.log": "Ann\n"}])
@in_the_sandbox
async def test_idle_tests_are_refused_and_an_ignored_fixture_can_be_kept(change, script, model):
    fixture = write("tests/sample.log", "Hello, World")
    reading = slugs.NEW_TESTS.replace('"Hello, World"', 'open("tests/sample.log").read()')
    script["tester/write"] = [
        slugs.writes_tests(slugs.TESTS + "\n    def test_runs_are_collapsed(self):\n        slugs.slugify('')\n"),
        slugs.writes_tests(reading, slugs.COVERAGE, fixture),
        reply(ToolCall("keep", {"paths": ["tests/sample.log"]}), ToolCall("diff", {}), submit(slugs.COVERAGE)),
    ]

    project = await change()

    _, first, second = (request.latest for request in model.requests if request.call.role == "tester")
    assert "pass without the change" in first
    assert "tests/sample.log: a .gitignore file ignores it" in second
    assert project.statuses == {"R1": "proven"}
    assert (project.file("tests/sample.log"), project.file("names.log")) == ("Hello, World", "Ann\n")


async def test_prose_needs_no_tester_and_ships_as_not_proven(change, script):
    script["pm/plan"] = slugs.PLAN.but(
        requirements=[{"id": "R1", "text": "The README is short.", "kind": "untestable"}]
    )
    script["coder/implement"] = reply(write("README.md", "# slugs\n"), submit(Done(summary="Cut, closes #7")))

    project = await change()

    assert (project.statuses, project.shipped.is_proven) == ({"R1": "untestable"}, False)
    assert project.shipped.verdict.after.passed == 2
    assert project.calls("tester") == []
    assert "not proven" in project.told
    assert "#7" not in project.history[0]


@pytest.mark.extended
async def test_an_old_test_that_asserts_the_bug_is_disputed_and_its_edit_is_listed(library, change, script, model):
    library.commit({slugs.TEST_PATH: slugs.TESTS + slugs.method("commas", "a, b", "a--b")}, "Test commas")
    corrected = slugs.NEW_TESTS + slugs.method("commas", "a, b", "a-b")
    edit = {"test": slugs.named("commas"), "quote": "double hyphens", "reason": "It asserted the bug."}
    script["tester/write"] = slugs.writes_tests(slugs.NEW_TESTS + slugs.method("commas", "a, b", "a--b"))
    dispute = Dispute(test="test_commas", quote="It should give `hello-world`", reason=f"See {slugs.FIXED}")
    script["coder/implement"] = [slugs.codes(slugs.FIXED, slugs.RUN_TESTS), dispute]
    script["tester/dispute"] = [
        slugs.writes_tests(corrected, slugs.COVERAGE.but(edits=[edit | {"quote": "nobody said this"}])),
        slugs.COVERAGE.but(edits=[edit]),
    ]

    project = await change()

    red = [request.latest for request in model.requests if request.call.role == "coder"][1]
    assert "test_commas" in red
    assert "The Tester's patch" in red
    assert not any('0-9]+"' in request.prompt for request in model.requests if request.call.role == "tester")
    assert [each.quote for each in project.shipped.edits] == ["double hyphens"]
    assert project.shipped.verdict.edited_tests == [slugs.TEST_PATH]
    assert project.modes("coder") == ["implement"]


@pytest.mark.extended
async def test_a_disputed_test_is_quoted_with_its_cases_though_the_plan_does_not_name_it(
    library, change, script, model
):
    old = "# The cases:\n# a, b\ndef test_commas():\n    pass\n"
    library.commit({"tests/commas.py": "UNRELATED = 1\n" * 200 + f"\n{old}"}, "Test commas")
    dispute = Dispute(test="tests.commas::test_commas[a]", quote="It should give `hello-world`", reason="It is old.")
    script["coder/implement"] = [dispute, slugs.codes(slugs.FIXED)]
    script["tester/dispute"] = Ruling(test_was_wrong=False, reason="It asserts nothing.")

    await change()

    [prompt] = prompts(model, "tester", "dispute")
    assert old in prompt
    assert prompt.count("UNRELATED") < 200


@pytest.mark.extended
async def test_a_test_that_only_misses_a_name_is_sent_back_and_at_last_listed(change, script):
    idle = slugs.TESTS + "\n    def test_runs_are_collapsed(self):\n        slugs.count('a b')\n"
    script["tester"] = script["tester/write"] = slugs.writes_tests(idle)
    script["coder/implement"] = slugs.codes(slugs.CODE + "\n\ndef count(title):\n    return len(title.split()) + 1\n")

    project = await change()

    assert project.modes("tester") == ["write", "strengthen", "strengthen"]
    assert (project.statuses, project.shipped.is_proven) == ({"R1": "unproven"}, False)
    assert "R1 is not proven" in project.told


@pytest.mark.extended
async def test_a_unit_that_stays_red_stops_and_its_test_can_be_waived(change, script):
    script["coder/implement"] = script["coder"] = slugs.codes(slugs.CODE + "# no fix\n")

    project = await change(retry_budget=2)

    [bug] = project.state.bugs.values()
    assert (project.outcome, project.state.change.head) == ("unit_blocked", project.state.change.base.commit)
    assert f"/wontfix {bug.id}" in project.told
    await project.say(f"/wontfix {bug.id} Later.")
    await project.say("/resume")
    assert project.shipped.verdict.waived == [bug.test_name]
    assert not project.shipped.is_proven


@pytest.mark.extended
async def test_when_nobody_changes_a_file_nothing_ships(change, script):
    script["coder/implement"] = Done(summary="It works already")
    script["tester/write"] = Coverage(tests={}, untested={"R1": "The code does this already."})

    project = await change()

    assert (project.outcome, project.modes("coder")) == ("unit_blocked", ["implement"])
    assert "The code does this already." in project.told


@pytest.mark.extended
@in_the_sandbox
async def test_a_changed_manifest_is_installed_again(library, change, script):
    recipe = slugs.FILES[".github/devloop.yml"] + "  install: mkdir .venv && cp requirements.txt .venv/separator\n"
    library.commit({".github/devloop.yml": recipe, "requirements.txt": "?"}, "Install")
    reading = slugs.FIXED.replace('"-", title', 'open(".venv/separator").read(), title')
    script["coder/implement"] = slugs.codes(reading, write("requirements.txt", "-"), slugs.RUN_TESTS)

    project = await change()

    assert project.statuses == {"R1": "proven"}
    assert project.shipped.verdict.changed_settings == ["requirements.txt"]


@pytest.mark.extended
@pytest.mark.parametrize("choice", ["", "restart_fresh"])
@in_the_sandbox
async def test_a_paused_coder_finds_its_draft_unless_it_is_told_to_start_afresh(begin, script, model, choice):
    project, waiting = await begin(require_approval=True), asyncio.Event()

    async def hang(_):
        waiting.set()
        await asyncio.Event().wait()

    script["coder/implement"] = [reply(write("notes.txt", "half done")), hang, slugs.codes()]
    assert (await project.rest()).outcome == "approval"
    await project.send("/approve")
    await waiting.wait()
    await project.say("/pause")
    await project.say(f"/resume {choice}")

    assert ("notes.txt" in project.product("ls-tree", "--name-only", project.shipped.commit)) == (not choice)


@pytest.mark.extended
@in_the_sandbox
async def test_new_software_beside_the_library_must_leave_its_tests_loadable(change, script):
    test = slugs.TESTS.replace("import slugs", "import importlib").partition("    def test")[0]
    test += (
        '    def test_counts(self):\n        self.assertEqual(importlib.import_module("wc.count").count("a b"), 2)\n'
    )
    code = write("wc/count.py", "def count(text):\n    return len(text.split()) + 0\n")
    done = submit(Done(summary="Add wc"))
    script["tester/write"] = reply(
        write("tests/test_wc.py", test), submit(Coverage(tests={"R1": ["tests/test_wc.py"]}))
    )
    script["coder/implement"] = reply(code, write("slugs/__init__.py", ""), done)  # it hides the library
    script["coder"] = reply(shell("rm -r slugs"), done)

    project = await change()

    assert project.modes("coder") == ["implement", "retry"]
    assert project.product("diff", "--name-only", f"{project.shipped.commit}~", project.shipped.commit).split() == [
        "tests/test_wc.py",
        "wc/count.py",
    ]
    assert project.shipped.verdict.after.passed == 3


@pytest.mark.extended
async def test_the_api_shows_a_change(change, engine):
    project = await change()

    async with serving(engine) as api:
        at = f"/api/devloop/projects/{project.id}"
        [unit], [run] = await api.all(f"{at}/units"), await api.all(f"{at}/runs")
        detail = await api.get(at)
        assert (await api.all(f"{at}/units/change-be/runs"))[0]["ok"]

    assert (unit["status"], unit["acceptance"][0]["id"], run["passed"]) == ("passed", "R1", 3)
    assert (detail["prd_rev"], detail["sdd_rev"]) == (1, 0)
    assert "not needed here" in (project.root / "prd/product/personas.html").read_text()


@pytest.mark.extended
@in_the_sandbox
async def test_a_check_that_fails_on_the_testers_file_shows_it_nothing_of_the_code(library, change, script, model):
    check = "  checks: ['if grep -Hn TODO tests/*.py; then cat slugs.p?; exit 1; fi']\n"
    library.commit({".github/devloop.yml": slugs.FILES[".github/devloop.yml"] + check}, "Check")
    script["tester/write"] = slugs.writes_tests(slugs.NEW_TESTS + "# TODO\n")
    script["tester/review"] = slugs.writes_tests()

    project = await change()

    told = [request.prompt for request in model.requests if request.call.role == "tester"][-1]
    assert f"{slugs.TEST_PATH}:15" in told
    assert '0-9]+"' not in told
    assert (project.statuses, project.modes("coder")) == ({"R1": "proven"}, ["implement"])


@pytest.mark.extended
@in_the_sandbox
async def test_a_coder_who_broke_the_install_gets_a_workspace_to_mend_it_in(library, change, script):
    recipe = slugs.FILES[".github/devloop.yml"] + "  install: grep -q good requirements.txt\n"
    library.commit({".github/devloop.yml": recipe, "requirements.txt": "good"}, "Install")
    script["coder/implement"] = slugs.codes(slugs.FIXED, write("requirements.txt", "misspelt"))
    script["coder"] = slugs.codes(slugs.FIXED, write("requirements.txt", "good, and more"))

    assert (await change()).statuses == {"R1": "proven"}


@pytest.mark.extended
@in_the_sandbox
async def test_new_software_whose_tests_the_recipe_does_not_reach_is_not_proven(change, script):
    path = "wc/tests/test_wc.py"
    test = "import importlib, unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n"
    test += '        self.assertEqual(importlib.import_module("wc.count").TWO, 2)\n'
    script["tester"] = script["tester/write"] = reply(write(path, test), submit(Coverage(tests={"R1": [path]})))
    manifest, done = write("wc/pyproject.toml", '[project]\nname = "wc"\n'), Done(summary="Add wc")
    script["coder/implement"] = reply(write("wc/count.py", "TWO = 2\n"), manifest, submit(done))

    project = await change()

    assert (project.statuses, project.modes("coder")) == ({"R1": "unproven"}, ["implement"])
    assert "test command does not reach that folder" in project.told
    assert project.file(path) == test


@pytest.mark.extended
@pytest.mark.parametrize(("install", "needs"), [("npm ci", {"part": "file:part"}), ("'true'", {"part": "nonsense:"})])
@in_the_sandbox
async def test_a_lock_is_brought_up_to_date_or_the_reader_is_told(library, change, script, install, needs):
    files = {
        ".github/devloop.yml": slugs.FILES[".github/devloop.yml"] + f"  install: {install}\n",
        "package.json": "{}",
        "package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
        "part/package.json": '{"name": "part", "version": "1.0.0"}',
    }
    library.commit(files, "Install")
    script["coder/implement"] = slugs.codes(slugs.FIXED, write("package.json", json.dumps({"dependencies": needs})))

    project = await change()

    is_locked = "node_modules/part" in project.file("package-lock.json")
    assert (project.statuses, is_locked) == ({"R1": "proven"}, install == "npm ci")
    assert ("package-lock.json is as it was" in project.told) == (not is_locked)
