"""Times a suite as its own team would run it, and counts what DevLoop runs of it."""

import time
from contextlib import contextmanager
from unittest.mock import patch

from devloop.environments.environments import Environments
from tests.support import shell


async def plain_run_s(folder):
    """Returns the time of `pytest` in a checkout, with no sandbox, once it is installed and its bytecode is cached."""
    for argv in (["uv", "sync", "--compile-bytecode"], [".venv/bin/pytest", "--collect-only"], [".venv/bin/pytest"]):
        began = time.monotonic()
        ended = await shell.run(*argv, cwd=folder)
        assert ended.code == 0, ended
    return time.monotonic() - began


class Runs(list):
    """Holds how many tests each run of a recipe reported."""

    def __str__(self):
        return f"{len(self)} runs of {sum(self)} tests in all"


@contextmanager
def runs_counted():
    runs, run = Runs(), Environments.run

    async def counted(environments, store, job):
        result = await run(environments, store, job)
        runs.append(sum((root.junit or b"").count(b"<testcase ") for root in result.roots))
        return result

    with patch.object(Environments, "run", counted):
        yield runs
