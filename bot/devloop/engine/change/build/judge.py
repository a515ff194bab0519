"""Gives a unit of a change its verdict on the merged tree, and commits it to the product if that is green."""

import asyncio
import time

from devloop.engine.build.judge import MAX_SENT_BACK, UnitRun, give_up, store_run
from devloop.engine.change.build import coder, tester
from devloop.engine.change.build.combine import Judgement, judge_work
from devloop.engine.change.build.draft import change_work, remove_drafts
from devloop.engine.change.build.merging import on_head
from devloop.engine.change.product import Product
from devloop.engine.change.rounds import as_failure, gaps_to_close, with_proofs
from devloop.engine.rules import bugs
from devloop.engine.rules.transitions import change_unit, move_unit
from devloop.engine.services import ProjectContext
from devloop.records.base import digest
from devloop.records.change.model import ProductCommit
from devloop.records.progress import Commit
from devloop.records.proof.verdict import Finding
from devloop.records.text import inert, trimmed
from devloop.records.units import TesterJob
from devloop.store import layout
from devloop.store.redaction import redact_text
from devloop.store.step import Step

_MESSAGE_CHARACTERS = 4000


class ChangeBuilder:
    """Makes the moves of one unit of a change."""

    def __init__(self, ctx: ProjectContext, unit_id: str) -> None:
        self._ctx = ctx
        self._unit_id = unit_id
        self._product = Product(ctx)
        self._design = next(unit for unit in self._product.change.units if unit.id == unit_id)

    async def open(self) -> None:
        """Moves what was handed in to the head, which other units or people may have changed."""
        work = self._product.change.work[self._unit_id]
        if (moved := await on_head(self._product, work)) != work:
            async with self._ctx.store.step() as step:
                change_work(step, self._unit_id, **dict(moved))

    async def code(self, suite_ready: asyncio.Task[None]) -> None:
        await coder.code(self._product, self._design, suite_ready)

    async def update_suite(self) -> None:
        await tester.update_suite(self._product, self._design)

    async def judge(self) -> None:
        product, unit_id = self._product, self._unit_id
        async with self._ctx.landing:  # the head must stay what the verdict is on
            began = time.monotonic()
            judged = await judge_work(product, product.change.work[unit_id])
            run = await self._as_run(judged, round((time.monotonic() - began) * 1000))
            for_tester = _for_tester(product, judged)
            suite = self._ctx.state.units[unit_id].suite
            assert suite
            may_send_back = bool(for_tester) and suite.sent_back < MAX_SENT_BACK
            commit = await self._commit(judged) if judged.verdict.green and not may_send_back else None
            async with self._ctx.store.step() as step:
                change_work(step, unit_id, **dict(judged.work))
                if may_send_back:
                    _send_back(step, unit_id, judged, for_tester)
                if commit:
                    _pass(step, unit_id, judged, run, commit)
                elif not judged.verdict.green:
                    _note_red(step, unit_id, judged, run, is_sent_back=may_send_back)
        if commit:
            await remove_drafts(self._ctx, unit_id)

    async def judge_again(self) -> None:
        raise AssertionError("a unit of a change is committed when it passes, and only the whole is judged again")

    async def _as_run(self, judged: Judgement, duration_ms: int) -> UnitRun:
        counts, work = judged.verdict.after, judged.work
        return UnitRun(
            [as_failure(finding) for finding in judged.verdict.findings],
            code_digest=digest(await self._product.tree(work.code or work.origin)),
            total=counts.passed + counts.failed,
            passed=counts.passed,
            duration_ms=duration_ms,
        )

    async def _commit(self, judged: Judgement) -> ProductCommit:
        """Commits the tree that was judged. A repair that needed no change leaves the head as it is."""
        product, work = self._product, judged.work
        words = work.message.strip() or self._design.summary.partition("\n")[0]
        message = commit_message(words)
        if not (patch := await product.objects.diff(work.origin, judged.commit)).paths:
            return ProductCommit(commit=work.origin, message=message)
        commit = await product.objects.commit(
            work.origin, patch, message, product.change.author, when=self._ctx.store.clock()
        )
        await product.objects.keep(f"{self._ctx.state.project.id}/head", commit)
        return ProductCommit(commit=commit, message=message)


def commit_message(words: str) -> str:
    """Returns a model's words as a commit's message, with no secret, mention or reference."""
    return inert(trimmed(redact_text(words), _MESSAGE_CHARACTERS))


def _for_tester(product: Product, judged: Judgement) -> list[Finding]:
    red = [finding for finding in judged.verdict.findings if finding.actor == "tester"]
    return red or gaps_to_close(product.change, judged.work, judged.verdict)


def _send_back(step: Step, unit_id: str, judged: Judgement, findings: list[Finding]) -> None:
    suite, concern = step.state.units[unit_id].suite, "\n\n".join(map(tester.for_tester, findings[:8]))
    assert suite
    job = TesterJob(mode="strengthen" if judged.verdict.green else "review", concern=concern)
    change_unit(step, unit_id, suite=suite.but(sent_back=suite.sent_back + 1), tester_job=job)
    step.log("system", "tests_sent_back", concern, f"unit/{unit_id}")


def _note_red(step: Step, unit_id: str, judged: Judgement, run: UnitRun, *, is_sent_back: bool) -> None:
    if judged.is_empty:
        said = [judged.work.message, *judged.work.coverage.untested.values()]
        give_up(step, unit_id, "no_change", "no file was changed", "\n".join(filter(None, said)))
        return
    bugs.note_unit_failures(step, store_run(step, unit_id, run))
    if judged.verdict.for_actor("coder"):
        move_unit(step, unit_id, "failed", reason="test_red")
    elif not is_sent_back:  # another attempt by the Coder would not cure it
        suite = step.state.units[unit_id].suite
        assert suite
        concern = "\n\n".join(map(tester.for_tester, judged.verdict.findings[:8]))
        job = TesterJob(mode="review", concern=concern)
        move_unit(step, unit_id, "failed", suite=suite.but(sent_back=1), tester_job=job)
        give_up(step, unit_id, "tester_error", "the Tester's files are at fault")


def _pass(step: Step, unit_id: str, judged: Judgement, run: UnitRun, commit: ProductCommit) -> None:
    unit, change, verdict = step.state.units[unit_id], step.state.change, judged.verdict
    assert change
    assert unit.suite
    result = store_run(step, unit_id, run)
    step.set(change=with_proofs(change, judged.work, verdict))
    step.set_change(
        head=commit.commit,
        commits=change.commits if commit.commit == change.head else [*change.commits, commit],
        work={other: work for other, work in change.work.items() if other != unit_id},
    )
    suite = unit.suite.but(proven=True, unproven=verdict.unproven)
    move_unit(step, unit_id, "passed", suite=suite, reason=None, evidence=None)
    bugs.note_green(step, unit_id, result.run_id)
    step.write(layout.product_commit(unit_id), commit.to_file())
    subject = f"code({unit_id}): {commit.commit[:12]} · attempt {result.attempt}"
    step.commit(Commit(kind="code", subject=subject, author="coder", paths=[layout.product_commit(unit_id)]))
