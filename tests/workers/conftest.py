import secrets

import pytest

from devloop.product.objects import ObjectStore
from devloop.workers.server import Server
from tests.workers.temporal import Jobs, running_temporal


@pytest.fixture(scope="package")
def address(tmp_path_factory):
    with running_temporal(tmp_path_factory.mktemp("temporal")) as (address, _):
        yield address


@pytest.fixture
def server(address):
    return Server(address, task_queue=f"queue-{secrets.token_hex(4)}")


@pytest.fixture
async def jobs(tmp_path):
    store = ObjectStore(tmp_path / "jobs.git")
    return Jobs(store, await store.commit(None, await store.add_files({"a.txt": b"a"}), "The base", "someone"))
