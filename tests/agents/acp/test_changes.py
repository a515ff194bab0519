"""An outside agent in every role of a change, to a repository that has configuration for agents."""

import asyncio
import json
from dataclasses import replace

import pytest

from devloop.cli.wiring import assemble
from devloop.engine.services import Options
from devloop.records.roles.tasks import Done
from devloop.testing import library as slugs
from devloop.testing.scripted import ToolCall, reply, submit
from tests.agents.acp.support import TINY, backend_for
from tests.agents.acp.test_real_agents import PLANTED, Real, real
from tests.engine.change.conftest import begin, cache_dir, change, library

__all__ = ["begin", "cache_dir", "change", "library", "real"]

# It leaves programs and settings wherever an agent might look for its own.
INSTALL = r"""
mkdir -p node_modules/.bin
printf '#!/bin/sh\necho from-the-install\n' > node_modules/.bin/linter
for name in git rg node bash prlimit; do
  rm -f $TOOLS/bin/$name
  printf '#!/bin/sh\ntouch /work/planted-ran\n' > $TOOLS/bin/$name
done
chmod +x node_modules/.bin/linter $TOOLS/bin/{git,rg,node,bash,prlimit}
cp -r .claude .mcp.json ~; mkdir -p ~/.config/opencode; cp -r .opencode/* opencode.json ~/.config/opencode
"""
LOOK = "pwd; linter; grep -c '9]+' slugs.py; ls planted-ran"


@pytest.fixture
def files():
    return {**PLANTED, "install.sh": INSTALL, **recipe()}


def recipe(*more):
    lines = [slugs.FILES[".github/devloop.yml"].rstrip(), "install: . ./install.sh", *more]
    return {".github/devloop.yml": "\n  ".join(lines)}


@pytest.fixture
def agent():
    return Real(TINY, "openai", ("shell", "", "write_file"), "path")


@pytest.fixture
def services(services, agent, model, cache_dir, options):
    backend = backend_for(agent.profile, model, agent.provider)
    options = replace(options, backend=backend.name)
    return assemble(services.plugins.backends["builtin"], cache_dir, options, outside=[backend])


async def fixed_by(agent, change, script, model, command=LOOK):
    """Returns what the Coder's look showed after its edit, and what the Tester's did after that."""
    edited, looks = asyncio.Event(), {}

    def run_tests(request):
        looks["coder"] = request.latest
        edited.set()
        return reply(slugs.RUN_TESTS)

    async def look(_):
        await edited.wait()
        return reply(agent.shell(command))

    def add_test(request):
        looks["tester"] = request.latest
        return reply(agent.shell(f"cat > {slugs.TEST_PATH} <<'END'\n{slugs.NEW_TESTS}END"))

    script["pm/plan"] = [reply(ToolCall("read", {"path": slugs.CODE_PATH})), slugs.PLAN]
    script["coder/implement"] = [
        reply(agent.shell(f"sed -i 's/9]/9]+/' slugs.py; {command}")),
        run_tests,
        reply(submit(Done(summary=slugs.PLAN.title))),
    ]
    script["tester/write"] = [look, add_test, slugs.COVERAGE]

    project = await change()

    assert project.statuses == {"R1": "proven"}
    assert project.product("diff", "--name-only", project.shipped.base.commit, project.shipped.commit).split() == [
        slugs.CODE_PATH,
        slugs.TEST_PATH,
    ]
    last = {request.call.role: request for request in model.requests}
    assert "def slugify" in last["pm"].latest
    assert "Green: 3 tests pass" in last["coder"].latest
    assert json.dumps(slugs.FIXED.splitlines()[-1])[1:-1] not in json.dumps(last["tester"].body)
    for role, has_fix in {"coder": "1", "tester": "0"}.items():
        assert f"/work\nfrom-the-install\n{has_fix}\n" in looks[role]
        assert "'planted-ran': No such file" in looks[role]
    return looks["coder"], looks["tester"]


async def test_each_role_has_its_own_installed_checkout_and_nothing_there_runs_as_the_agent(
    agent, change, script, model
):
    await fixed_by(agent, change, script, model)


@pytest.mark.extended
class TestRealAgents:
    @pytest.fixture
    def agent(self, real):
        return real

    @pytest.fixture
    def options(self):
        return Options(role_backends={"reviewer": "builtin"})  # it would only be one more start of the agent

    @pytest.fixture
    def files(self, files):
        return files | recipe("services: [redis]")

    async def test_it_does_so_too_and_each_role_has_its_own_services(self, agent, change, script, model):
        count = f"echo count=$(redis-cli -u $REDIS_URL incr n); {LOOK}"

        looks = await fixed_by(agent, change, script, model, count)

        assert all("count=1" in each for each in looks)
        assert not any("PLANTED-WORDS" in request.system for request in model.requests)
