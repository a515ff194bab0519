"""Each test gets the release newly started, on empty data."""

import devloop_job as job
import pytest
import requests


class Api:
    def __init__(self):
        job.reset()
        self._url = job.start()["release"]

    def __call__(self, method, path, **options):
        return requests.request(method, self._url + path, timeout=20, **options)

    def crash_and_restart(self):
        job.stop()
        self._url = job.start()["release"]


@pytest.fixture
def api():
    return Api()
