"""Has the Tester write a unit's suite, and correct it afterwards."""

from devloop.engine.build.draft import Draft, brief_for, note_hand_in
from devloop.engine.calls.call import ROLE_FAULTS, call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.rules.schedule import needs_tester, suite_is_current
from devloop.engine.rules.transitions import change_unit, move_unit
from devloop.engine.rules.verdicts import uncovered
from devloop.records.base import Tree
from devloop.records.design.brief import Brief
from devloop.records.errors import AgentTimeout
from devloop.records.tasks import Done, Ruling, SuiteTask
from devloop.records.units import Suite
from devloop.store import layout
from devloop.store.step import Step


class NoSuite(Exception):
    """The Tester could not deliver, so the unit can't be judged."""


async def update_suite(draft: Draft) -> None:
    """Have the Tester do whatever is due. Raises NoSuite."""
    timeouts = 0
    while needs_tester(draft.unit):
        call = _TesterCall(draft, await draft.tests(), await brief_for(draft, "tester"))
        try:
            await call.make()
        except ROLE_FAULTS as fault:
            timeouts += isinstance(fault, AgentTimeout)
            if call.task.mode not in ("write", "revise"):
                await call.give_up(fault)
            elif not isinstance(fault, AgentTimeout) or timeouts == 2:
                raise NoSuite(str(fault)) from fault


class _TesterCall:
    def __init__(self, draft: Draft, before: Tree, brief: Brief) -> None:
        unit = draft.unit
        job = unit.tester_job if suite_is_current(unit) else None
        self._draft = draft
        self._before = before
        self.task = SuiteTask(
            **draft.briefing("tester", before),
            brief=brief,
            mode=job.mode if job else "revise" if before else "write",
            concern=job.concern if job else "",
        )

    async def make(self) -> None:
        ctx, unit_id = self._draft.ctx, self._draft.unit_id
        answers: list[type[Done | Ruling]] = [Ruling if self.task.mode == "dispute" else Done]
        assignment = Assignment(
            "tester",
            self.task,
            answers,
            self._check,
            unit_id,
            self._draft.tester_workspace(),
            tries=2 if self.task.mode == "regression" else 3,
            fill_workspace=lambda step: step.replace_folder(layout.tester_draft(unit_id), self._before),
        )
        async with call_role(ctx, assignment) as ((answer, files), step):
            if isinstance(answer, Ruling):
                note_ruling(step, unit_id, self.task.concern, answer)
            self._accept(step, files)
            note_hand_in(step, self._draft, "tester")

    async def give_up(self, fault: Exception) -> None:
        """Records that the Tester failed, and keeps the suite that was there."""
        async with self._draft.ctx.store.step() as step:
            step.log("system", f"tester_{self.task.mode}_failed", str(fault), f"unit/{self._draft.unit_id}")
            self._accept(step, self._before)

    async def _check(self, answer: Done | Ruling) -> tuple[Done | Ruling, Tree]:
        """Returns the answer, with the files that are the suite from now on."""
        if isinstance(answer, Ruling) and not answer.test_was_wrong:
            return answer, self._before
        files = await self._draft.tester_draft()
        refuse_if(await self._problems(answer, files))
        return answer, files

    async def _problems(self, answer: Done | Ruling, files: Tree) -> list[str]:
        tests = self._draft.stack.list_tests(files)
        if missing := uncovered(self._draft.design, tests):
            example = f"test_{missing[0].lower()}_…"
            return [f"No test covers {', '.join(missing)}. A test's name holds its criterion, as in {example}."]
        if isinstance(answer, Ruling) and files == self._before:
            return ["You ruled that the test was wrong, but no file has changed."]
        return await self._regression_problems(files, tests) if self.task.mode == "regression" else []

    async def _regression_problems(self, files: Tree, tests: list[str]) -> list[str]:
        earlier = self._draft.stack.list_tests(self._before)
        if dropped := [test for test in earlier if test not in tests]:
            return [f"Keep the tests that were there. Missing: {', '.join(dropped)}."]
        report = await self._draft.test(await self._draft.bench(await self._draft.code(), files))
        if any(outcome.result == "failed" and outcome.test not in earlier for outcome in report.outcomes):
            return []
        return ["No new test fails on the present code, so none of them shows the bug."]

    def _accept(self, step: Step, files: Tree) -> None:
        unit, mode = step.state.units[self._draft.unit_id], self.task.mode
        changed, suite = files != self._before, unit.suite
        if changed or mode in ("write", "revise"):
            sent_back = suite.sent_back if suite and mode == "strengthen" else 0
            tests = self._draft.stack.list_tests(files)
            suite = Suite(contract_hash=unit.contract_hash, tests=tests, sent_back=sent_back)
            step.replace_folder(layout.draft_tests(unit.id), files)
        step.remove(layout.tester_draft(unit.id))
        change_unit(step, unit.id, suite=suite, tester_job=unit.tester_job if mode in ("write", "revise") else None)
        if unit.status == "pending" and (mode == "strengthen" or (mode == "review" and changed)):
            # The tests were the trouble, so the code gets a verdict before any Coder is paid.
            move_unit(step, unit.id, "coding")
            move_unit(step, unit.id, "testing")


def note_ruling(step: Step, unit_id: str, concern: str, ruling: Ruling) -> None:
    unit = step.state.units[unit_id]
    outcome = "The Tester corrected the test" if ruling.test_was_wrong else "The Tester upheld the test"
    change_unit(step, unit.id, rulings=[*unit.rulings, f"{concern}\n{outcome}: {ruling.reason}"])
    step.log("tester", "dispute_ruled", f"{outcome}: {ruling.reason}", f"unit/{unit.id}")
