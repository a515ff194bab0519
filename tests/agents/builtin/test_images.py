import pytest

from devloop.api import Image, ProviderError
from devloop.testing.scripted import ModelReply, in_text
from tests.agents.support import DONE, FINISH, Agent, KeptJournal

GIF, DRAWING = Image("page.png", b"GIF89a" + b"\0" * 100_000), Image("plan.svg", b"<svg/>")


async def test_a_model_gets_the_images_that_models_read_and_is_told_of_the_others(agent):
    agent.images = [GIF, DRAWING]

    assert await agent.ask(FINISH) == DONE

    assert agent.requests[0].prompt.endswith("about them: plan.svg\nThe image page.png:\n[image]")
    assert agent.seen == [GIF]


async def test_images_also_go_with_tool_calls_that_are_text():
    agent = Agent()
    agent.images, agent.choice = [GIF], {"tool_calls": "text", "context_tokens": 8000}

    await agent.ask(in_text(FINISH))

    assert agent.requests[0].prompt.endswith("[image]\n[image]")  # its mark, and itself


@pytest.mark.parametrize(
    ("status", "words"),
    [(400, "Could not process image"), (404, "No endpoints found that support image input"), (413, "Too large")],
)
async def test_a_model_that_refuses_images_is_asked_without_and_a_replay_knows_it(status, words):
    agent = Agent()
    agent.images, journal = [GIF], KeptJournal(agent.meter)

    assert await agent.ask(ModelReply(words, status=status), FINISH, journal=journal) == DONE
    assert agent.requests[1].prompt.endswith("claim nothing about them: page.png")
    await agent.ask(FINISH, journal=KeptJournal(agent.meter, journal.entries))

    assert (agent.seen, agent.requests) == ([], [])


async def test_a_refusal_that_is_not_about_the_images_still_stops_the_call():
    agent = Agent()
    agent.images = [GIF]

    with pytest.raises(ProviderError, match="Bad field"):
        await agent.ask(ModelReply("Bad field", status=400))
