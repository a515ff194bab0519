"""With this package installed, the `engine` fixture loads it as `devloop serve` would."""

import shlex
import subprocess

import pytest
from house_rules.role import RULE

from devloop.api import Coverage, Design, Diagnosis, Review
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.fixtures import Options
from devloop.testing.script import DONE, codes
from devloop.testing.scripted import reply, submit, write


async def test_the_pm_is_ours_a_second_reviewer_has_its_say_and_the_listener_hears_of_the_tag(
    engine, script, model, caplog
):
    script["security-reviewer"] = Review(remarks=["The name is not escaped."])

    project = await Driver.build(engine)

    assert project.outcome == "shipped"
    assert RULE in model.requests[0].system
    assert "submit_question" not in model.requests[0].tools
    systems = {request.call.role: request.system for request in model.requests}
    assert ["only at security" in systems[name] for name in ("reviewer", "security-reviewer")] == [False, True]
    assert "The name is not escaped." in project.told
    assert project.state.agents["security-reviewer"].status == "done"
    assert project.state.project.usage["security-reviewer"].requests == 1
    await project.until(lambda: f"{project.id} shipped shipped-v1-1" in caplog.text)


async def test_the_design_is_never_patched_unattended(engine, script):
    script["coder"] = codes(greeter.service('"Hello, Ann"'))
    script["bug-triager"] = Diagnosis(
        root_cause="The contract does not say whose name is greeted.",
        category="contract_mismatch",
        affected_units=["greet-be"],
        proposed_sdd_patch={"target_section": "greet-be", "op": "add", "text": "Greet the name in the path."},
        confidence=1,
        evidence=["units/greet-be/code/greet_be.py: Hello, Ann"],
    )

    project = await Driver.build(engine)

    assert project.outcome == "l2_blocked"
    assert project.calls("architect") == [("generate", None)]


async def test_a_waiting_project_is_named_at_night_and_its_budget_can_be_doubled(engine, caplog):
    project = await Driver.build(engine, token_budget=100)

    await project.night()
    await project.say("/double")

    assert f"{project.id} still waits" in caplog.text
    assert project.state.project.token_budget == 200
    assert "/double" in (await project.say("/help")).told


@pytest.mark.parametrize("options", [Options(role_backends={"pm": "pipe"})])
async def test_a_command_answers_for_the_pm(engine, model, monkeypatch):
    monkeypatch.setenv("HOUSE_RULES_COMMAND", f"printf %s {shlex.quote(greeter.PRD.model_dump_json())}")

    project = await Driver.build(engine)

    assert project.outcome == "shipped"
    assert "pm" not in {request.call.role for request in model.requests}
    assert project.state.project.usage["pm"].estimated_requests == 1


async def test_a_shell_tool_ships(engine, script, tmp_path):
    unit = {
        "id": "greet-be",
        "stack": "sh",
        "summary": "Greets its argument.",
        "runtime": {"kind": "command"},
        "exports": {},
        "acceptance": [{"id": "AC1", "text": "It prints 'Hello, NAME'.", "requirements": ["R1"]}],
    }
    step = {"unit": "greet-be", "call": "$ ./run Bob", "expect": {"status": 0, "stdout": "Hello, Bob"}}
    script["architect/generate"] = Design(
        conventions={"framework": "none", "errors": "none"},
        units=[unit],
        entry="greet-be",
        cases=[{"id": "greets", "steps": [step]}],
        readme="Greets people.",
    )
    script["coder"] = reply(write("main.sh", 'echo "Hello, $1"\n'), DONE)
    test = write("tests/greets.sh", '[ "$(./run Ann)" = "Hello, Ann" ]\n')
    script["tester"] = reply(test, submit(Coverage(tests={"greet-be.AC1": ["greets"]})))

    project = await Driver.build(engine)

    assert project.outcome == "shipped", project.told
    clone = project.clone(tmp_path / "clone")
    assert subprocess.check_output(["./run", "Cy"], cwd=clone) == b"Hello, Cy\n"
    assert subprocess.check_output(["./test"], cwd=clone) == b"ok 1 - greets\nok 2 - syntax\n1..2\n"
