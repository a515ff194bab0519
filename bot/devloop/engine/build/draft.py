"""Keeps a unit's code and tests apart, in its draft, until they are green."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from devloop.api import Stack, Workspace
from devloop.engine.rules.transitions import change_unit
from devloop.engine.services import ProjectContext
from devloop.records.agent_state import RoleName
from devloop.records.base import Tree
from devloop.records.design.brief import Brief, brief
from devloop.records.design.model import Sdd, UnitDesign
from devloop.records.errors import Rejected
from devloop.records.runs import Bench, Report, RunResult
from devloop.records.units import Unit
from devloop.sandbox.trees import read_tree
from devloop.store import layout
from devloop.store.step import Step

_SHOWN_BYTES = 24_000


@dataclass(frozen=True)
class Draft:
    ctx: ProjectContext
    unit_id: str

    @property
    def unit(self) -> Unit:
        return self.ctx.state.units[self.unit_id]

    @property
    def design(self) -> UnitDesign:
        return self.ctx.sdd.design.unit(self.unit_id)

    @property
    def dependencies(self) -> list[UnitDesign]:
        return self.ctx.sdd.design.dependencies(self.unit_id)

    @property
    def stack(self) -> Stack:
        return self.ctx.stack(self.design.stack)

    async def open(self) -> None:
        """Creates the draft from what was last green, unless it exists."""
        if self.ctx.path(layout.draft(self.unit_id)).exists():
            return
        code = await self.ctx.read_folder(layout.code(self.unit_id))
        tests = await self.ctx.read_folder(layout.tests(self.unit_id))
        async with self.ctx.store.step() as step:
            step.replace_folder(layout.draft_code(self.unit_id), code)
            step.replace_folder(layout.draft_tests(self.unit_id), tests)

    async def code(self) -> Tree:
        """Reads what the Coder has written. Raises Rejected if it is past the limits on files."""
        return await asyncio.to_thread(read_tree, self.ctx.path(layout.draft_code(self.unit_id)))

    async def tests(self) -> Tree:
        return await self.ctx.read_folder(layout.draft_tests(self.unit_id))

    async def tester_draft(self) -> Tree:
        """Reads what the Tester has written. Raises Rejected if it is past the limits on files."""
        return await asyncio.to_thread(read_tree, self.ctx.path(layout.tester_draft(self.unit_id)))

    async def failed_runs(self) -> list[RunResult]:
        return await failed_runs(self.ctx, self.unit)

    def coder_workspace(self) -> Workspace:
        return self.ctx.sandbox.workspace(
            self.ctx.path(layout.draft_code(self.unit_id)),
            code={need.id: self.ctx.path(layout.code(need.id)) for need in self.dependencies},
            tests=self.ctx.path(layout.draft_tests(self.unit_id)),
            packages=list(self.ctx.sdd.packages.values()),
        )

    def tester_workspace(self) -> Workspace:
        tester_draft = self.ctx.path(layout.tester_draft(self.unit_id))
        return self.ctx.sandbox.workspace(
            tester_draft, code={}, tests=None, packages=list(self.ctx.sdd.packages.values())
        )

    def briefing(self, role: RoleName, files: Tree) -> dict[str, Any]:
        """Returns the fields that a Coder's task and a Tester's share."""
        return {
            "prd": self.ctx.prd,
            "conventions": self.ctx.sdd.design.conventions,
            "unit": self.design,
            "dependencies": self.dependencies,
            "guide": self._guide(role),
            "files": _shown(files),
        }

    async def bench(self, code: Tree, tests: Tree) -> Bench:
        others = {need.id: await self.ctx.read_folder(layout.code(need.id)) for need in self.dependencies}
        sdd = self.ctx.sdd
        return Bench(
            design=sdd.design,
            unit_id=self.unit_id,
            code={**others, self.unit_id: code},
            tests=tests,
            packages=sdd.packages,
        )

    async def test(self, bench: Bench) -> Report:
        return await self.stack.test(bench, self.ctx.run_job)

    def _guide(self, role: RoleName) -> str:
        """Returns the stack's guide. A Coder's also says how to reach dependencies, which no stack changes."""
        guide = self.stack.guide(role, self.design)
        if role != "coder":
            return guide
        notes = self.ctx.prompts.render("shared/dependencies", unit=self.design, dependencies=self.dependencies)
        return f"{guide}\n{notes}".strip()


async def failed_runs(ctx: ProjectContext, unit: Unit) -> list[RunResult]:
    return [await ctx.read(layout.result(run, unit.id), RunResult) for run in unit.failed_runs]


async def draft_code(ctx: ProjectContext, unit_ids: Iterable[str]) -> dict[str, Tree]:
    """Reads the units' draft code for the archive. A draft that is past the limits on files is left out."""
    drafts = {}
    for unit_id in unit_ids:
        with suppress(Rejected):
            drafts[unit_id] = await Draft(ctx, unit_id).code()
    return drafts


async def brief_for(draft: Draft, role: RoleName) -> Brief:
    ctx, earlier = draft.ctx, None
    if (rev := draft.unit.written_for.get(role)) and rev != ctx.sdd.rev:
        with suppress(FileNotFoundError):  # the contract itself is enough to work from
            earlier = await ctx.read(f"{layout.sdd_archive(rev)}/{layout.SDD}", Sdd)
    return await asyncio.to_thread(brief, ctx.prd, ctx.sdd, draft.unit_id, earlier)


def note_hand_in(step: Step, draft: Draft, role: RoleName) -> None:
    written_for = step.state.units[draft.unit_id].written_for
    change_unit(step, draft.unit_id, written_for=written_for | {role: draft.ctx.sdd.rev})


def _shown(files: Tree) -> dict[str, str | None]:
    """Picks the files whose text fits in the first message, which saves a request to read them."""
    shown: dict[str, str | None] = dict.fromkeys(sorted(files))
    bytes_left = _SHOWN_BYTES
    for path, content in sorted(files.items()):
        if len(content) <= bytes_left and b"\0" not in content:
            shown[path], bytes_left = content.decode(errors="replace"), bytes_left - len(content)
    return shown
