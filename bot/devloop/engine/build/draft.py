"""Opens one whole checkout for a unit's Coder and another for its Tester, and commits what they hand in."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from devloop.api import Tool, Workspace
from devloop.engine.build.mending import mending_commands
from devloop.engine.build.merging import together
from devloop.engine.disk_space import with_disk_space
from devloop.engine.product.locks import with_locks
from devloop.engine.product.product import Product
from devloop.engine.rules.transitions import change_unit, leave_draft
from devloop.engine.services import ProjectContext
from devloop.product.checkouts import Draft
from devloop.records.base import FieldOf, Record
from devloop.records.change.model import Work
from devloop.records.change.patch import Patch, shown
from devloop.records.roles.agent_state import RoleName, agent_key
from devloop.records.text import trimmed
from devloop.sandbox.scratch import remove_folder
from devloop.store import files, layout
from devloop.store.step import Step

_MOST_NAMED = 30
_DIFF_CHARACTERS = 12_000


class Keep(Record):
    paths: list[str]


class NoArguments(Record):
    pass


@dataclass(frozen=True)
class HandIn:
    """Holds all that an agent has done for a unit, in this call and earlier ones."""

    commit: str  # a child of the work's origin
    patch: Patch
    note: str  # on what is left out


@dataclass
class AgentDraft:
    """Stands for an agent's open checkout. `forbidden` says why a path is not the agent's, if it is not."""

    product: Product
    workspace: Workspace
    draft: Draft
    origin: str
    earlier: str  # the commit of what it last handed in, or else the origin
    forbidden: Callable[[str], str | None]
    _told: str = ""

    @property
    def tools(self) -> list[Tool]:
        return [
            Tool("diff", "Show your changes.", NoArguments, self._diff, is_for_long_calls=self.earlier == self.origin),
            Tool("keep", "Hand in files that .gitignore ignores.", Keep, self._keep),
        ]

    async def hand_in(self) -> HandIn:
        """Commits what the agent may change, as the repository's formatters leave it. Raises Rejected."""
        changes = await self.draft.patch()
        own = [path for path in changes.patch.written if not self.forbidden(path)]
        if commands := list(mending_commands(await self.product.baseline(self.product.base.commit), own)):
            await self.workspace.run("; ".join(commands))  # what they can't mend, the checks will name
            changes = await self.draft.patch()
        refused = {path: why for path in changes.patch.paths if (why := self.forbidden(path))}
        patch = changes.patch.without(refused)
        # Running the tests makes caches and rebuilds what was installed. Nobody means to hand those in.
        note = changes.but(left_out=[e for e in changes.left_out if e.reason not in ("cache", "installed")]).note
        lines = [f"- {shown(path)}: {why}" for path, why in list(refused.items())[:_MOST_NAMED]]
        note = "\n".join([note or "These are left out of the change:", *lines]) if lines else note
        whole = await self.product.objects.diff(self.origin, await self.product.draft_commit(self.earlier, [patch]))
        return HandIn(await self.product.draft_commit(self.origin, [whole]), whole, note)

    def untold(self, note: str) -> list[str]:
        """Returns the note as a reason to refuse an answer, but only once, since leaving files out may be right."""
        told, self._told = self._told, note
        return [f"{note}\nIf that is right, submit again."] if note and note != told else []

    async def _diff(self, _: NoArguments) -> str:
        done = await self.hand_in()
        text = await self.product.objects.diff_text(self.origin, done.commit)
        return f"{trimmed(text, _DIFF_CHARACTERS) or 'Nothing has changed.'}\n{done.note}".strip()

    async def _keep(self, call: Keep) -> str:
        await self.draft.keep(call.paths)
        return "Kept."


@asynccontextmanager
async def open_draft(
    product: Product, role: RoleName, unit_id: str, work: Work, forbidden: Callable[[str], str | None]
) -> AsyncIterator[AgentDraft]:
    """Opens an agent's draft on what it last handed in. A Coder who has handed in gets the Tester's files too.

    The draft outlasts a crash or a failed call. It is removed once a step has left it, which a hand-in does.
    """
    ctx, base, key = product.ctx, product.base, agent_key(role, unit_id)
    earlier = work.handed_in(role)
    commit = earlier or work.origin
    if role == "coder" and earlier:
        commit, _ = await with_locks(product, work.origin, await together(product, work))
    number = product.change.drafts.get(key, 0)
    home = ctx.path(f"{layout.draft(unit_id)}/{role}-{number}")
    environments, objects = ctx.services.environments, product.objects
    async with AsyncExitStack() as stack:
        workspace = environments.workspace(objects, base.recipe, base=base.commit, commit=commit, home=home)
        opened = await with_disk_space(ctx.store.folder.root, stack.enter_async_context(workspace))
        yield AgentDraft(product, *opened, work.origin, earlier or work.origin, forbidden)
    if product.change.drafts.get(key, 0) != number:
        await remove_folder(home)


async def remove_drafts(ctx: ProjectContext, unit_id: str) -> None:
    """Removes all the drafts of a unit whose work is committed. A Coder's that was never handed in is archived."""
    if (folder := ctx.path(layout.draft(unit_id))).exists():
        for left in folder.glob("coder-*"):
            files.make_folder(archive := ctx.path(f"{layout.removed(unit_id, ctx.store.clock())}/draft"))
            left.rename(archive / left.name)
        await remove_folder(folder)


def change_work(step: Step, unit_id: str, **changes: FieldOf[Work]) -> None:
    work = step.state.change.work
    step.set_change(work=work | {unit_id: work[unit_id].but(**changes)})


def note_hand_in(step: Step, role: RoleName, unit_id: str) -> None:
    """Ends an agent's draft, and notes which revision of the design it has seen."""
    leave_draft(step, role, unit_id)
    if sdd := step.state.sdd:
        change_unit(step, unit_id, written_for=step.state.units[unit_id].written_for | {role: sdd.rev})
