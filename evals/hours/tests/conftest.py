"""Each test begins on empty data."""

import devloop_job as job
import pytest


@pytest.fixture(autouse=True)
def empty_data():
    job.reset()
