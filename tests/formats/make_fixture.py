"""Writes the data folder that later versions must open. Run it once for each new format, and never replace an old one.

python -m tests.formats.make_fixture tests/formats/format-N.tar.xz
"""

import asyncio
import sys
import tarfile
import tempfile
from pathlib import Path

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.services import Options
from devloop.records.agent_state import ROLES
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from devloop.testing.model_server import ModelServer
from devloop.testing.script import Script
from tests.github.site import Site
from tests.support import words


async def shipped_on_github(engine, github):
    site = Site(github, engine)
    await site.restart()
    issue = await github.open_issue(await github.create_repo("shop"), "Shipped", words.REQUIREMENT)
    assert (await site.settle(issue)).shipped_tag == "shipped-v1-1"
    await site.stop()


async def blocked(engine, script):
    script["coder"] = words.codes(word="'no'")
    assert (await Driver.build(engine, "Blocked", retry_budget=1)).outcome == "unit_blocked"


async def make(folder):
    script = Script()
    script["architect/generate"], script["coder"], script["tester"] = words.design(), words.codes(), words.checks()
    async with ModelServer(script) as model, LocalGitHub(folder / "github") as github:
        services = assemble(
            BuiltinBackend(dict.fromkeys(ROLES, model.choice())), folder / "cache", Options()
        )
        async with running_engine(folder / "data", services) as engine:
            await shipped_on_github(engine, github)
            await blocked(engine, script)


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="devloop-fixture-") as scratch:
        asyncio.run(make(Path(scratch)))
        with tarfile.open(sys.argv[1], "x:xz") as archive:
            for name in ("data", "github"):
                archive.add(Path(scratch, name), name, filter=_anonymous)
