"""Writes `format-1.tar.xz`. It runs only in a checkout of d738fac, the release that stored format 1, and imports that.

PYTHONPATH=. .venv/bin/python PATH/TO/make_format_1.py format-1.tar.xz
"""

import asyncio
import sys
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from devloop.engine.workshop import Options
from devloop.records.agent_state import RoleName

from devloop.agents.builtin import BuiltinBackend
from devloop.cli.wiring import assemble, running_engine
from devloop.records.messages import Message
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from devloop.testing.model_server import ModelServer
from devloop.testing.script import Script
from devloop.testing.scripted import ToolCall, reply, submit, write
from tests.engine.parts import Held
from tests.github.site import Site
from tests.support import words


def storing_design():
    """Its second case stores data, by way of a file in the current folder, which could be written then."""
    calls = ['$ echo hi > note.txt && cp note.txt "$DATA_DIR"', '$ cat "$DATA_DIR/note.txt"']
    steps = [{"unit": words.UNIT, "call": call, "expect": {"status": 0}} for call in calls]
    design = words.design()
    return design.but(cases=[*design.cases, design.cases[0].but(id="stores", steps=steps)])


async def on_github(engine, github, script):
    """One fills an empty repository. One is in a folder, with a pull request, two releases and a bug's issue."""
    site = Site(github, engine)
    await site.restart()
    await site.settle(await github.open_issue(await github.create_repo("empty"), "Root", words.REQUIREMENT))
    lesson = ToolCall("record_memory", {"topic": "Style", "content": "Short words.", "relevance": 0.9})
    script["pm/init"] = [reply(lesson, submit(greeter.PRD)), greeter.PRD]
    script["architect/generate"] = storing_design()
    script["coder"] = [words.codes(loud="'no'"), words.codes()]
    script["tester/regression"] = words.checks(loud="loud() == 'HI'")
    script["bug-triager"] = words.diagnosis("impl_bug", words.UNIT)
    script["pm/incremental"] = words.revision()
    repo = await github.create_repo("shop")
    await github.commit(repo, {"NOTES.md": "Ours."})
    issue = await github.open_issue(repo, "Folder", words.REQUIREMENT)
    await site.settle(issue)
    await github.comment(issue, "Say why.")
    assert (await site.settle(issue)).shipped_tag == "shipped-v2-2"
    await site.stop()


async def finished(engine):
    project = await Driver.build(engine, "Finished")
    assert project.outcome == "shipped"
    (project.root / "data").mkdir()
    (project.root / "data/mine.txt").write_text("A person's own.")


async def blocked(engine, script):
    script["architect/generate"], script["coder"] = words.design(), words.codes(word="'no'")
    project = await Driver.build(engine, "Blocked", retry_budget=1)
    assert project.outcome == "unit_blocked"
    return project.folder


async def interrupted(engine, script):
    script["architect/generate"] = words.design(words.unit("first-be"), words.unit(needs=["first-be"]))
    script["coder"] = [words.codes(), reply(write("half.py", "DONE = 0.5\n")), held := Held()]
    project = await Driver.start(engine, "Interrupted")
    await project.until(lambda: held.asked and project.state.units[words.UNIT].suite)


async def make(folder):
    script = Script()
    script["architect/generate"], script["architect"] = words.design(), words.patch()
    script["coder"], script["tester"] = words.codes(), words.checks()
    async with ModelServer(script) as model, LocalGitHub(folder / "github") as github:
        parts = assemble(BuiltinBackend(dict.fromkeys(get_args(RoleName), model.choice())), folder / "cache", Options())
        async with running_engine(folder / "data", parts) as engine:
            await on_github(engine, github, script)
            await finished(engine)
            waiting = Message(id="waits", kind="comment", author="ann", text="Try again.", at=datetime.now(UTC))
            (await blocked(engine, script)).deliver(waiting)
            await interrupted(engine, script)
            await asyncio.sleep(1)
            with tarfile.open(sys.argv[1], "x:xz") as archive:  # while it runs, so as a kill would leave it
                for name in ("data", "github"):
                    archive.add(folder / name, name, filter=lambda it: it.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="devloop-fixture-") as scratch:
        asyncio.run(make(Path(scratch)))
