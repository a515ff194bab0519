"""What the PM says in place of a PRD, or beside one."""

from dataclasses import replace

import pytest

from devloop import api
from devloop.cli.wiring import running_engine
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.scripted import ToolCall, reply
from tests.engine.parts import Held, requests
from tests.support import words

MAIL, FAX = "Sending real mail", "Sending a fax"
ANSWER = reply(ToolCall("submit_answer", {"reply": "Port 80."}))


def told_about(project, message_id):
    return [line for notice in project.folder.notices() if notice.reply_to == message_id for line in notice.lines]


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"added_to_scope": {"cannot_do": [MAIL]}}, [MAIL]),
        ({"added_to_scope": {"cannot_do": [MAIL, FAX]}}, [MAIL, FAX]),
        ({"reply": "It is on port 80."}, ["It is on port 80."]),
        ({"reply": "It does that already.", "added_to_scope": {"cannot_do": [MAIL]}}, ["It does that already.", MAIL]),
    ],
    ids=["a listed limit", "a listed and a new limit", "a question", "both"],
)
async def test_each_part_of_feedback_gets_an_answer(build, script, given, told):
    script["pm/init"] = greeter.PRD.but(scope=greeter.PRD.scope.but(cannot_do=[MAIL]))
    project = await build(require_approval=True)
    script["pm/incremental"] = reply(
        ToolCall("submit_prd_revision", {"change": "Louder.", "summary": "Loud.", **given})
    )

    message = await project.send("Make it louder, and one more thing.")

    assert told_about(await project.rest(), message.id) == told
    assert (project.state.prd.rev, project.state.prd.content.reply) == (2, "")


async def test_a_question_in_the_first_requirement_is_answered_and_stays_out_of_the_prd(build, script):
    script["pm/init"] = reply(ToolCall("submit_prd_draft", greeter.PRD.model_dump() | {"reply": "No licence is due."}))

    project = await build(require_approval=True)

    assert told_about(project, None)[0] == "No licence is due."
    assert project.state.prd.content == greeter.PRD


async def test_start_overrules_an_answer_once(build, script, model):
    declines = reply(ToolCall("submit_decline", {"reason": "You need none."}))
    script["pm/init"] = [ANSWER, api.Question(question="Build what?"), declines]
    project = await build()

    assert (project.outcome, project.tags, project.events("human_intervention_needed")) == ("answered", [], [])
    assert (await project.say("/start")).outcome == "question"
    assert (await project.say("Nothing, after all.")).outcome == "declined"
    assert ["submit_answer" in request.tools for request in requests(model, "pm")] == [True, False, True]
    assert "Port 80." in requests(model, "pm")[1].prompt


@pytest.mark.parametrize(("addressed", "calls"), [(False, 1), (True, 2)])
async def test_a_comment_during_the_call_is_answered_only_if_it_was_for_devloop(start, script, addressed, calls):
    script["pm/init"] = held = Held(ANSWER)
    project = await start()
    await project.until(lambda: held.asked)
    said = api.Message(id="early", kind="comment", author="bob", text="Try 8080.", at=project.state.project.created_at)
    await project.engine.send(project.id, said.but(addressed=addressed))
    await project.until(lambda: project.state.progress.feedback)

    held.let_go()

    assert ((await project.rest()).outcome, held.asked) == ("answered", calls)


async def test_closing_takes_a_project_out_of_the_queue_and_reopening_puts_it_back(wordy, script, services, tmp_path):
    script["pm/init"] = Held()
    async with running_engine(
        tmp_path, replace(services, options=replace(services.options, max_active_projects=1))
    ) as engine:
        await Driver.start(engine, words.REQUIREMENT)
        waiting = await Driver.build(engine, words.REQUIREMENT)

        assert (await waiting.say("Closed.", "closed")).outcome == "paused"
        assert not waiting.state.listening
        assert (await waiting.say("Reopened.", "reopened")).outcome == "queued"
