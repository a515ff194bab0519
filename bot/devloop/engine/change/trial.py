"""Puts a unit's code and tests together on the head, and gets the verdict on that tree."""

from dataclasses import dataclass

from devloop.engine.change.draft import conflicted, on_head, together
from devloop.engine.change.locks import with_locks
from devloop.engine.change.product import Product
from devloop.engine.change.rounds import claims_for
from devloop.records.change.model import Work
from devloop.records.proof import Actor, Finding, Verdict

CONFLICT = "It was merged with other changes, and holds conflict markers. Resolve them, keeping what both sides meant."


@dataclass(frozen=True)
class Trial:
    """A verdict, and what it is on."""

    work: Work  # as merged with the head
    commit: str
    verdict: Verdict
    is_empty: bool = False  # nothing was changed, so nothing was run


async def try_work(product: Product, work: Work) -> Trial:
    work = await on_head(product, work)
    parts: dict[Actor, str | None] = {"coder": work.code, "tester": work.tests}
    commit = await together(product, work)
    conflicts = [
        Finding(kind="run", subject=path, cause=CONFLICT, actor=actor)
        for actor, part in parts.items()
        for path in await conflicted(product, work.origin, part)
    ]
    if conflicts:
        return Trial(work, commit, Verdict(green=False, findings=conflicts))
    if not (work.is_repair or (await product.objects.diff(work.origin, commit)).paths):
        return Trial(work, commit, Verdict(green=False), is_empty=True)
    since = product.base.commit if work.is_repair else product.start
    commit, unlocked = await with_locks(product, work.origin, commit)
    verdict = await product.verdict(since, commit, claims_for(product.ctx.state, work))
    # A lock that is out of date may be why the install failed. If all passes without it, the reader is told.
    if unlocked and any(finding.actor == "coder" for finding in verdict.findings):
        verdict = verdict.but(findings=[*unlocked, *verdict.findings])
    return Trial(work, commit, verdict)
