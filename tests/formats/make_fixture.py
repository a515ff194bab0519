"""Writes the data folder that later versions must open. Run it once for each new format, and never replace an old one.

python -m tests.formats.make_fixture tests/formats/format-N.tar.xz

Stand-ins build its projects, since a real stack's lock file would name this machine's package index.
"""

import asyncio
import sys
import tarfile
import tempfile
from pathlib import Path

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.services import Options
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from devloop.testing.in_process import with_in_process_runs
from devloop.testing.stand_ins import StandIns
from tests.github.site import Site


async def make(folder):
    stand_ins = StandIns()
    services = assemble(BuiltinBackend({}), folder / "cache", Options(), plugins=[stand_ins])
    services = with_in_process_runs(services, folder / "reports")
    async with LocalGitHub(folder / "github") as github, running_engine(folder / "data", services) as engine:
        site = Site(github, engine)
        await site.restart()
        issue = await github.open_issue(await github.create_repo("shop"), "Shipped", "Greet people.")
        assert (await site.settle(issue)).shipped_tag == "shipped-v1-1"
        await site.stop()
        stand_ins.stack.failing_tests.update(stand_ins.tests)
        assert (await Driver.build(engine, "Blocked", retry_budget=1)).outcome == "unit_blocked"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="devloop-fixture-") as scratch:
        asyncio.run(make(Path(scratch)))
        with tarfile.open(sys.argv[1], "x:xz") as archive:
            for name in ("data", "github"):
                archive.add(Path(scratch, name), name, filter=lambda it: it.replace(uname="", gname="", deep=False))
