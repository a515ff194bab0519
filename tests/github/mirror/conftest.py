import pytest


@pytest.fixture
def plugins(stand_ins):
    return [stand_ins]
