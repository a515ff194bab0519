from dataclasses import replace

import pytest
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest

from devloop.agents.models.providers import connect
from devloop.api import ProviderError
from devloop.testing.model_server import ModelServer
from devloop.testing.recording import Recording
from tests.agents.support import CALL, DONE, FINISH, Agent, in_order

TURNS = """\
- text: |
    Let me think.
- calls:
    - name: submit_done
      arguments: {summary: Stores links.}
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "requirement.md").write_text("Store\r\nlinks.\r\n", encoding="utf-8-sig")
    (tmp_path / "coder.implement.links-db.1.yaml").write_text(TURNS)
    return tmp_path


async def test_a_recording_is_played_turn_by_turn_whatever_else_the_prompt_says(agent, folder):
    assert Recording(folder).requirement == "Store\nlinks.\n"
    assert await agent.ask(answer=Recording(folder), prompt="New wording. Store links. Go.") == DONE
    assert agent.meter.shown.startswith("Let me think.\n")


async def test_a_recording_never_answers_for_another_requirement(folder):
    with pytest.raises(ProviderError, match="for another requirement"):
        await Agent().ask(answer=Recording(folder), prompt="Store recipes.")


async def test_a_miss_names_its_key_at_once(agent, folder):
    with pytest.raises(ProviderError, match=r"no turn 1 in coder\.retry\.2\.yaml"):
        await agent.ask(answer=Recording(folder), call=CALL.but(mode="retry", unit_id=None, ordinal=2))
    assert agent.slept == []


@pytest.mark.parametrize(
    ("turns", "cause"),
    [
        ("- text: Hm.", "no turn 2 in .* last told: The reply had no answer"),
        ("- [", "can't be read"),
        ("- cals: []", "cals"),
    ],
)
async def test_a_short_or_damaged_file_is_explained(folder, turns, cause):
    (folder / "coder.implement.links-db.1.yaml").write_text(turns)
    with pytest.raises(ProviderError, match=cause):
        await Agent().ask(answer=Recording(folder))


async def test_a_fault_in_a_script_ends_the_call_at_once():
    async def broken(request):
        raise KeyError(request.call.mode)

    with pytest.raises(ProviderError, match=r"KeyError\('implement'\)"):
        await Agent().ask(answer=broken)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_a_client_that_does_not_stream_is_served_too(provider):
    async with ModelServer(in_order(replace(FINISH, text="Here."))) as server:
        connection = await connect(server.choice(provider))
        prompt = ModelRequest.user_text_prompt(CALL.heading)
        response = await model_request(connection.model, [prompt], model_settings={"max_tokens": 100})
        await connection.close()
    assert not server.requests[0].body.get("stream")
    assert (response.text, response.tool_calls[0].args_as_dict()) == ("Here.", DONE.model_dump())
    assert response.usage.total_tokens == server.requests[0].tokens
