"""Merges the base branch into a pull request that no longer merges cleanly, unless the base has fixed the issue."""

from dataclasses import dataclass

from devloop.engine.build.draft import remove_drafts
from devloop.engine.build.merging import CONFLICT, conflicted
from devloop.engine.follow_up.guards import CI_FILES
from devloop.engine.follow_up.repair import DRAFTS, OffLimits, Repairing, roles_for
from devloop.engine.phases.upstream import on_base
from devloop.engine.product.locks import with_locks
from devloop.engine.product.product import Product
from devloop.engine.rules.pull_request import ask, named, set_pull
from devloop.engine.rules.rounds import standing_proofs
from devloop.environments.locks import is_lock
from devloop.product.objects import Conflict
from devloop.proof.baseline import NoBaseline
from devloop.records.change.model import Change
from devloop.records.change.patch import shown
from devloop.records.change.pull import News, Repair
from devloop.records.text import trimmed
from devloop.store.step import Step

MAX_MERGES = 5
_MOST_FILES = 20
_DIFF_CHARACTERS = 8000


async def weigh_base(product: Product, news: News) -> None:
    """Stops if the base's new tip has fixed the issue, and otherwise begins to merge it, if it conflicts."""
    ctx, tip = product.ctx, await _newest(product, news.commit)
    is_new = ctx.state.project.is_new  # its base is the scaffold, and the branch's tip may have nothing to test
    fixed = [] if is_new or ctx.state.progress.pull.is_redundant else await _passing_on(product, tip)
    repair, by_hand = None, []
    conflict = None if fixed else await _conflict(product, tip)
    if conflict and (is_new or await on_base(product, product.change.but(tip=tip), tip)):
        repair, by_hand = await _repair(product, news, tip, conflict), await _needing_a_person(product, tip, conflict)
        await remove_drafts(ctx, DRAFTS)
    async with ctx.store.step() as step:
        if step.state.progress.pull.base_moved != news:
            return  # it has moved again, or the pull request has been merged
        if fixed:
            _tell_of_fix(step, product, news, fixed)
        elif repair:
            _begin_or_ask(step, product, repair, by_hand)
        else:
            set_pull(step, base_moved=None)


def _tell_of_fix(step: Step, product: Product, news: News, tests: list[str]) -> None:
    set_pull(step, is_redundant=True)
    headline = f"Stopped: {named([product.base.branch])} seems to have fixed this meanwhile."
    lines = [f"The tests of this pull request pass there without its code: {named(tests)}. You can close it."]
    ask(step, news.message_id, headline, lines, {"/abandon": "end the project", "/resume": "go on all the same"})


def _begin_or_ask(step: Step, product: Product, repair: Repair, by_hand: list[str]) -> None:
    base, merges = named([product.base.branch]), step.state.progress.pull.merges
    if by_hand:
        lines = [f"DevLoop can't merge {named(by_hand)}. Merge {base} into this branch, and the work goes on."]
        ask(step, repair.reply_to, f"Stopped: a conflict with {base} needs you.", lines, {"/resume": "look again"})
    elif merges >= MAX_MERGES:
        set_pull(step, merges=0)
        headline = f"Stopped: this conflicts with {base} again, after {MAX_MERGES} merges."
        ask(step, repair.reply_to, headline, [], {"/resume": "resolve it, once you are ready to review"})
    else:
        set_pull(step, repair=repair, merges=merges + 1)


async def _newest(product: Product, reported: str) -> str:
    """Returns the tip that was last fetched, unless that is older than the one that was reported."""
    fetched = product.change.tip
    return fetched if fetched and await product.fork_point(fetched, reported) != fetched else reported


async def _conflict(product: Product, tip: str) -> Conflict | None:
    try:
        if await product.fork_point(product.head, tip):
            await product.objects.merge(
                product.head, tip, "A trial", "devloop", when=product.ctx.state.project.created_at
            )
    except Conflict as conflict:
        return conflict
    return None


async def _passing_on(product: Product, tip: str) -> list[str]:
    """Returns the tests that prove the change, if all of them pass on the tip without its code."""
    results = [proof.result for proof in standing_proofs(product.change) if proof.requirement.kind == "changes"]
    if not results or not all(result and result.status == "proven" for result in results):
        return []
    patch = await product.objects.diff(product.base.commit, product.head)
    tests = patch.without([path for path in patch.paths if not product.base.recipe.is_test(path)])
    commit = await product.draft_commit(tip, [tests.but(removed=[])])
    try:
        report = (await product.prover.baseline(commit, [product.base.recipe], may_omit=False)).report
    except NoBaseline:
        return []
    names = list(dict.fromkeys(name for result in results if result for name in result.tests))
    return names if all(report.status(name) == "passed" for name in names) else []


async def _needing_a_person(product: Product, tip: str, conflict: Conflict) -> list[str]:
    """Returns the conflicts that no role may resolve: in the CI, in files that markers can't show, or too many."""
    objects, paths = product.objects, [path for path in conflict.paths if not is_lock(path)]
    if len(paths) > _MOST_FILES:
        return list(map(shown, paths))
    marked = await conflicted(product, tip, await product.draft_commit(tip, [await objects.diff(tip, conflict.tree)]))
    on_both = set((await objects.files(tip)).paths).intersection((await objects.files(product.head)).paths)
    return [shown(path) for path in paths if CI_FILES.match_file(path) or (path in on_both and path not in marked)]


async def _repair(product: Product, news: News, tip: str, conflict: Conflict) -> Repair:
    """Returns a repair whose draft is the merge with its markers. Locks start again from the tip's."""
    locks = list(filter(is_lock, conflict.paths))
    draft = await product.draft_commit(tip, [(await product.objects.diff(tip, conflict.tree)).without(locks)])
    roles = roles_for(product, [path for path in conflict.paths if path not in locks])
    paths = list(map(shown, conflict.paths))
    return Repair(reply_to=news.message_id, head=product.head, commit=draft, roles=roles, paths=paths, tip=tip)


@dataclass(frozen=True)
class Resolution(Repairing):
    """Gets a conflict resolved. What the merge breaks besides is found and mended when the whole is judged again."""

    @property
    def _tip(self) -> str:
        assert self.repair.tip
        return self.repair.tip

    @property
    def _goal(self) -> str:
        return f"resolve the conflict with {named([self.product.base.branch])} in {named(self.repair.paths)}"

    async def _material(self) -> dict[str, str]:
        product = self.product
        fork = await product.fork_point(product.head, self._tip) or product.base.commit
        paths = list(filter(self._is_own, self.repair.paths))
        sides = {"What this change did": product.head, "What the base did meanwhile": self._tip}
        return {
            heading: trimmed(await product.objects.diff_text(fork, side, paths), _DIFF_CHARACTERS)
            for heading, side in sides.items()
        }

    async def _off_limits(self) -> OffLimits:
        return lambda path: "it is part of the CI" if CI_FILES.match_file(path) else None

    async def _problems(self, commit: str) -> list[str]:
        product = self.product
        if await product.tree(commit) == await product.tree(self._tip):
            return ["Nothing of this change is left. Keep what it meant, or say that you can't."]
        marked = await conflicted(product, self._tip, commit)
        return [f"{shown(path)}: {CONFLICT}" for path in marked if self._is_own(path)]

    async def _failures(self, commit: str) -> list[str]:
        return await self._problems(commit) or self._red(await self._verdict(commit))

    async def _commit(self) -> tuple[Change, str]:
        product, tip, branch = self.product, self._tip, self.product.base.branch
        resolved, _ = await with_locks(product, self._old_code, self.repair.commit)
        head = await product.objects.commit_merge(
            resolved, [product.head, tip], f"Merge branch '{branch}'", product.change.author, product.ctx.store.clock()
        )
        merged = product.change.but(head=head, tip=tip)
        where = f"{named([branch])} had moved on, and conflicted in {named(self.repair.paths)}"
        reply = f"{where}. {head[:7]} merges it, and the whole change was tested again on top."
        if product.ctx.state.project.is_new:
            return merged.but(generated_for=""), reply
        return await on_base(product, merged, tip) or merged, reply
