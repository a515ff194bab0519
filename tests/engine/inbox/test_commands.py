"""Commands that stop and end a project, and those that don't apply."""

import secrets
from contextlib import suppress
from pathlib import Path

import pytest

from devloop.api import Command
from devloop.testing.scripted import reply, shell
from tests.engine.parts import Held, requests, with_plugin
from tests.support.words import UNIT, codes


def sleeper():
    """A command that never ends by itself, and a way to see whether it runs on this machine."""
    seconds = f"9000.{secrets.randbelow(10**9)}"

    def is_running():
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if path.read_bytes() == f"sleep\0{seconds}\0".encode():
                    return True
        return False

    return f"sleep {seconds}", is_running


@pytest.mark.parametrize(("command", "outcome"), [("/pause", "paused"), ("/abandon", "abandoned")])
async def test_stopping_hangs_up_on_the_model_and_ends_the_agents_shell(start, script, command, outcome):
    sleep, is_running = sleeper()
    script["coder"] = reply(shell(sleep))
    script["tester"] = tester = Held()
    project = await start()
    await project.until(lambda: tester.asked and is_running())

    await project.say(command)

    assert (project.outcome, project.state.running_agents, is_running()) == (outcome, [], False)
    await project.until(lambda: tester.hung_up)
    assert project.tags == (["abandoned"] if outcome == "abandoned" else [])


async def test_a_comment_does_not_end_a_pause_and_resume_spends_no_retry(start, script, model):
    script["coder"] = coder = Held(codes())
    project = await start()
    await project.until(lambda: coder.asked)
    await project.say("/pause")

    await project.say("Take your time.")
    assert (project.outcome, requests(model, "pm", "incremental")) == ("paused", [])
    assert all(text in project.told for text in ("Noted", "/resume"))
    coder.let_go()
    await project.say("/resume")

    assert (project.outcome, project.moves(UNIT)) == ("shipped", ["coding", "testing", "passed"])
    assert len(requests(model, "pm", "incremental")) == 1


async def test_a_detached_server_and_a_wait_for_input_end_with_the_agents_command(build, script):
    sleep, is_running = sleeper()
    script["coder"] = codes(shell(f"setsid nohup {sleep} >/dev/null 2>&1 & {sleep} & sleep 0.2"), shell("cat"))

    assert (await build()).outcome == "shipped"
    assert not is_running()


async def test_sign_off_tags_what_shipped_and_ends_the_project(build, model):
    project = await build()

    await project.say("/sign-off")

    assert project.outcome == "shipped-final"
    assert project.git("rev-parse", "final-v1^{commit}") == project.git("rev-parse", "shipped-v1-1^{commit}")
    assert [event["tag"] for event in project.events("git.tagged")] == ["shipped-v1-1", "final-v1"]
    asked = len(model.requests)
    for text in ("One more thing.", "/bug It whispers.", "/abandon", "/sign-off", "/budget tokens 9M"):
        assert "takes no more changes" in (await project.say(text)).told
    assert (project.outcome, len(model.requests)) == ("shipped-final", asked)


async def test_a_command_that_does_not_apply_says_why_and_changes_nothing(build, script):
    script["coder/implement"] = codes(word="'no'")
    project = await build(retry_budget=1)

    async def refuses(refusals):
        for text, why in refusals.items():
            before = project.state
            message = await project.send(text)
            await project.rest()
            assert why in project.told
            assert project.folder.notices()[-1].reply_to == message.id
            assert project.state.but(progress=before.progress) == before

    await refuses(
        {
            "/sign-off": "the project is blocked",
            "/approve": "No plan is waiting",
            "/pause": "nothing to pause",
            "/resume ghost-be": f"The units are: {UNIT}",
            "/resume reset_hard": "only when files",
            "/resme": "/resume",
            "/wontfix bug-20260513-0731-7f3a No.": "not one of this project's bugs",
        }
    )
    assert (await project.say("Go on.\n/resume")).outcome == "shipped"
    await refuses({"/resume": "not blocked", "/pause": "the project is shipped", "/start": "already started"})
    await project.say("One more thing.\n/sign-off")
    assert any("feedback is waiting" in notice.headline for notice in project.folder.notices())
    assert project.tags == ["shipped-v1-1"]


async def _crash(_):
    raise RuntimeError("a plugin's bug")


async def _nonsense(_):
    return "no action"


@with_plugin(commands=[Command("crash", "/crash", "Fails", _crash), Command("odd", "/odd", "Fails", _nonsense)])
async def test_a_faulty_command_harms_neither_the_project_nor_later_comments(build):
    project = await build(require_approval=True)

    for text in ("/crash", "/odd"):
        assert "unexpected error, and did nothing" in (await project.say(text)).told
        assert project.outcome == "approval"

    assert (await project.say("/abandon")).outcome == "abandoned"
