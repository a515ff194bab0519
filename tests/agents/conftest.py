import pytest

from tests.agents.support import Agent


@pytest.fixture(params=["openai", "anthropic"])
def agent(request):
    return Agent(request.param)
