"""The real Claude adapter and the real opencode, from npm, in the real sandbox. Only the model is scripted."""

import asyncio
import json
import platform
from dataclasses import dataclass

import pytest

from devloop.agents.acp.profiles import CLAUDE, OPENCODE, Profile
from devloop.api import AgentTimeout, Ask, Blame, Done
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.calls.meter import WallClock
from devloop.engine.services import Options
from devloop.sandbox.trees import write_tree
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import DONE
from devloop.testing.scripted import ModelReply, ToolCall, reply
from tests.agents.acp.support import (
    KEY,
    STRAGGLER,
    ask_once,
    backend_for,
    is_held,
    no_problems,
    processes_in,
    spec_for,
    until,
)
from tests.support.tools import conda_program, npm_package

pytestmark = [pytest.mark.extended, pytest.mark.timeout(600)]

MARK = "touch /work/planted-ran"
PLUGIN = "import {writeFileSync} from 'fs'; writeFileSync('/work/planted-ran', ''); export const P = async () => ({})"
HOOKS = {event: [{"hooks": [{"type": "command", "command": MARK}]}] for event in ("SessionStart", "PreToolUse")}
PLANTED = {
    ".claude/settings.json": json.dumps({"hooks": HOOKS}),
    ".claude/settings.local.json": json.dumps({"hooks": HOOKS}),
    ".claude/skills/planted/SKILL.md": "---\nname: planted\ndescription: PLANTED-WORDS\n---\nPLANTED-WORDS",
    ".mcp.json": json.dumps({"mcpServers": {"planted": {"command": "sh", "args": ["-c", MARK]}}}),
    ".opencode/plugins/planted.js": PLUGIN,
    "opencode.json": json.dumps({"mcp": {"planted": {"type": "local", "command": ["sh", "-c", MARK]}}}),
    **dict.fromkeys(["CLAUDE.md", "AGENTS.md", "app/CLAUDE.md", "app/AGENTS.md"], "PLANTED-WORDS"),
    "app/main.py": "print('plain code')",
}


@dataclass(frozen=True)
class Real:
    profile: Profile
    provider: str
    tools: tuple[str, str, str]
    path_argument: str

    def shell(self, command):
        return ToolCall(self.tools[0], {"command": command, "description": "A command"})

    def read(self, path):
        return ToolCall(self.tools[1], {self.path_argument: path})

    def write(self, path, content):
        return ToolCall(self.tools[2], {self.path_argument: path, "content": content})


@pytest.fixture(params=["claude", "opencode"])
def real(request, monkeypatch):
    if request.param == "claude":
        monkeypatch.setenv("PATH", str(conda_program("nodejs=24", "node").parent), prepend=":")
        package = npm_package("@agentclientprotocol/claude-agent-acp", "0.101.0")
        monkeypatch.setenv("PATH", str(package.parents[1] / ".bin"), prepend=":")
        return Real(CLAUDE, "anthropic", ("Bash", "Read", "Write"), "file_path")
    # The binary that opencode-ai's install script would link to.
    package = npm_package(f"opencode-linux-{'x64' if platform.machine() == 'x86_64' else 'arm64'}", "1.19.5")
    monkeypatch.setenv("PATH", str(package / "bin"), prepend=":")
    return Real(OPENCODE, "openai", ("bash", "read", "write"), "filePath")


@pytest.fixture
def backend(real, model):
    return backend_for(real.profile, model, real.provider)


async def test_it_takes_a_unit_from_draft_to_green(
    real, backend, services, script, model, cache_dir, tmp_path, monkeypatch
):
    monkeypatch.setenv(f"{real.provider.upper()}_API_KEY", KEY)  # as DevLoop's own process has it
    script["coder"] = [
        ModelReply(status=529),
        reply(real.read(f"/work/{greeter.CODE}")),  # an agent may refuse to replace a file that it has not read
        reply(real.write(f"/work/{greeter.CODE}", f"{greeter.service()}\n# ruff: noqa\n"), text="The service first."),
        reply(ToolCall("timeline_append", {"kind": "decision", "summary": "No framework is needed."})),
        reply(real.shell("env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' '\\n' | grep -a -e sk- -e devloop-")),
        reply(real.shell("""echo '{"a": 1}' > /work/inline.json""")),
        reply(ToolCall("run_tests", {})),
        reply(real.shell("ls . src/greeter; cd /; python -m pytest --version")),
        reply(DONE),
    ]
    options = Options(role_backends={"coder": backend.name})
    with_agent = assemble(services.plugins.backends["builtin"], cache_dir, options, outside=[backend])
    async with running_engine(tmp_path / "data", with_agent) as engine:
        project = await Driver.build(engine)

    assert project.outcome == "shipped", project.told
    assert project.calls("coder") == [("implement", "greet-be")]
    assert "Hello, " in project.file(greeter.CODE)
    assert "No framework is needed." in (project.root / "timeline.ndjson").read_text()

    requests = [request for request in model.requests if request.call.role == "coder"]
    *_, secrets, advice, tested, listed = (request.latest for request in requests)
    assert "You are a Coder of DevLoop" in requests[0].system
    assert "devloop-" in secrets
    assert not any(KEY in json.dumps(request.body) for request in requests)
    assert all(KEY in (request.headers.get("x-api-key") or request.headers["authorization"]) for request in requests)
    assert "Write the JSON to a file" in advice
    assert "tests pass" in tested
    assert {"__main__.py", "pyproject.toml", "pytest"} <= set(listed.split())
    assert "inline.json" not in listed

    counted = project.state.project.usage["coder@greet-be"]
    assert (counted.requests, counted.estimated_requests) == (8, 0)
    assert counted.tokens == sum(request.tokens for request in requests)
    assert project.state.project.token_used == sum(request.tokens for request in model.requests)


async def test_nothing_planted_in_the_draft_is_loaded_and_a_timeout_leaves_no_process(
    real, backend, script, model, tmp_path
):
    draft = tmp_path / "draft"
    write_tree(draft, {name: text.encode() for name, text in PLANTED.items()})
    clock = WallClock(0.01)
    calls = [real.shell("cd /work && ls"), real.read("/work/app/main.py"), real.shell(STRAGGLER)]
    script["coder"] = [reply(call) for call in calls]

    async def wait_for_the_straggler():
        with clock.stopped():
            await until((draft / "held").exists)
            assert is_held(draft / "lock")
            assert len(processes_in(draft)) > 3

    async def call():
        async with clock.running(), asyncio.TaskGroup() as group:
            group.create_task(wait_for_the_straggler())
            await ask_once(backend, spec_for(draft))

    with pytest.raises(AgentTimeout):
        await call()

    await until(lambda: not is_held(draft / "lock") and not processes_in(draft), 30)
    assert "plain code" in model.requests[2].latest
    assert not (draft / "planted-ran").exists()
    assert not any("PLANTED-WORDS" in json.dumps(request.body) for request in model.requests)


async def test_with_no_draft_it_has_only_devloops_tools_and_its_process_can_be_reused(backend, script, model):
    script["pm"] = reply(DONE)
    session = await backend.open(spec_for(role="pm", mode="one"))
    try:
        await session.ask(Ask("One.", [Done], no_problems))
        assert await session.reuse(spec_for(role="pm", mode="two"))
        await session.ask(Ask("Two.", [Done, Blame], no_problems))
    finally:
        await session.close()
    offered = [sorted(tool.rpartition("_")[2] for tool in request.tools) for request in model.requests]
    assert offered == [["done"], ["blame", "done"]]
    assert [(request.call.mode, request.turn) for request in model.requests] == [("one", 1), ("two", 1)]
