"""A change that the Architect splits into units."""

import asyncio

import pytest

from devloop.api import Blame, Coverage, Diagnosis, Done, Split
from devloop.testing import library as slugs
from devloop.testing.scripted import reply, submit, write

pytestmark = pytest.mark.extended

PLAN = slugs.PLAN.but(
    requirements=[*slugs.PLAN.requirements, {"id": "R2", "text": "cli.main gives 0."}], needs_architect=True
)
SLUGS = {"id": "slugs-be", "summary": "Collapse runs", "paths": ["slugs.py"], "requirements": ["R1"]}
CLI = {"id": "cli-be", "summary": "Add a command", "paths": ["cli/"], "requirements": ["R2"]}
CLI_TESTS = """\
import importlib.util
import unittest


class CliTest(unittest.TestCase):
    def test_main(self):
        self.assertEqual(importlib.import_module("cli.main").main(), 1 + 1)
"""
WRITES_CLI_TESTS = reply(write("tests/test_cli.py", CLI_TESTS), submit(Coverage(tests={"R2": ["tests/test_cli.py"]})))


def codes_cli(*also):
    return reply(write("cli/main.py", "def main():\n    return 2\n"), *also, submit(Done(summary="Add cli")))


def by_unit(slugs_reply, cli_reply):
    return lambda request: slugs_reply if request.call.unit_id == "slugs-be" else cli_reply


@pytest.mark.parametrize("files", [{"NEWS": "- First\n"}])
async def test_units_keep_to_their_paths_and_a_shared_file_is_merged(begin, script, model):
    async def code(request):
        if request.call.unit_id == "slugs-be":
            return slugs.codes(slugs.FIXED, write("NEWS", "- Runs\n- First\n"))
        if request.turn == 1:
            return codes_cli(write("NEWS", "- Cli\n- First\n"), write(slugs.CODE_PATH, ""))
        while project.state.units["slugs-be"].status != "passed":
            await asyncio.sleep(0.05)
        return codes_cli()

    script["pm/plan"] = PLAN
    script["architect/split"] = [Split(units=[SLUGS, CLI | {"paths": ["slugs.py"]}]), Split(units=[SLUGS, CLI])]
    script["tester/write"] = by_unit(slugs.writes_tests(), WRITES_CLI_TESTS)
    script["coder/implement"] = code
    script["coder"] = [codes_cli(), codes_cli(write("NEWS", "- Cli\n- Runs\n- First\n"))]

    project = await begin()
    await project.rest()

    told = "\n".join(request.latest for request in model.requests if request.turn > 1)
    assert "both own slugs.py" in told
    assert "slugs.py: it belongs to the unit slugs-be" in told
    assert "NEWS: It was merged with other changes" in told
    assert project.history == [slugs.PLAN.title, "Add cli"]
    assert (project.file("NEWS"), project.file(slugs.CODE_PATH)) == ("- Cli\n- Runs\n- First\n", slugs.FIXED)
    assert project.statuses == {"R1": "proven", "R2": "proven"}


async def test_a_blamed_unit_gets_a_failing_test_and_is_mended(change, script, model):
    line = "from slugs import slugify as make_slug"
    ampersand = slugs.method("ampersand", "A&B", "a-and-b")
    mended = slugs.FIXED.replace("title.lower()", 'title.lower().replace("&", " and ")')
    script["pm/plan"] = PLAN
    script["architect/split"] = Split(units=[SLUGS, CLI | {"depends_on": ["slugs-be"]}])
    script["tester/write"] = [slugs.writes_tests(), WRITES_CLI_TESTS]
    shown = Coverage(tests={"R3": [slugs.named("ampersand")]})
    script["tester/regression"] = slugs.writes_tests(slugs.NEW_TESTS + ampersand, shown)
    blame = Blame(culprit="slugs-be", reason="It drops the ampersand.")
    script["coder/implement"] = [slugs.codes(), reply(write("cli/main.py", line + "\n"), submit(blame))]
    script["coder"] = by_unit(slugs.codes(mended, message="Keep ampersands"), codes_cli())
    script["bug-triager"] = Diagnosis(
        root_cause=f"slugify drops the ampersand after `{line}`.",
        category="impl_bug",
        affected_units=["slugs-be"],
        proposed_sdd_patch=None,
        confidence=0.9,
        evidence=["result.json: It drops the ampersand."],
    )

    project = await change()

    assert project.history == [slugs.PLAN.title, "Keep ampersands", "Add cli"]
    told = "\n".join(request.latest for request in model.requests if request.call.role == "tester")
    assert line not in told
    assert "slugify drops the ampersand after `[a line of the new code]`." in told
    assert project.statuses == {"R1": "proven", "R2": "proven"}


async def test_a_plan_that_is_blamed_is_split_again_and_what_passed_stays(change, script):
    script["pm/plan"] = PLAN
    again = CLI | {"summary": "Add a command whose main gives 2"}
    script["architect/split"] = [Split(units=[SLUGS, CLI | {"depends_on": ["slugs-be"]}]), Split(units=[again])]
    script["tester/write"] = by_unit(slugs.writes_tests(), WRITES_CLI_TESTS)
    script["coder/implement"] = [slugs.codes(), Blame(culprit="contract", reason="It can't give 0."), codes_cli()]
    script["coder"] = codes_cli()
    script["bug-triager"] = Diagnosis(
        root_cause="The unit's summary does not say what main gives.",
        category="contract_mismatch",
        affected_units=["cli-be"],
        proposed_sdd_patch={"target_section": "cli-be", "op": "replace", "text": "Say that main gives 2."},
        confidence=0.9,
        evidence=["result.json: It can't give 0."],
    )

    project = await change()

    assert project.modes("architect") == ["split", "split"]
    assert project.history == [slugs.PLAN.title, "Add cli"]
    assert project.statuses == {"R1": "proven", "R2": "proven"}
