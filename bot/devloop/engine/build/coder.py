"""Has the Coder make one attempt at a unit, in a whole checkout."""

from devloop.api import Tool
from devloop.engine.build.ahead import TesterAtWork
from devloop.engine.build.briefing import briefing
from devloop.engine.build.combine import judge_work
from devloop.engine.build.draft import AgentDraft, NoArguments, change_work, note_hand_in, open_draft
from devloop.engine.build.merging import CONFLICT, conflicted
from devloop.engine.build.results import fail, failed_runs
from devloop.engine.calls.call import ROLE_FAULTS, call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.product.generated import documents
from devloop.engine.product.product import Product
from devloop.engine.product.reading import recent_subjects
from devloop.engine.rules.rounds import as_failure
from devloop.engine.rules.transitions import move_unit
from devloop.engine.rules.verdicts import describe
from devloop.records.change.checks import may_run_together
from devloop.records.change.model import Work
from devloop.records.change.plan import ChangeUnit
from devloop.records.design.graph import dependencies
from devloop.records.errors import AgentTimeout, Rejected
from devloop.records.roles.tasks import Blame, CodeTask, Dispute, Done
from devloop.records.state.progress import PendingTriage
from devloop.records.state.units import FailureReason, TesterJob
from devloop.records.text import quotes, trimmed
from devloop.store.step import Step

MAX_DISPUTES = 2

CoderAnswer = Done | Dispute | Blame
_TESTS_SHOWN = 8000


async def code(product: Product, design: ChangeUnit, tester: TesterAtWork) -> None:
    """Asks the Coder for one attempt at a unit, and stores its answer."""
    units, work = product.change.units, product.change.work[design.id]
    rivals = [] if work.is_repair else [other for other in units if may_run_together(units, design, other)]

    def forbidden(path: str) -> str | None:
        if product.base.recipe.is_test(path):
            return "it is a test file, which only the Tester may change"
        if product.ctx.state.project.is_new and path in documents(product.change.root):
            return "it is written from the design"
        return next((f"it belongs to the unit {other.id}" for other in rivals if other.owns(path)), None)

    async with open_draft(product, "coder", design.id, work, forbidden) as draft:
        await _CoderCall(product, design, draft, tester).make()


class _CoderCall:
    def __init__(self, product: Product, design: ChangeUnit, draft: AgentDraft, tester: TesterAtWork) -> None:
        self._product = product
        self._design = design
        self._draft = draft
        self._tester = tester
        self._has_seen_tests = bool(self._work.code and self._work.tests)
        self._terms: list[str] = []

    @property
    def _work(self) -> Work:
        return self._product.change.work[self._design.id]

    async def make(self) -> None:
        ctx, unit_id, task = self._product.ctx, self._design.id, await self._task()
        self._terms = task.brief.as_quoted if task.brief else []
        run_tests = Tool(
            "run_tests", "Run all tests and checks, with the Tester's new ones.", NoArguments, self._run_tests
        )
        offered: dict[type[CoderAnswer], bool] = {Done: True, Dispute: task.may_dispute, Blame: task.may_blame}
        answers = [answer for answer, allowed in offered.items() if allowed]
        tools = [run_tests, *self._draft.tools]
        assignment = Assignment("coder", task, answers, self._check, unit_id, self._draft.workspace, tools)
        try:
            async with call_role(ctx, assignment) as ((answer, commit), step):
                change_work(step, unit_id, code=commit)
                note_hand_in(step, "coder", unit_id)
                _note_answer(step, unit_id, answer)
        except ROLE_FAULTS as fault:
            reason: FailureReason = "timeout" if isinstance(fault, AgentTimeout) else "coder_error"
            async with ctx.store.step() as step:
                fail(step, unit_id, reason, "the attempt ended without code to test", str(fault))

    async def _task(self) -> CodeTask:
        product, unit = self._product, self._product.ctx.state.units[self._design.id]
        is_new, has_code = product.ctx.state.project.is_new, self._work.code is not None
        is_revision = has_code or unit.id in product.change.built
        plan, is_for_review = product.change.plan, {".FIX" in each.id for each in self._work.requirements} == {True}
        return CodeTask(
            **await briefing(product, "coder", self._design, self._work),
            mode="retry"
            if unit.failed_runs
            else "repair"
            if unit.evidence
            else "revise"
            if is_revision
            else "implement",
            approach=plan.approach if plan and not is_for_review else "",
            subjects=[] if is_new else await recent_subjects(product.objects, product.base.commit),
            has_code=has_code,
            has_tests=self._has_seen_tests,
            history=await failed_runs(product.ctx, unit),
            evidence=unit.evidence,
            rulings=unit.rulings,
            may_dispute=unit.disputes < MAX_DISPUTES,
            may_blame=not unit.blamed and bool(is_new or unit.depends_on or unit.failed_runs),
        )

    async def _run_tests(self, _: NoArguments) -> str:
        done = await self._draft.hand_in()
        await self._tester.wait(done.commit)
        judged = await judge_work(self._product, self._design.id, self._work.but(code=done.commit))
        # A conflict with a unit that has just passed is not in this checkout. It comes with the next attempt.
        is_in_sight = judged.work.origin == self._work.origin
        own = [as_failure(each) for each in judged.verdict.for_actor("coder") if each.cause != CONFLICT or is_in_sight]
        if own:
            raise Rejected("\n\n".join(filter(None, ["Red.", describe(own), done.note, await self._tests()])))
        if judged.verdict.green:
            outcome = f"Green: {judged.verdict.after.passed} tests pass."
        else:
            outcome = "Nothing has changed." if judged.is_empty else "What is left is not yours to put right now."
        return f"{outcome}\n{done.note}".strip()

    async def _tests(self) -> str:
        if self._has_seen_tests or not self._work.tests:
            return ""
        self._has_seen_tests = True
        text = await self._product.objects.diff_text(self._work.origin, self._work.tests)
        return f"The Tester's patch, which is not in /work:\n{trimmed(text, _TESTS_SHOWN)}" if text else ""

    async def _check(self, answer: CoderAnswer) -> tuple[CoderAnswer, str]:
        done = await self._draft.hand_in()
        if isinstance(answer, Blame):
            culprits = ["contract", *dependencies(self._product.ctx.state.units.graph, self._design.id)]
            refuse_if([] if answer.culprit in culprits else [f"`culprit` must be one of: {', '.join(culprits)}."])
        elif isinstance(answer, Dispute):
            refuse_if(self._dispute_problems(answer))
        else:
            refuse_if(
                [f"{path}: {CONFLICT}" for path in await conflicted(self._product, self._work.origin, done.commit)]
            )
            is_idle = not done.patch.paths and {each.kind for each in self._work.requirements} != {"preserves"}
            refuse_if(self._draft.untold(f"You changed nothing.\n{done.note}".strip() if is_idle else done.note))
        return answer, done.commit

    def _dispute_problems(self, dispute: Dispute) -> list[str]:
        prd, change = self._product.ctx.prd, self._product.change
        sources = [
            prd.peoples_words,
            *self._terms,
            *(each.text for each in prd.content.requirements),
            *prd.content.scope.decisions,
            *(unit.summary for unit in change.units),
            *(each.message for each in change.commits if each.by_people),
        ]
        is_quoted = any(quotes(source, dispute.quote) for source in sources)
        return (
            []
            if is_quoted
            else ["`quote` must be exact words of the request, a requirement, a decision or a contract."]
        )


def _note_answer(step: Step, unit_id: str, answer: CoderAnswer) -> None:
    """Moves a unit on after its Coder's answer."""
    unit = step.state.units[unit_id]
    match answer:
        case Done():
            change_work(step, unit_id, message=answer.summary)
            step.log("coder", "unit_coded", answer.summary, f"unit/{unit.id}")
            move_unit(step, unit.id, "testing", timeouts=0)
        case Dispute():
            concern = f"The Coder disputes {answer.test}, quoting: {answer.quote}\nIts reason: {answer.reason}"
            step.log("coder", "test_disputed", concern, f"unit/{unit.id}")
            job = TesterJob(mode="dispute", concern=concern, test=answer.test)
            move_unit(step, unit.id, "testing", timeouts=0, disputes=unit.disputes + 1, tester_job=job)
        case Blame():
            run_id = fail(step, unit.id, "blame", f"the Coder blames {answer.culprit}", answer.reason)
            step.set_progress(to_triage=[*step.state.progress.to_triage, PendingTriage(run_id=run_id, unit_id=unit.id)])
