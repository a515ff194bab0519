"""Has the Coder make one attempt at a unit."""

import asyncio
from contextlib import suppress

from devloop.api import Tool
from devloop.engine.build.draft import Draft, brief_for, note_hand_in
from devloop.engine.build.judge import fail
from devloop.engine.calls.call import ROLE_FAULTS, call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.rules.transitions import move_unit
from devloop.engine.rules.verdicts import describe, unit_failures
from devloop.records.base import Record, Tree, tree_digest
from devloop.records.errors import AgentTimeout, Rejected
from devloop.records.progress import PendingTriage
from devloop.records.tasks import Blame, CodeTask, Dispute, Done
from devloop.records.text import quotes
from devloop.records.units import FailureReason, TesterJob
from devloop.store.step import Step

MAX_DISPUTES = 2

CoderAnswer = Done | Dispute | Blame


class NoArguments(Record):
    pass


class CoderCall:
    """Asks the Coder for one attempt at a unit, and stores its answer."""

    def __init__(self, draft: Draft, suite_ready: asyncio.Task[None]) -> None:
        self._draft = draft
        self._suite_ready = suite_ready
        self._told_nothing_changed = False

    async def make(self) -> None:
        draft, task = self._draft, await self._task()
        run_tests = Tool("run_tests", "Run the Tester's suite.", NoArguments, self._run_tests)
        offered: dict[type[CoderAnswer], bool] = {Done: True, Dispute: task.may_dispute, Blame: task.may_blame}
        answers = tuple(answer for answer, allowed in offered.items() if allowed)
        assignment = Assignment(
            "coder", task, answers, self._check, draft.unit_id, draft.coder_workspace(), [run_tests]
        )
        try:
            async with call_role(draft.ctx, assignment) as (answer, step):
                self._store_answer(step, answer)
        except ROLE_FAULTS as fault:
            async with draft.ctx.store.step() as step:
                note_fault(step, draft.unit_id, fault)

    async def _task(self) -> CodeTask:
        unit = self._draft.unit
        code: Tree = {}
        with suppress(Rejected):  # the Coder is told when it hands in
            code = await self._draft.code()
        revising = unit.verdict and code
        return CodeTask(
            **self._draft.briefing("coder", code),
            brief=await brief_for(self._draft, "coder"),
            mode="retry" if unit.failed_runs else "repair" if unit.evidence else "revise" if revising else "implement",
            history=await self._draft.failed_runs(),
            evidence=unit.evidence,
            rulings=unit.rulings,
            may_dispute=unit.disputes < MAX_DISPUTES,
            may_blame=not unit.blamed,
        )

    async def _run_tests(self, _: NoArguments) -> str:
        await asyncio.shield(self._suite_ready)
        draft = self._draft
        bench = await draft.bench(await draft.code(), await draft.tests())
        expected = draft.stack.list_tests(bench.tests)
        failures = unit_failures(expected, await draft.test(bench), draft.ctx.state.waived(draft.unit_id))
        if failures:
            raise Rejected(f"Red. The suite is in /tests.\n\n{describe(failures)}")
        return f"All {len(expected)} tests pass."

    async def _check(self, answer: CoderAnswer) -> CoderAnswer:
        refuse_if(await self._problems(answer))
        return answer

    async def _problems(self, answer: CoderAnswer) -> list[str]:
        if isinstance(answer, Blame):
            culprits = ["contract", *(need.id for need in self._draft.dependencies)]
            return [] if answer.culprit in culprits else [f"`culprit` must be one of: {', '.join(culprits)}."]
        if not (code := await self._draft.code()):
            return ["There are no files in /work."]
        if isinstance(answer, Dispute):
            return await self._dispute_problems(answer)
        unit = self._draft.unit
        if unit.evidence and unit.verdict and unit.verdict.code == tree_digest(code) and not self._told_nothing_changed:
            self._told_nothing_changed = True
            return ["You changed nothing, so the failure will come back. If this unit is not at fault, submit again."]
        return []

    async def _dispute_problems(self, dispute: Dispute) -> list[str]:
        draft = self._draft
        tests = draft.unit.suite.tests if draft.unit.suite else []
        problems = []
        if not any(dispute.test in (test, test.rpartition("::")[2]) for test in tests):
            problems.append(
                f"There is no test {dispute.test!r}. The tests are: {', '.join(tests) or 'not written yet'}."
            )
        brief = await brief_for(draft, "coder")
        terms = [draft.design, *draft.dependencies, draft.ctx.sdd.design.conventions]
        shown = [
            draft.ctx.prompts.as_json(term) for term in (*terms, brief.contract, *brief.dependencies, brief.conventions)
        ]
        sources = [*shown, *(text.replace('\\"', '"') for text in shown), draft.ctx.prd.peoples_words]
        if not any(quotes(source, dispute.quote) for source in sources):
            problems.append("`quote` must be exact words of a contract, the conventions or the requirement.")
        return problems

    def _store_answer(self, step: Step, answer: CoderAnswer) -> None:
        if not isinstance(answer, Blame):
            note_hand_in(step, self._draft, "coder")
        note_answer(step, self._draft.unit_id, answer)


def note_fault(step: Step, unit_id: str, fault: Exception) -> None:
    """Ends an attempt in which the Coder gave no usable answer."""
    reason: FailureReason = "timeout" if isinstance(fault, AgentTimeout) else "coder_error"
    fail(step, unit_id, reason, "the attempt ended without code to test", str(fault))


def note_answer(step: Step, unit_id: str, answer: CoderAnswer) -> None:
    """Moves a unit on after its Coder's answer."""
    unit = step.state.units[unit_id]
    match answer:
        case Done():
            step.log("coder", "unit_coded", answer.summary, f"unit/{unit.id}")
            move_unit(step, unit.id, "testing", timeouts=0)
        case Dispute():
            concern = f"The Coder disputes {answer.test}, quoting: {answer.quote}\nIts reason: {answer.reason}"
            step.log("coder", "test_disputed", concern, f"unit/{unit.id}")
            job = TesterJob(mode="dispute", concern=concern)
            move_unit(step, unit.id, "testing", timeouts=0, disputes=unit.disputes + 1, tester_job=job)
        case Blame():
            run_id = fail(step, unit.id, "blame", f"the Coder blames {answer.culprit}", answer.reason)
            step.set_progress(to_triage=[*step.state.progress.to_triage, PendingTriage(run_id=run_id, unit_id=unit.id)])
