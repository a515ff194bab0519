"""From the settings to an agent that runs, and what is said when it can't."""

import json
import os
import shlex
import venv

import pytest

from devloop.agents.acp.profiles import Profile
from devloop.agents.acp.programs import find
from devloop.api import Done, UsageError
from devloop.cli.doctor.agents import check_agents
from devloop.cli.settings import load_settings
from devloop.cli.wiring import services_for
from devloop.sandbox.trees import write_tree
from devloop.testing.script import DONE
from devloop.testing.scripted import ToolCall, reply, shell
from tests.agents.acp.support import TINY, TINY_AGENT, ask_once, backend_for, spec_for

MINE = f"[agents.mine]\ncommand = {json.dumps(shlex.join(TINY.command))}\nfolders = [{json.dumps(str(TINY_AGENT))}]\n"


@pytest.fixture
def configured(tmp_path, monkeypatch, model):
    def configure(text, **env):
        monkeypatch.chdir(tmp_path)
        for name in [name for name in os.environ if name.startswith("DEVLOOP_") or name.endswith("_API_KEY")]:
            monkeypatch.delenv(name)
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        (tmp_path / "devloop.toml").write_text(f'model = "openai:small"\nmodel_base_url = "{model.url}"\n{text}')
        return load_settings(data_dir=tmp_path / "data", cache_dir=tmp_path / "cache")

    return configure


async def test_each_role_gets_its_own_back_end_and_model(configured, script, model):
    env = 'env = { WHERE = "${GATEWAY_URL}/v1 for $MODEL", PRICE = "$5", TRIES = 3 }'
    text = f'backend_coder = " Mine "\nmodel_coder = "openai:big"\n{MINE}{env}'
    parts = services_for(configured(text, DEVLOOP_BACKEND_BUG_TRIAGER="mine"))
    assert [role for role, name in parts.options.role_backends.items() if name == "mine"] == ["coder", "bug-triager"]

    script["coder"] = [reply(shell('echo "${WHERE/$OPENAI_BASE_URL/here} $PRICE $TRIES"')), reply(DONE)]
    await ask_once(parts.plugins.backends["mine"], spec_for())
    assert (model.requests[1].body["model"], model.requests[1].latest) == ("big", "here for big $5 3\n")


@pytest.mark.parametrize(
    ("text", "env", "message"),
    [
        ('backend = "opencod"', {}, "DEVLOOP_BACKEND is 'opencod', but .* Did you mean opencode"),
        ('backend_pm = "claude"', {}, "claude can't use openai:small. Give its roles a model of anthropic"),
        ('backend = "opencode"', {"PATH": "/nowhere"}, "not on PATH.\nInstall it with `npm install -g opencode-ai`"),
        ("[agents.mine]", {}, "mine needs a `command`"),
        ('[agents.builtin]\ncommand = "a"', {}, "builtin is taken"),
        ('[agents.mine]\ncomand = "a"', {}, r"DEVLOOP_AGENTS \(mine.comand\)"),
        ('[agents.mine]\ncommand = "a \'b"', {}, "No closing quotation"),
        ("", {"DEVLOOP_AGENTS": "claude"}, "DEVLOOP_AGENTS is not JSON"),
        ('backend = "a"\n[agents.a]\ncommand = "sh"\nfolders = ["."]', {}, "would be shown .*, which holds .*data"),
        ('backend = "a"\n[agents.a]\ncommand = "sh"\nfolders = ["gone"]', {}, "there is no .*gone"),
        ("max_agent_processes = 1", {}, "DEVLOOP_MAX_AGENT_PROCESSES"),
    ],
)
def test_a_mistake_is_named_before_any_work(configured, text, env, message):
    with pytest.raises(UsageError, match=message):
        services_for(configured(text, **env))


def test_a_package_from_npm_is_shown_with_its_node_and_no_more(tmp_path, monkeypatch):
    script = "lib/node_modules/@them/agent/dist/index.js"
    write_tree(tmp_path / "npm", {script: b"#!/usr/bin/env -S node --no-warnings\n", "etc/npmrc": b"", "bin/x": b""})
    write_tree(tmp_path / "node", {"bin/node": b"#!", "lib/libnode.so": b""})
    (tmp_path / "npm/bin/agent").symlink_to(f"../{script}")
    monkeypatch.setenv("PATH", f"{tmp_path}/npm/bin:{tmp_path}/node/bin")
    found = find(Profile("theirs", ["agent", "--acp"]))
    assert found.argv == [f"{tmp_path}/node/bin/node", "--no-warnings", f"{tmp_path}/npm/{script}", "--acp"]
    assert found.folders == [tmp_path / name for name in ("npm/lib/node_modules", "node/bin/node", "node/lib")]


async def test_an_agent_in_a_virtual_environment_runs_by_its_command_alone(tmp_path, script, model):
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "tiny_agent.py").write_bytes(TINY_AGENT.read_bytes())
    write_tree(
        tmp_path / "local", {"agent": f"#!{tmp_path}/venv/bin/python\nimport tiny_agent as a; a.main()".encode()}
    )
    script["coder"] = reply(DONE)
    backend = backend_for(Profile("mine", [str(tmp_path / "local/agent")]), model)
    assert await ask_once(backend, spec_for()) == Done(summary="Done.")


@pytest.mark.parametrize(
    ("text", "said", "report"),
    [
        (MINE, reply(ToolCall("submit_ready", {})), "ok    agent mine: it started and answered, for "),
        (MINE, reply(text="Ready!"), "Fix: It answers by calling a tool."),
        (MINE + 'env = { QUIRK = "broken" }', reply(), "'left-pad'\n      Fix: Install it, or correct its `command`"),
        ('[agents.mine]\ncommand = "no-such-agent"', reply(), "FAIL  agent mine: The agent mine can't start: no-such"),
    ],
    ids=["well", "chatty", "broken", "missing"],
)
async def test_the_doctor_starts_each_chosen_agent_once(configured, script, text, said, report):
    script["coder"] = script["tester"] = said
    settings = configured(f'backend_coder = "mine"\nbackend_tester = "mine"\n{text}')
    (finding,) = [finding async for finding in check_agents(settings)]
    assert report in finding.text([])
