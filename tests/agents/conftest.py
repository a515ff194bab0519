import pytest

from tests.agents.support import Agent


@pytest.fixture(params=["openai", "anthropic"])
def agent(request):
    return Agent(request.param)


@pytest.fixture(autouse=True)
def _each_job_once(remembered_jobs):
    """These tests are about what agents send and do, not about how their work is judged."""
