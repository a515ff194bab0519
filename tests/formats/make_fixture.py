"""Writes the data folder that later versions must open. Run it once for each new format, and never replace an old one.

python -m tests.formats.make_fixture tests/formats/format-N.tar.gz
"""

import asyncio
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import get_args

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.services import Options
from devloop.records.agent_state import RoleName
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from devloop.testing.model_server import ModelServer
from devloop.testing.script import Script
from devloop.testing.scripted import ToolCall, reply, submit, write
from tests.engine.parts import Held
from tests.github.site import Site
from tests.support import words


async def shipped_twice_on_github(engine, github, script):
    """In a repository with history, after a triaged bug, so that it has a pull request, releases and a bug issue."""
    lesson = ToolCall("record_memory", {"topic": "Style", "content": "Short words.", "relevance": 0.9})
    script["pm/init"] = [reply(lesson, submit(greeter.PRD)), greeter.PRD]
    script["coder"] = [words.codes(loud="'no'"), words.codes()]
    script["tester/regression"] = words.checks(loud="loud() == 'HI'")
    script["bug-triager"] = words.diagnosis("impl_bug", words.UNIT)
    script["pm/incremental"] = words.revision()
    site = Site(github, engine)
    await site.restart()
    repo = await github.create_repo("shop")
    await github.commit(repo, {"NOTES.md": "Ours."})
    issue = await github.open_issue(repo, "Shipped", words.REQUIREMENT)
    await site.settle(issue)
    await github.comment(issue, "Say why.")
    assert (await site.settle(issue)).shipped_tag == "shipped-v2-2"
    await site.stop()


async def blocked(engine, script):
    script["coder"] = words.codes(word="'no'")
    assert (await Driver.build(engine, "Blocked", retry_budget=1)).outcome == "unit_blocked"


async def interrupted(engine, script):
    script["coder"] = [reply(write("half.py", "DONE = 0.5")), held := Held()]
    project = await Driver.start(engine, "Interrupted")
    await project.until(lambda: held.asked and project.state.units[words.UNIT].suite)
    await project.send("A comment that waits.")
    await project.until(lambda: project.state.progress.feedback)


async def make(folder):
    script = Script()
    script["architect/generate"], script["architect"], script["tester"] = words.design(), words.patch(), words.checks()
    async with ModelServer(script) as model, LocalGitHub(folder / "github") as github:
        services = assemble(
            BuiltinBackend(dict.fromkeys(get_args(RoleName), model.choice())), folder / "cache", Options()
        )
        async with running_engine(folder / "data", services) as engine:
            await shipped_twice_on_github(engine, github, script)
            await blocked(engine, script)
            await interrupted(engine, script)


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="devloop-fixture-") as scratch:
        asyncio.run(make(Path(scratch)))
        with tarfile.open(sys.argv[1], "x:gz") as archive:
            for name in ("data", "github"):
                archive.add(Path(scratch, name), name, filter=_anonymous)
