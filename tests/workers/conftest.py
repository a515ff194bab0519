import secrets

import pytest

from devloop.workers.server import Server
from tests.workers.temporal import running_temporal


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    with running_temporal(tmp_path_factory.mktemp("temporal")) as (address, _):
        yield address


@pytest.fixture
def server(address):
    return Server(address, task_queue=f"queue-{secrets.token_hex(4)}")
