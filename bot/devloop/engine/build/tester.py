"""Has the Tester write tests that fail on the old code, in a checkout that never holds the Coder's patch."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from devloop.engine.build.briefing import briefing
from devloop.engine.build.claims import is_revised, unit_claims
from devloop.engine.build.combine import sides
from devloop.engine.build.draft import AgentDraft, change_work, note_hand_in, open_draft
from devloop.engine.build.merging import CONFLICT, conflicted
from devloop.engine.calls.call import ROLE_FAULTS, call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.product.product import Product
from devloop.engine.rules.rounds import testable
from devloop.engine.rules.schedule import needs_tester, suite_is_current
from devloop.engine.rules.transitions import change_unit, move_unit
from devloop.proof.verdict import names_any
from devloop.records.change.checks import coverage_problems
from devloop.records.change.model import Coverage, Work
from devloop.records.change.plan import ChangeUnit
from devloop.records.errors import AgentTimeout
from devloop.records.proof.verdict import Finding
from devloop.records.roles.tasks import Done, Ruling, SuiteTask
from devloop.records.state.units import Suite
from devloop.records.text import trimmed
from devloop.store.step import Step

TesterAnswer = Coverage | Done | Ruling
OnOffer = Callable[[Work | None], None]  # gets tests when their run on the old code begins, and None if it faults them

_MOST_LINES = 20
_SHORTEST_CODE = 20  # a shorter line may as well be a name or a phrase


class NoSuite(Exception):
    """The Tester could not deliver, so the unit can't be judged."""


@dataclass(frozen=True)
class SuiteDraft:
    """Stands for the Tester's open checkout, on the work as last accepted."""

    product: Product
    unit_id: str
    work: Work
    draft: AgentDraft

    async def accept(self, answer: Coverage | Done, quotable: str, on_offer: OnOffer | None = None) -> Work:
        """Returns the work with the tests as they now are, once they have run on the old code. Raises InvalidAnswer."""
        product, done = self.product, await self.draft.hand_in()
        due, commit = [each.id for each in testable(self.work.requirements)], done.commit
        known = [name for name in product.change.proofs if name.rpartition(".")[0] in ("", self.unit_id)]
        if isinstance(answer, Done):
            built = product.change.built.get(self.unit_id)
            answer = _by_names([*due, *known], list(done.patch.written), built.test_files if built else [])
        coverage = answer.in_unit(self.unit_id, [*due, *known])
        refuse_if(self.draft.untold(done.note))
        refuse_if(coverage_problems(coverage, due, known, quotable, done.patch.written))
        refuse_if([f"{path}: {CONFLICT}" for path in await conflicted(product, self.work.origin, commit)])
        work = self.work.but(tests=commit, coverage=coverage)
        if on_offer:
            on_offer(work)
        claims = unit_claims(product.ctx.state, self.unit_id, work.but(is_repair=False))
        claims = claims.but(criteria=[each for each in claims.criteria if each.id in due])
        old, new = await sides(product, self.unit_id, work.but(is_repair=False), commit)
        findings = await product.prover.try_tests(await product.baseline(old), new, claims)
        if on_offer and findings:
            on_offer(None)
        refuse_if([_with_log(finding) for finding in findings])
        return work


def _by_names(requirements: Sequence[str], written: Sequence[str], earlier: Sequence[str]) -> Coverage:
    """Gives each criterion the tests whose names hold its id, and any other requirement the files that were written."""
    tests = {}
    for name in requirements:
        label = name.rpartition(".")[2]
        files = list(dict.fromkeys([*written, *earlier]))
        tests[name] = [f"{path}::{label}" for path in files] if label.startswith("AC") else list(written)
    return Coverage(tests={name: found for name, found in tests.items() if found})


@asynccontextmanager
async def open_suite(product: Product, unit_id: str, work: Work) -> AsyncIterator[SuiteDraft]:
    def forbidden(path: str) -> str | None:
        return None if product.base.recipe.is_test(path) else "it is no test file, so only the Coder may change it"

    async with open_draft(product, "tester", unit_id, work, forbidden) as draft:
        yield SuiteDraft(product, unit_id, work, draft)


async def concern_of(product: Product, work: Work, findings: Sequence[Finding]) -> str:
    """Words findings without what a run on the new code printed, since that may quote the Coder's patch."""
    files = (await product.objects.diff(work.origin, work.tests)).paths if work.tests and findings else []

    def worded(finding: Finding) -> str:
        if finding.kind == "unproven" or work.code is None:  # its log is of the old code
            return _with_log(finding)
        if finding.kind == "check":  # on the old code, a type checker would speak only of the names that are missing
            lines = finding.log.split("\n")
            pairs = zip(["", *lines], lines, strict=False)
            said = [f"{above}\n{line}" if "-->" in line else line for above, line in pairs if names_any(line, files)]
            return "\n".join([f"{finding.subject}: {finding.cause}", *said[:_MOST_LINES]])
        return f"{finding.subject}: {finding.cause.partition(': ')[0]}"  # the runner's own words follow the colon

    return "\n\n".join(worded(finding).removeprefix(".::") for finding in findings[:8])


def _with_log(finding: Finding) -> str:
    return f"{finding.subject}: {finding.cause}\n{trimmed(finding.log, 1500)}".strip()


async def without_code(product: Product, work: Work, words: str) -> str:
    """Takes the lines of the Coder's patch out of words that a Tester will read, such as a dispute."""
    patch = await product.objects.diff_text(work.origin, work.code) if work.code else ""
    added = {line[1:].strip() for line in patch.split("\n") if line.startswith("+")}
    for line in sorted((line for line in added if len(line) >= _SHORTEST_CODE), key=len, reverse=True):
        words = words.replace(line, "[a line of the new code]")
    return words


async def update_suite(product: Product, design: ChangeUnit, on_offer: OnOffer | None = None) -> None:
    """Has the Tester do whatever is due. Raises NoSuite."""
    ctx, timeouts = product.ctx, 0
    while needs_tester(unit := ctx.state.units[design.id]):
        work, job = product.change.work[design.id], unit.tester_job if suite_is_current(unit) else None
        is_revision = bool(work.tests) or is_revised(ctx.state, design.id)
        if not (job or is_revision or testable(work.requirements)):
            async with ctx.store.step() as step:
                _accept(step, design.id, work, is_first=True)
            continue
        task = SuiteTask(
            **await briefing(product, "tester", design, work, job.test if job else None),
            mode=job.mode if job else "revise" if is_revision else "write",
            concern=await without_code(product, work, job.concern) if job else "",
            coverage=work.coverage if work.tests else None,
        )
        try:
            await _call(product, task, work, on_offer)
        except ROLE_FAULTS as fault:
            timeouts += isinstance(fault, AgentTimeout)
            if job:  # the tests that were there stand
                async with ctx.store.step() as step:
                    step.log("system", f"tester_{task.mode}_failed", str(fault), f"unit/{design.id}")
                    _accept(step, design.id, work, is_first=False)
            elif not isinstance(fault, AgentTimeout) or timeouts == 2:
                raise NoSuite(str(fault)) from fault


async def _call(product: Product, task: SuiteTask, work: Work, on_offer: OnOffer | None) -> None:
    ctx, unit_id = product.ctx, task.unit.id
    async with open_suite(product, unit_id, work) as suite:

        async def check(answer: TesterAnswer) -> tuple[TesterAnswer, Work, bool]:
            if isinstance(answer, Ruling) and not answer.test_was_wrong:
                return answer, work, False
            accepted = await suite.accept(
                work.coverage if isinstance(answer, Ruling) else answer, _quotable(product, task), on_offer
            )
            is_edited = await product.tree(accepted.tests or work.origin) != await product.tree(suite.draft.earlier)
            if task.mode == "dispute" and not is_edited:
                refuse_if(["No file has changed. Correct the test, or rule that it is right."])
            return answer, accepted, is_edited

        answers: list[type[TesterAnswer]] = [Ruling, Coverage] if task.mode == "dispute" else [Coverage, Done]
        tries, draft = 2 if task.mode == "regression" else 3, suite.draft
        assignment = Assignment("tester", task, answers, check, unit_id, draft.workspace, draft.tools, tries)
        async with call_role(ctx, assignment) as ((answer, accepted, is_edited), step):
            if task.mode == "dispute":
                ruling = answer if isinstance(answer, Ruling) else Ruling(test_was_wrong=True, reason="Run it again.")
                _note_ruling(step, unit_id, task.concern, ruling)
            _accept(step, unit_id, accepted, is_first=task.mode in ("write", "revise"))
            is_mended = task.mode == "strengthen" or (task.mode == "review" and is_edited)
            if is_mended and step.state.units[unit_id].status == "pending":
                # The tests were the trouble, so the code gets a verdict before any Coder is paid.
                move_unit(step, unit_id, "coding")
                move_unit(step, unit_id, "testing")


def _quotable(product: Product, task: SuiteTask) -> str:
    """Returns the words that may call for reversing or removing an old test."""
    terms = [*task.brief.changes, *(task.brief.as_quoted if task.mode == "dispute" else [])] if task.brief else []
    commits = (each.message for each in product.change.commits if each.by_people)
    return "\n".join([task.prd.peoples_words, *task.reports, *commits, *terms])


def _note_ruling(step: Step, unit_id: str, concern: str, ruling: Ruling) -> None:
    unit = step.state.units[unit_id]
    outcome = "The Tester corrected the test" if ruling.test_was_wrong else "The Tester upheld the test"
    change_unit(step, unit.id, rulings=[*unit.rulings, f"{concern}\n{outcome}: {ruling.reason}"])
    step.log("tester", "dispute_ruled", f"{outcome}: {ruling.reason}", f"unit/{unit.id}")


def _accept(step: Step, unit_id: str, work: Work, *, is_first: bool) -> None:
    unit = step.state.units[unit_id]
    sent_back = unit.suite.sent_back if unit.suite and not is_first else 0
    unproven = unit.suite.unproven if unit.suite else []
    suite = Suite(contract_hash=unit.contract_hash, tests=work.coverage.names, unproven=unproven, sent_back=sent_back)
    change_work(step, unit_id, tests=work.tests, coverage=work.coverage)
    change_unit(step, unit_id, suite=suite, tester_job=unit.tester_job if is_first else None)
    note_hand_in(step, "tester", unit_id)
