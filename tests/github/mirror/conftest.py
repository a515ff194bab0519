import pytest

from tests.github.crew import Crew


@pytest.fixture
def crew():
    return Crew()


@pytest.fixture
def plugins(crew):
    return [crew]
