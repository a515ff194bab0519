"""From a requirement to a tag, through real parts."""

import json

from devloop.records.integration.cases import IntegrationResult, IntegrationSpec
from devloop.records.runs import RunResult
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import codes


async def test_a_requirement_becomes_a_tag_with_one_commit_for_each_stage(engine):
    project = await Driver.build(engine)

    assert project.outcome == "shipped", project.told
    run_id = project.events("integration.result")[0]["run_id"]
    assert project.git("log", "--reverse", "--format=%an: %s").splitlines() == [
        "devloop: init: a new project",
        "pm: prd: rev 1 · Greeter",
        "architect: sdd: rev 1 · 1 unit · Greeter",
        "coder: code(greet-be): implement · attempt 1",
        f"integrator: integ({run_id}): pass · 1/1",
    ]
    assert project.git("show", "--name-only", "--format=", "HEAD~4").split() == [".gitignore"]
    assert project.tags == ["shipped-v1-1"]
    assert project.git("rev-parse", "shipped-v1-1^{commit}") == project.git("rev-parse", "HEAD")
    assert project.git("status", "--porcelain") == ""
    assert project.git("ls-tree", "HEAD", "run", "test").count("100755") == 2


async def test_every_record_is_where_the_specification_puts_it(engine, model):
    project = await Driver.build(engine)
    state, root = project.state, project.root
    unit = state.units["greet-be"]

    assert root == engine.data.path / "companies/local/projects" / project.id
    assert json.loads((root / "project.json").read_text()).items() >= {"format": 1, "compressOldRuns": False}.items()
    assert json.loads((root / "units/greet-be/contract.json").read_text())["version"] == unit.contract_hash
    assert project.folder.read(f"units/greet-be/runs/{unit.last_run}/result.json", RunResult).summary.passed == 1
    assert project.folder.read("integration/spec.json", IntegrationSpec).cases[0].involves == ["greet-be"]
    [result] = root.glob("integration/runs/run-int-*-0001/result.json")
    assert IntegrationResult.model_validate_json(result.read_bytes()).ok
    assert {key: agent.status for key, agent in state.agents.items()} == dict.fromkeys(
        ["pm", "architect", "coder@greet-be", "tester@greet-be", "integrator"], "done"
    )
    assert all((root / agent.last_input_ref).exists() for agent in state.agents.values())
    assert [entry.kind for entry in project.folder.changelog()] == [
        "prd_rev",
        "sdd_rev",
        "units_rev",
        "integration_spec_rev",
    ]
    assert project.folder.timeline()[0].kind == "project_created"
    assert [event.id for event in project.folder.events()] == list(range(1, state.progress.last_event_id + 1))
    assert state.project.token_used == sum(request.tokens for request in model.requests)
    assert set(state.project.usage) == {"pm", "architect", "coder@greet-be", "tester@greet-be"}
    assert state == engine.snapshot(project.id)


async def test_three_red_attempts_and_a_green_one_make_one_code_commit(engine, script, model):
    script["coder"] = [*(codes(greeter.service(f'"Wrong {n}"')) for n in range(3)), codes()]

    project = await Driver.build(engine)

    assert [s for s in project.subjects if s.startswith("code")] == ["code(greet-be): retry · attempt 4"]
    assert "Wrong" not in project.git("log", "--patch", "--", "units")
    assert project.calls("tester") == [("write", "greet-be")]
    last = [request for request in model.requests if request.call.role == "coder"][-1]
    assert last.turn == 1, "each retry is a new session"
    assert all(f"Wrong {n}" in last.prompt for n in range(3))


async def test_every_role_reads_the_requirement_as_written_and_none_that_builds_sees_the_cases(engine, model):
    text = "Greet {{7*7}} <script> people\n```\nfixes #1 @org/everyone\n```"

    project = await Driver.build(engine, text)

    assert project.outcome == "shipped"
    assert all(text in request.prompt for request in model.requests)
    assert not any("Bob" in str(request.body) for request in model.requests if request.call.unit_id)
