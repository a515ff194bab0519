"""Has the Tester and then the Coder edit a shipped version, each in its own files, and makes the result the head."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from devloop.api import Tool
from devloop.engine.build.draft import AgentDraft, NoArguments, open_draft, remove_drafts
from devloop.engine.calls.call import ROLE_FAULTS, call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.phases.upstream import store_moves
from devloop.engine.product.guides import agent_guides
from devloop.engine.product.product import Product
from devloop.engine.product.reading import recent_subjects
from devloop.engine.rules.pull_request import ask, owe, set_pull
from devloop.engine.rules.rounds import as_failure, claims_for
from devloop.engine.rules.transitions import leave_draft
from devloop.engine.rules.verdicts import describe
from devloop.records.change.model import Change, ProductCommit, Work
from devloop.records.change.patch import Patch, shown
from devloop.records.change.pull import OwedReply, Repair
from devloop.records.change.tasks import CannotRepair, RepairTask
from devloop.records.errors import Rejected
from devloop.records.proof.verdict import Verdict
from devloop.records.roles.tasks import Done
from devloop.records.text import trimmed
from devloop.store.step import Step

DRAFTS = "follow-up"  # stands where a unit's id does, in the folder of the drafts

OffLimits = Callable[[str], str | None]


def roles_for(product: Product, paths: list[str]) -> list[str]:
    """Returns who must edit these paths, in turn."""
    kinds = {product.base.recipe.is_test(path) for path in paths}
    return [role for role, is_test in (("tester", True), ("coder", False)) if is_test in kinds]


async def with_commit(product: Product, patch: Patch, message: str, *, by_people: bool = False) -> Change:
    """Returns the change with one more commit on its head."""
    change = product.change
    head = await product.objects.commit(product.head, patch, message, change.author, when=product.ctx.store.clock())
    commit = ProductCommit(commit=head, message=message, by_people=by_people)
    return change.but(head=head, commits=[*change.commits, commit])


@dataclass(frozen=True)
class Repairing(ABC):
    """Takes a repair one step on. A message may call it off meanwhile, and then nothing of that step is kept."""

    product: Product
    repair: Repair

    async def advance(self) -> None:
        if self.repair.roles:
            await self._edit()
            return
        change, reply = await self._commit()
        assert change.head
        await self.product.objects.keep(f"{self.product.ctx.state.project.id}/head", change.head)
        await remove_drafts(self.product.ctx, DRAFTS)
        async with self.product.ctx.store.step() as step:
            if self._stands(step):
                store_moves(step, change)
                pull = step.state.progress.pull
                is_resolved = pull.base_moved and pull.base_moved.message_id == self.repair.reply_to
                set_pull(step, repair=None, base_moved=None if is_resolved else pull.base_moved)
                owe(step, OwedReply(to=self.repair.reply_to, text=reply))
                step.log("system", "pull_request_repaired", reply, change.head[:7])

    @property
    @abstractmethod
    def _goal(self) -> str:
        """Returns what could not be done if the repair fails, as in `make lint pass`."""

    @abstractmethod
    async def _material(self) -> dict[str, str]:
        """Returns what the role is shown of the trouble, by heading."""

    @abstractmethod
    async def _off_limits(self) -> OffLimits:
        """Returns what says why no role may edit a path, if none may."""

    @abstractmethod
    async def _problems(self, commit: str) -> list[str]:
        """Says why the present role's edits can't be accepted."""

    @abstractmethod
    async def _failures(self, commit: str) -> list[str]:
        """Runs the tests, and says what is red."""

    @abstractmethod
    async def _commit(self) -> tuple[Change, str]:
        """Returns the change with the repair committed, and what to say of it once it has shipped."""

    def _is_own(self, path: str) -> bool:
        """Tells whether a path is for the present role to edit."""
        return roles_for(self.product, [path]) == self.repair.roles[:1]

    async def _verdict(self, commit: str) -> Verdict:
        product = self.product
        return await product.verdict(self._old_code, commit, claims_for(product.ctx.state, None))

    @property
    def _old_code(self) -> str:
        """Returns the commit that the repair is held against. New software is never held against the base branch."""
        tip = None if self.product.ctx.state.project.is_new else self.repair.tip
        return tip or self.product.base.commit

    @staticmethod
    def _red(verdict: Verdict) -> list[str]:
        return [] if verdict.green else [describe(list(map(as_failure, verdict.findings)))]

    async def _edit(self) -> None:
        ctx, role, off_limits = self.product.ctx, self.repair.roles[0], await self._off_limits()

        def forbidden(path: str) -> str | None:
            if not self._is_own(path):
                return f"only the {'Coder' if role == 'tester' else 'Tester'} may change it"
            return off_limits(path)

        work = Work(origin=self.repair.commit, requirements=[])
        async with open_draft(self.product, role, DRAFTS, work, forbidden) as draft:
            try:
                await self._call(draft)
            except ROLE_FAULTS as fault:
                async with ctx.store.step() as step:
                    self._give_up(step, trimmed(str(fault), 1500))

    async def _call(self, draft: AgentDraft) -> None:
        repair = self.repair

        async def run_tests(_: NoArguments) -> str:
            done = await draft.hand_in()
            if failures := await self._failures(done.commit):
                raise Rejected("\n\n".join(["Red.", *failures, done.note]).strip())
            return f"Green.\n{done.note}".strip()

        async def check(answer: Done | CannotRepair) -> Repair | CannotRepair:
            if isinstance(answer, CannotRepair):
                return answer
            done = await draft.hand_in()
            refuse_if(draft.untold(done.note))
            refuse_if(await self._problems(done.commit))
            return repair.but(commit=done.commit, roles=repair.roles[1:], message=answer.summary)

        tools = [Tool("run_tests", "Run all tests and checks.", NoArguments, run_tests), *draft.tools]
        answers: list[type[Done | CannotRepair]] = [Done, CannotRepair]
        assignment = Assignment(repair.roles[0], await self._task(), answers, check, None, draft.workspace, tools)
        async with call_role(self.product.ctx, assignment) as (outcome, step):
            if isinstance(outcome, CannotRepair):
                self._give_up(step, outcome.reason)
            elif self._stands(step):
                set_pull(step, repair=outcome)
                leave_draft(step, repair.roles[0], DRAFTS)

    async def _task(self) -> RepairTask:
        product, repair = self.product, self.repair
        base = repair.tip or product.base.commit
        assert product.change.plan
        return RepairTask(
            mode="resolve" if repair.tip else "fix_ci",
            is_tester=repair.roles[0] == "tester",
            is_last=len(repair.roles) == 1,
            prd=product.ctx.prd,
            requirements=product.change.plan.requirements,
            guides=await agent_guides(await product.objects.files(base), repair.paths),
            recipe=product.base.recipe,
            subjects=await recent_subjects(product.objects, base),
            paths=[shown(path) for path in repair.paths if self._is_own(path)],
            material=await self._material(),
            diagnosis=repair.diagnosis,
        )

    def _stands(self, step: Step) -> bool:
        return step.state.progress.pull.repair == self.repair

    def _give_up(self, step: Step, reason: str) -> None:
        if self._stands(step):
            set_pull(step, repair=None, diagnoses=[], merges=0)
            lines = [reason, "A commit of yours on this branch is taken up too."]
            next_steps = {"": "say what should happen", "/resume": "try again"}
            ask(step, self.repair.reply_to, f"Stopped: DevLoop could not {self._goal}.", lines, next_steps)
