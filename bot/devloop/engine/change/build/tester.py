"""Has the Tester write tests that fail on the old code, in a checkout that never holds the Coder's patch."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from devloop.engine.build.tester import NoSuite, note_ruling
from devloop.engine.calls.call import ROLE_FAULTS, call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.change.build.briefing import briefing
from devloop.engine.change.build.draft import AgentDraft, change_work, open_draft
from devloop.engine.change.build.merging import CONFLICT, conflicted
from devloop.engine.change.product import Product
from devloop.engine.change.rounds import claims_for, testable
from devloop.engine.rules.schedule import needs_tester, suite_is_current
from devloop.engine.rules.transitions import change_unit, leave_draft
from devloop.records.change.checks import coverage_problems
from devloop.records.change.model import Coverage, Work
from devloop.records.change.plan import ChangeUnit
from devloop.records.change.tasks import CoverTask, Upheld
from devloop.records.errors import AgentTimeout
from devloop.records.proof.verdict import Finding
from devloop.records.tasks import Ruling
from devloop.records.text import trimmed
from devloop.records.units import Suite
from devloop.store.step import Step

_PLACE = re.compile(r"[\w./-]+\.\w+[:(]\d+")
_MOST_PLACES = 20
_SHORTEST_CODE = 20  # a shorter line may as well be a name or a phrase


@dataclass(frozen=True)
class SuiteDraft:
    """Stands for the Tester's open checkout, on the work as last accepted."""

    product: Product
    work: Work
    draft: AgentDraft

    async def accept(self, coverage: Coverage, peoples_words: str) -> Work:
        """Returns the work with the tests as they now are, once they have run on the old code. Raises InvalidAnswer."""
        product, done = self.product, await self.draft.hand_in()
        due, commit = [each.id for each in testable(self.work.requirements)], done.commit
        refuse_if(coverage_problems(coverage, due, product.change.proofs, peoples_words, done.patch.written))
        refuse_if(self.draft.untold(done.note))
        refuse_if([f"{path}: {CONFLICT}" for path in await conflicted(product, self.work.origin, commit)])
        work = self.work.but(tests=commit, coverage=coverage)
        claims = claims_for(product.ctx.state, work.but(is_repair=False))
        claims = claims.but(criteria=[each for each in claims.criteria if each.id in due])
        findings = await product.prover.try_tests(await product.baseline(product.start), commit, claims)
        refuse_if([_with_log(finding) for finding in findings])
        return work


@asynccontextmanager
async def open_suite(product: Product, unit_id: str, work: Work) -> AsyncIterator[SuiteDraft]:
    def forbidden(path: str) -> str | None:
        return None if product.base.recipe.is_test(path) else "it is no test file, so only the Coder may change it"

    async with open_draft(product, "tester", unit_id, work, forbidden) as draft:
        yield SuiteDraft(product, work, draft)


def for_tester(finding: Finding) -> str:
    """Words a finding without what a run on the new code printed, since that may quote the Coder's patch."""
    if finding.kind == "unproven":  # its log is of the old code
        return _with_log(finding)
    if finding.kind == "check":
        places = " ".join(list(dict.fromkeys(_PLACE.findall(finding.log)))[:_MOST_PLACES])
        return f"{finding.subject}: {finding.cause} Run it to see why. {places}".strip()
    return f"{finding.subject}: {finding.cause.partition(': ')[0]}"  # the runner's own words follow the colon


def _with_log(finding: Finding) -> str:
    return f"{finding.subject}: {finding.cause}\n{trimmed(finding.log, 1500)}".strip()


async def without_code(product: Product, work: Work, words: str) -> str:
    """Takes the lines of the Coder's patch out of words that a Tester will read, such as a dispute."""
    patch = await product.objects.diff_text(work.origin, work.code) if work.code else ""
    added = {line[1:].strip() for line in patch.split("\n") if line.startswith("+")}
    for line in sorted((line for line in added if len(line) >= _SHORTEST_CODE), key=len, reverse=True):
        words = words.replace(line, "[a line of the new code]")
    return words


async def update_suite(product: Product, design: ChangeUnit) -> None:
    """Has the Tester do whatever is due. Raises NoSuite."""
    ctx, timeouts = product.ctx, 0
    while needs_tester(unit := ctx.state.units[design.id]):
        work, job = product.change.work[design.id], unit.tester_job if suite_is_current(unit) else None
        if not (job or work.tests or testable(work.requirements)):
            async with ctx.store.step() as step:
                _accept(step, design.id, work, is_first=True)
            continue
        task = CoverTask(
            **await briefing(product, "tester", design, work),
            mode="cover" if job is None else "review" if job.mode == "regression" else job.mode,
            concern=await without_code(product, work, job.concern) if job else "",
            coverage=work.coverage if work.tests else None,
        )
        try:
            await _call(product, task, work)
        except ROLE_FAULTS as fault:
            timeouts += isinstance(fault, AgentTimeout)
            if job:  # the tests that were there stand
                async with ctx.store.step() as step:
                    step.log("system", f"tester_{task.mode}_failed", str(fault), f"unit/{design.id}")
                    _accept(step, design.id, work, is_first=False)
            elif not isinstance(fault, AgentTimeout) or timeouts == 2:
                raise NoSuite(str(fault)) from fault


async def _call(product: Product, task: CoverTask, work: Work) -> None:
    ctx, unit_id = product.ctx, task.unit.id
    words = "\n".join([ctx.prd.peoples_words, *(each.message for each in product.change.commits if each.by_people)])
    async with open_suite(product, unit_id, work) as suite:

        async def check(answer: Coverage | Upheld) -> tuple[Coverage | Upheld, Work]:
            if isinstance(answer, Upheld):
                return answer, work
            accepted = await suite.accept(answer, words)
            is_same = await product.tree(accepted.tests or work.origin) == await product.tree(suite.draft.earlier)
            refuse_if(["No file has changed. Correct the test, or uphold it."] * (task.mode == "dispute" and is_same))
            return answer, accepted

        answers: list[type[Coverage | Upheld]] = [Coverage, Upheld] if task.mode == "dispute" else [Coverage]
        assignment = Assignment("tester", task, answers, check, unit_id, suite.draft.workspace, suite.draft.tools)
        async with call_role(ctx, assignment) as ((answer, accepted), step):
            if task.mode == "dispute":
                is_upheld = isinstance(answer, Upheld)
                reason = answer.reason if isinstance(answer, Upheld) else "Run it again."
                note_ruling(step, unit_id, task.concern, Ruling(test_was_wrong=not is_upheld, reason=reason))
            _accept(step, unit_id, accepted, is_first=task.mode == "cover")


def _accept(step: Step, unit_id: str, work: Work, *, is_first: bool) -> None:
    unit = step.state.units[unit_id]
    sent_back = unit.suite.sent_back if unit.suite and not is_first else 0
    suite = Suite(contract_hash=unit.contract_hash, tests=work.coverage.names, sent_back=sent_back)
    change_work(step, unit_id, tests=work.tests, coverage=work.coverage)
    change_unit(step, unit_id, suite=suite, tester_job=unit.tester_job if is_first else None)
    leave_draft(step, "tester", unit_id)
