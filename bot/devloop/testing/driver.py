"""Lets a test steer and watch one project in a running engine."""

import asyncio
import subprocess
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from devloop.engine.engine import Engine
from devloop.engine.housekeeping.housekeeper import Housekeeper
from devloop.records.messages import Message, MessageKind
from devloop.records.state.project import Budgets, NewProject
from devloop.records.state.snapshot import Snapshot
from devloop.testing import greeter


class Driver:
    def __init__(self, engine: Engine, project_id: str) -> None:
        self.engine = engine
        self.id = project_id
        self.folder = engine.data.folder(project_id)
        self.root = self.folder.root

    @classmethod
    async def start(
        cls, engine: Engine, text: str = greeter.REQUIREMENT, *, require_approval: bool | None = None, **budgets: Any
    ) -> Self:
        request = NewProject(text=text, owner="ann", budgets=Budgets(**budgets), require_approval=require_approval)
        return cls(engine, (await engine.create(request)).id)

    @classmethod
    async def build(cls, engine: Engine, text: str = greeter.REQUIREMENT, **settings: Any) -> Self:
        return await (await cls.start(engine, text, **settings)).rest()

    async def rest(self) -> Self:
        await self.engine.at_rest(self.id)
        return self

    async def send(self, text: str, kind: MessageKind = "comment") -> Message:
        message = Message(id=uuid.uuid4().hex, kind=kind, author="ann", text=text, at=datetime.now(UTC))
        await self.engine.send(self.id, message)
        return message

    async def say(self, text: str, kind: MessageKind = "comment") -> Self:
        await self.send(text, kind)
        return await self.rest()

    async def night(self) -> None:
        """Run the 04:00 clean-up, unless it has run since the last 04:00 UTC."""
        await Housekeeper(self.engine, UTC).clean_up()

    async def until(self, condition: Callable[[], object]) -> None:
        async with asyncio.timeout(120):
            while not condition():
                await asyncio.sleep(0.01)

    @property
    def state(self) -> Snapshot:
        """Reads the project's state from disk."""
        return self.folder.snapshot()

    @property
    def outcome(self) -> str:
        project = self.state.project
        return project.blocked_reason or project.status

    @property
    def told(self) -> str:
        """Gives the last notice, as one text."""
        notice = self.folder.notices()[-1]
        return "\n".join([notice.headline, *notice.lines, notice.log, *(s.type for s in notice.suggestions)])

    def events(self, name: str) -> list[dict[str, Any]]:
        return [event.data for event in self.folder.events() if event.name == name]

    def calls(self, role: str) -> list[tuple[str, str | None]]:
        """Lists the mode and unit of each call that was begun."""
        return [(e["mode"], e["unit_id"]) for e in self.events("agent.started") if e["agent"] == role]

    def moves(self, unit_id: str) -> list[str]:
        return [e["to"] for e in self.events("unit.state") if e["unit_id"] == unit_id]

    def git(self, *args: str) -> str:
        """Runs git on the record."""
        return subprocess.run(["git", *args], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def product(self, *args: str) -> str:
        """Runs git on the product. `shipped` names its last version's commit."""
        return self.git(f"--git-dir={self.engine.data.objects(self.state.project)}", *args)

    @property
    def shipped(self) -> str:
        commit = self.state.change.shipped
        assert commit, self.told
        return commit

    def file(self, path: str) -> str:
        """Reads a file of the last version."""
        return self.product("show", f"{self.shipped}:{path}")

    def clone(self, folder: Path) -> Path:
        """Checks the product's head out in a new repository, where `./run` and `./test` work."""
        store = self.engine.data.objects(self.state.project)
        self.git("init", "--quiet", "--initial-branch=main", str(folder))
        self.git("-C", str(folder), "pull", "--quiet", str(store), f"refs/kept/{self.id}/head")
        return folder

    @property
    def subjects(self) -> list[str]:
        return self.git("log", "--reverse", "--format=%s").splitlines()

    @property
    def tags(self) -> list[str]:
        return self.git("tag").split()
