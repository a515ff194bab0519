"""`devloop run`, `say` and `status`."""

import asyncio
import json
import os
import re
import shlex
import signal

import pytest

from devloop.api import Answer
from devloop.testing import greeter
from devloop.testing.script import codes
from devloop.testing.scripted import ModelReply, ToolCall, reply
from tests.support import shell


def project_id(text):
    return re.search(r"p-[a-z0-9]{6}", text)[0]


async def test_run_ships_and_status_and_say_follow_it(devloop, tmp_path, model):
    (tmp_path / "wish.md").write_bytes("\ufeff# Greeter \x1b[31m[bold]\r\n\r\nGreet people.\r\n".encode())

    built = await devloop("run", "--file", "wish.md")

    pid = project_id(built.out)
    assert (built.code, built.err) == (0, "")
    assert "✓ greet-be: 2 of 2 tests pass" in built.out
    assert f"Folder: {tmp_path}/data/companies/local/projects/{pid}/product\n" in built.out
    assert os.access(re.search("Run it: (.*)", built.out)[1], os.X_OK)
    assert f"devloop say {pid} /sign-off" in built.out
    assert "[bold]" in built.out
    assert "\x1b" not in built.out
    assert "\n# Greeter \x1b[31m[bold]\n\nGreet people.\n" in model.requests[0].prompt
    assert re.search(rf"{pid}\s+shipped\s+shipped-v1-1", (await devloop("status")).out)
    described = json.loads((await devloop("status", pid, "--json")).out)
    assert (described["status"], described["units"][0]["status"]) == ("shipped", "passed")

    signed = await devloop("say", pid, "/sign-off", DEVLOOP_MODEL="", DEVLOOP_MODEL_BASE_URL="")

    assert signed.code == 0, "a command that needs no model needs no key"
    assert "final-v1" in signed.out


@pytest.mark.extended
async def test_a_blocked_run_exits_with_3_and_what_it_says_to_type_ships_it(devloop, script, tmp_path):
    script["coder"] = [codes(greeter.service('"Bye"')), codes()]

    blocked = await devloop("run", "Greet", "people", "--data-dir", "my data", DEVLOOP_RETRY_BUDGET=1)

    assert blocked.code == 3
    assert "test_ac1_greets" in blocked.out
    command = next(line for line in blocked.out.splitlines() if line.endswith("/resume"))
    assert command in (await devloop("status", project_id(command), "--data-dir", "my data")).out
    resumed = await devloop(*shlex.split(command)[1:])
    assert resumed.code == 0
    assert "Version 1 is shipped" in resumed.out


@pytest.mark.extended
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
async def test_an_interrupted_run_says_so_and_goes_on(devloop, script, settings, tmp_path, how):
    asked = asyncio.Event()

    async def hang(_):
        asked.set()
        await asyncio.Event().wait()

    script["pm/init"] = [hang, Answer(reply="Nothing needs building.")]
    async with shell.started(shell.DEVLOOP, "run", "Greet people", cwd=tmp_path, **settings) as process:
        await asked.wait()
        process.send_signal(how)
        stopped = await shell.ended(process)

    pid = project_id(stopped.out)
    assert stopped.code == (130 if how == signal.SIGINT else -how)
    assert f"devloop say {pid} /resume" in (await devloop("status", pid)).out
    resumed = await devloop("say", pid, "/resume")
    assert (resumed.code, "Nothing needs building." in resumed.out) == (0, True)


async def test_a_refused_key_is_named_and_never_shown(devloop, script):
    script["pm/init"] = ModelReply("Incorrect API key provided: sk-secret-123", status=401)

    refused = await devloop("run", "Greet people", OPENAI_API_KEY="sk-secret-123")

    assert refused.code == 3
    assert "OPENAI_API_KEY" in refused.out
    assert "sk-secret-123" not in refused.out + refused.err


@pytest.mark.parametrize(
    ("words", "env", "cause"),
    [
        (["run", "x"], {"DEVLOOP_MODEL": "", "DEVLOOP_MODEL_BASE_URL": ""}, "set ANTHROPIC_API_KEY or OPENAI_API_KEY"),
        (["run", "x"], {"DEVLOOP_TOKEN_BUDGET": "lots"}, "DEVLOOP_TOKEN_BUDGET"),
        (["run"], {}, "Say what to build"),
        (["run", "x", "--file", "empty.md"], {}, "in one way"),
        (["run", "empty.md"], {}, "devloop run --file empty.md"),
        (["run", "--file", "missing.md"], {}, "No such file"),
        (["run", "--file", "empty.md"], {}, "is empty"),
        (["run", "--file", "utf16.md"], {}, "not UTF-8"),
        (["run", "--file", "/dev/zero"], {}, "limit of 200,000"),
        (["say", "../..", "hello"], {}, "There is no project"),
        (["status", "p-nobody"], {}, "There is no project"),
    ],
)
async def test_a_mistake_gets_one_line_and_starts_nothing(devloop, tmp_path, model, words, env, cause):
    (tmp_path / "empty.md").write_text(" \n")
    (tmp_path / "utf16.md").write_text("Greet people", encoding="utf-16")

    refused = await devloop(*words, **env)

    assert (refused.code, refused.out, len(refused.err.splitlines())) == (2, "", 1)
    assert cause in refused.err
    assert not model.requests
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(("tool", "field", "code"), [("submit_answer", "reply", 0), ("submit_decline", "reason", 3)])
async def test_run_prints_what_the_pm_says_in_place_of_a_build(devloop, script, tool, field, code):
    script["pm/init"] = reply(ToolCall(tool, {field: "Port 80 needs root."}))

    ran = await devloop("run", "Why can't I listen on port 80?")

    assert (ran.code, ran.err) == (code, "")
    assert "Port 80 needs root." in ran.out
    assert f"devloop say {project_id(ran.out)} /start" in ran.out
    assert not re.search("(?i)shipped|abandoned|Folder:", ran.out)
