"""Puts a unit's code and tests together on the head, and gets the verdict on that tree.

The verdict is against the head, so the tests of the units that have passed are old tests. They are run, and are proven
again only if they were edited.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from devloop.engine.build.claims import earlier_proofs, outdated_units, stale_files, unit_claims
from devloop.engine.build.merging import CONFLICT, conflicted, on_head, together
from devloop.engine.product.locks import with_locks
from devloop.engine.product.product import Product
from devloop.records.change.model import Work
from devloop.records.change.patch import Patch
from devloop.records.proof.verdict import Actor, Finding, Verdict


@dataclass(frozen=True)
class Judgement:
    """Holds a verdict, and the work and the commit that it is on."""

    work: Work  # as merged with the head
    commit: str
    verdict: Verdict
    is_empty: bool = False  # nothing was changed, so nothing was run
    outdated: Sequence[str] = ()  # units whose tests it holds only without


async def judge_work(product: Product, unit_id: str, work: Work) -> Judgement:
    """Returns the verdict on a unit's work, as merged with the head and with its locks up to date."""
    work, state = await on_head(product, work), product.ctx.state
    parts: dict[Actor, str | None] = {"coder": work.code, "tester": work.tests}
    commit = await together(product, work)
    conflicts = [
        Finding(kind="run", subject=path, cause=CONFLICT, actor=actor)
        for actor, part in parts.items()
        for path in await conflicted(product, work.origin, part)
    ]
    if conflicts:
        return Judgement(work, commit, Verdict(green=False, findings=conflicts))
    may_stand = work.is_repair or unit_id in state.change.built
    if not (may_stand or (await product.objects.diff(work.origin, commit)).paths):
        return Judgement(work, commit, Verdict(green=False), is_empty=True)
    commit, unlocked = await with_locks(product, work.origin, commit)
    verdict = await _verdict(product, unit_id, work, commit)
    if outdated := outdated_units(state, unit_id, verdict):
        verdict = await _verdict(product, unit_id, work, commit, outdated)
    # A lock that is out of date may be why the install failed. If all passes without it, the reader is told.
    if unlocked and any(finding.actor == "coder" for finding in verdict.findings):
        verdict = verdict.but(findings=[*unlocked, *verdict.findings])
    return Judgement(work, commit, verdict, outdated=outdated)


async def sides(
    product: Product, unit_id: str, work: Work, commit: str, outdated: Collection[str] = ()
) -> tuple[str, str]:
    """Returns the old and the new commit of a unit's verdict. Neither has the tests that wait for another unit."""
    if work.is_repair:
        return product.base.commit, commit
    edited = (await product.objects.diff(work.origin, commit)).paths
    own, others = stale_files(product.change, unit_id, outdated)
    others = [path for path in others if path not in edited]
    return await _without(product, work.origin, [*own, *others]), await _without(product, commit, others)


async def _verdict(product: Product, unit_id: str, work: Work, commit: str, outdated: Collection[str] = ()) -> Verdict:
    old, new = await sides(product, unit_id, work, commit, outdated)
    verdict = await product.verdict(old, new, unit_claims(product.ctx.state, unit_id, work))
    if verdict.green and work.tests and (proofs := earlier_proofs(product.ctx.state, work, verdict)):
        edited = (await product.objects.diff(work.origin, work.tests)).paths
        if weakened := await product.prover.weakened(await product.baseline(old), work.origin, new, edited, proofs):
            return verdict.but(green=False, findings=weakened, gaps=[], broken=[each.subject for each in weakened])
    return verdict


async def _without(product: Product, commit: str, paths: Sequence[str]) -> str:
    there = set(paths).intersection((await product.objects.files(commit)).paths) if paths else set()
    return await product.draft_commit(commit, [Patch(removed=sorted(there))]) if there else commit
