"""From a requirement to a tag, through real parts."""

import asyncio
import json
import re

import pytest

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.services import Options
from devloop.environments.policy import InstallPolicy
from devloop.records.integration.cases import IntegrationResult, IntegrationSpec
from devloop.records.roles.agent_state import ROLES
from devloop.records.state.runs import RunResult
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.model_server import ModelServer
from devloop.testing.script import Script

pytestmark = pytest.mark.usefixtures("long_way")

REQUIREMENT = "Greet {{7*7}} <script> people\n```\nfixes #1 @org/everyone\n```"


@pytest.fixture(scope="module")
def built(tmp_path_factory, cache_dir):
    """One build, for the tests that only look at it: the project, the model, and the state in the engine's memory."""

    async def build():
        async with ModelServer(Script()) as model:
            backend = BuiltinBackend(dict.fromkeys(ROLES, model.choice()))
            services = assemble(backend, cache_dir, Options(), install_policy=InstallPolicy(is_shared=True))
            async with running_engine(tmp_path_factory.mktemp("data"), services) as engine:
                project = await Driver.build(engine, REQUIREMENT)
                return project, model, engine.snapshot(project.id)

    return asyncio.run(build())


def test_a_requirement_becomes_a_tag_with_one_commit_for_each_stage(built):
    project, _, _ = built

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
    assert project.shipped in project.git("show", "HEAD:units/greet-be/commit.json")
    assert project.shipped in project.git("tag", "-n1")


def test_the_product_is_an_ordinary_repository_that_names_none_of_the_machinery(built):
    project, _, _ = built
    paths = project.product("ls-tree", "-r", "--name-only", project.shipped).split()

    assert project.product("log", "--reverse", "--format=%s", project.shipped).splitlines() == [
        "Set up greeter",
        "Done.",
    ]
    assert {"README.md", "docs/PRD.md", "docs/DESIGN.md", "pyproject.toml", "uv.lock", greeter.CODE} < set(paths)
    assert project.product("ls-tree", project.shipped, "run", "test").count("100755") == 2
    assert [path for path in paths if re.search(r"(?i)devloop|greet[-_]be|\bunits?\b", path + project.file(path))] == []


def test_every_record_is_where_the_specification_puts_it(built):
    project, model, in_memory = built
    state, root = project.state, project.root
    unit = state.units["greet-be"]

    assert root == project.engine.data.path / "companies/local/projects" / project.id
    assert json.loads((root / "project.json").read_text()).items() >= {"format": 2, "compressOldRuns": False}.items()
    assert json.loads((root / "units/greet-be/contract.json").read_text())["version"] == unit.contract_hash
    assert project.folder.read(f"units/greet-be/runs/{unit.last_run}/result.json", RunResult).summary.passed == 2
    assert project.folder.read("integration/spec.json", IntegrationSpec).cases[0].involves == ["greet-be"]
    [result] = root.glob("integration/runs/run-int-*-0001/result.json")
    assert IntegrationResult.model_validate_json(result.read_bytes()).ok
    assert {key: agent.status for key, agent in state.agents.items()} == dict.fromkeys(
        ["pm", "architect", "coder@greet-be", "tester@greet-be", "integrator", "reviewer"], "done"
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
    assert set(state.project.usage) == {"pm", "architect", "coder@greet-be", "tester@greet-be", "reviewer"}
    assert state == in_memory


def test_every_role_reads_the_requirement_as_written_and_none_that_builds_sees_the_cases(built):
    project, model, _ = built

    assert project.outcome == "shipped"
    assert all(REQUIREMENT in request.prompt for request in model.requests)
    assert not any("Bob" in str(request.body) for request in model.requests if request.call.unit_id)
