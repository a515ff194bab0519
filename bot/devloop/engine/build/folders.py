"""Makes the moves of a unit of new software, whose code and tests are two folders of the project."""

import asyncio

from devloop.engine.build.coder import CoderCall
from devloop.engine.build.draft import Draft
from devloop.engine.build.judge import judge, judge_again
from devloop.engine.build.tester import update_suite
from devloop.engine.services import ProjectContext


class FolderBuilder:
    def __init__(self, ctx: ProjectContext, unit_id: str) -> None:
        self._draft = Draft(ctx, unit_id)

    async def open(self) -> None:
        await self._draft.open()

    async def code(self, suite_ready: asyncio.Task[None]) -> None:
        await CoderCall(self._draft, suite_ready).make()

    async def update_suite(self) -> None:
        await update_suite(self._draft)

    async def judge(self) -> None:
        await judge(self._draft)

    async def judge_again(self) -> None:
        await judge_again(self._draft)
