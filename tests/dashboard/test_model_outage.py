import pytest
from playwright.async_api import expect

from devloop.api import Question
from devloop.cli.wiring import assemble
from devloop.testing.scripted import ModelReply
from tests.agents.outage import Outage

pytestmark = pytest.mark.extended


@pytest.fixture
def outage():
    return Outage()


@pytest.fixture
def services(model, cache_dir, options, plugins, outage):
    return assemble(outage.backend(model.choice()), cache_dir, options, plugins=plugins)


async def test_the_page_says_why_the_model_is_waited_for_until_it_answers(dashboard, script, start, model, outage):
    script["pm/init"] = [ModelReply("No <b>upstream</b>", status=502), Question(question="Which word?")]
    await dashboard.open(await start(), "spend")
    card = dashboard.card("Waiting for the model")
    await expect(card).to_contain_text(f"{model.url} is unavailable (HTTP 502): No <b>upstream</b>")

    outage.over.set()
    await expect(card).to_have_count(0)
