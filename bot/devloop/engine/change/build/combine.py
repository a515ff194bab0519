"""Puts a unit's code and tests together on the head, and gets the verdict on that tree."""

from dataclasses import dataclass

from devloop.engine.change.build.merging import CONFLICT, conflicted, on_head, together
from devloop.engine.change.locks import with_locks
from devloop.engine.change.product import Product
from devloop.engine.change.rounds import claims_for
from devloop.records.change.model import Work
from devloop.records.proof.verdict import Actor, Finding, Verdict


@dataclass(frozen=True)
class Judgement:
    """Holds a verdict, and the work and the commit that it is on."""

    work: Work  # as merged with the head
    commit: str
    verdict: Verdict
    is_empty: bool = False  # nothing was changed, so nothing was run


async def judge_work(product: Product, work: Work) -> Judgement:
    """Returns the verdict on a unit's work, as merged with the head and with its locks up to date."""
    work = await on_head(product, work)
    parts: dict[Actor, str | None] = {"coder": work.code, "tester": work.tests}
    commit = await together(product, work)
    conflicts = [
        Finding(kind="run", subject=path, cause=CONFLICT, actor=actor)
        for actor, part in parts.items()
        for path in await conflicted(product, work.origin, part)
    ]
    if conflicts:
        return Judgement(work, commit, Verdict(green=False, findings=conflicts))
    if not (work.is_repair or (await product.objects.diff(work.origin, commit)).paths):
        return Judgement(work, commit, Verdict(green=False), is_empty=True)
    since = product.base.commit if work.is_repair else product.start
    commit, unlocked = await with_locks(product, work.origin, commit)
    verdict = await product.verdict(since, commit, claims_for(product.ctx.state, work))
    # A lock that is out of date may be why the install failed. If all passes without it, the reader is told.
    if unlocked and any(finding.actor == "coder" for finding in verdict.findings):
        verdict = verdict.but(findings=[*unlocked, *verdict.findings])
    return Judgement(work, commit, verdict)
