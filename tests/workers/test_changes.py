"""A whole change whose recipe runs on workers."""

import random
import re
import signal

import pytest

from devloop.cli.wiring import assemble
from devloop.testing import library as slugs
from devloop.workers.parcels import PIECE_BYTES
from devloop.workers.remote import Patience, RemoteJobs
from tests.engine.change.conftest import begin, cache_dir, library
from tests.workers.temporal import running_worker, until, until_kept

__all__ = ["begin", "cache_dir", "library"]

pytestmark = pytest.mark.extended

RECIPE = """environment:
  install: sleep 1; mkdir node_modules; echo $HTTPS_PROXY > node_modules/proxy
  test: grep -q 127.0.0.1 node_modules/proxy; python -S run_tests.py $JUNIT_XML $TEST_FILES
"""


@pytest.fixture
def files():
    return {".github/devloop.yml": RECIPE, "noise.txt": random.Random(0).randbytes(2 * PIECE_BYTES).hex()}


@pytest.fixture
def services(services, cache_dir, options, server):
    remote = RemoteJobs(server, Patience(silence=6, roll_call=2))
    return assemble(services.plugins.backends["builtin"], cache_dir, options, remote=remote)


async def test_a_change_ships_although_its_worker_is_killed_in_a_job(begin, server, model, tmp_path):
    async with running_worker(server, tmp_path / "doomed") as doomed:
        project = await begin()
        await until(lambda: list(doomed.home.glob("cache/environments/*.partial*")))
        doomed.signal(signal.SIGKILL)
    async with running_worker(server, tmp_path / "lasting") as lasting:
        await project.rest()

    assert project.statuses == {"R1": "proven"}
    assert project.file(slugs.CODE_PATH) == slugs.FIXED
    assert (len(model.requests), [result["ok"] for result in project.events("unit.result")]) == (4, [True])
    assert len(doomed.jobs("began")) == len(doomed.jobs("done")) + 1
    [size] = re.findall(r"Base received .*bytes=(\d+)", lasting.log)
    assert int(size) > 2 * PIECE_BYTES
    assert len(list(lasting.home.glob("cache/environments/*/additions/node_modules/proxy"))) == 1
    await until_kept(server, 0)
