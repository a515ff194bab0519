"""Applies reviewers' suggestion blocks as they are written, if the tests pass with them. No model is asked."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt

from devloop.engine.follow_up.repair import with_commit
from devloop.engine.phases.upstream import store_moves
from devloop.engine.product.product import Product
from devloop.engine.rules.pull_request import named, owe, set_pull
from devloop.engine.rules.rounds import claims_for
from devloop.product.objects import Conflict
from devloop.records.change.model import OldTestEdit
from devloop.records.change.patch import EXECUTABLE, REGULAR, File, Patch
from devloop.records.change.pull import LineComment, OwedReply, Review
from devloop.records.errors import Rejected
from devloop.records.proof.verdict import Verdict

_MESSAGE = "Apply suggestions from code review"
_MOST_TRIED_ALONE = 5


@dataclass(frozen=True)
class Suggested:
    text: str  # the lines that are to take the place of those commented on
    is_bare: bool  # the comment says nothing else


def suggestion_in(comment: str) -> Suggested | None:
    """Returns a comment's suggestion, if it has exactly one outside quotes."""
    tokens = MarkdownIt("commonmark").parse(comment)
    blocks = [each for each in tokens if (each.type, each.level, each.info.strip()) == ("fence", 0, "suggestion")]
    return Suggested(blocks[0].content, is_bare=len(tokens) == 1) if len(blocks) == 1 else None


def with_suggestions(content: bytes, edits: Sequence[tuple[int, int, str]]) -> bytes:
    """Puts each text in place of its first to last line, with the file's own line ends. Raises Rejected."""
    lines, below = re.findall(rb"[^\n]*\n|[^\n]+", content), None
    for first, last, text in sorted(edits, reverse=True):
        if not 1 <= first <= last <= len(lines):
            raise Rejected("The file has no such lines.")
        if below is not None and last >= below:
            raise Rejected("It overlaps another suggestion.")
        end = b"\r\n" if lines[max(min(last, len(lines) - 1), 1) - 1].endswith(b"\r\n") else b"\n"
        new = text.encode().replace(b"\n", end)
        lines[first - 1 : last], below = [new if lines[last - 1].endswith(b"\n") else new.removesuffix(end)], first
    return b"".join(lines)


def is_untried(comment: LineComment) -> bool:
    """Tells whether a comment has a suggestion that has been neither applied nor refused."""
    return not (comment.is_applied or comment.not_applied) and suggestion_in(comment.text) is not None


async def apply_suggestions(product: Product, message_id: str, review: Review) -> None:
    """Commits those of a review's suggestions that leave the change green, and notes why not the others."""
    wanted = await asyncio.to_thread(lambda: list(filter(is_untried, review.comments)))
    applied, refused, patch = await _sort_out(product, wanted)
    change, head = product.change, product.head
    if patch.paths:
        edits = await _allowed_edits(product, patch)
        change = await with_commit(product, patch, _MESSAGE, by_people=True)
        change, head = change.but(edits=[*change.edits, *edits]), change.commits[-1].commit
        await product.objects.keep(f"{product.ctx.state.project.id}/head", head)
    comments = [
        each.but(is_applied=each in applied, not_applied=refused.get(each.thread, "")) if each in wanted else each
        for each in review.comments
    ]
    async with product.ctx.store.step() as step:
        store_moves(step, change)
        set_pull(step, reviews=step.state.progress.pull.reviews | {message_id: review.but(comments=comments)})
        if applied:  # like a person's commit, it may be what a stop was waiting for
            step.set_progress(woken_from=None)
        for comment in applied:
            owe(step, OwedReply(to=comment.thread, text=f"Applied in {head[:7]}, and the tests pass with it."))
            step.log("human", "suggestion_applied", comment.place, head[:7])


async def _sort_out(product: Product, wanted: list[LineComment]) -> tuple[list[LineComment], dict[str, str], Patch]:
    """Returns those that can be applied, why not the others, and the patch. They may need each other to pass."""
    fitting: list[LineComment] = []
    refused = {}
    for comment in wanted:
        try:
            await _patch(product, [*fitting, comment])
            fitting.append(comment)
        except Rejected as why:
            refused[comment.thread] = str(why)
    if not fitting or not (failure := await _failure(product, fitting)):
        return fitting, refused, await _patch(product, fitting)
    passing: list[LineComment] = []
    for comment in fitting:
        is_tried = 1 < len(fitting) <= _MOST_TRIED_ALONE
        if why_not := await _failure(product, [*passing, comment]) if is_tried else failure:
            refused[comment.thread] = why_not
        else:
            passing.append(comment)
    return passing, refused, await _patch(product, passing)


async def _patch(product: Product, comments: Sequence[LineComment]) -> Patch:
    """Returns the patch to the head that makes these suggestions. Raises Rejected."""
    objects, commit = product.objects, product.head
    by_file: dict[tuple[str, str], list[LineComment]] = defaultdict(list)
    for comment in comments:
        by_file[comment.commit, comment.path].append(comment)
    for (seen, path), own in by_file.items():
        try:
            patch = await objects.rebase(await _as_seen(product, seen, path, own), seen, commit)
        except Conflict:
            raise Rejected("Those lines have changed since.") from None
        if not patch.paths:
            raise Rejected("The file reads so already.")
        commit = await product.draft_commit(commit, [patch])
    return await objects.diff(product.head, commit)


async def _as_seen(product: Product, commit: str, path: str, comments: Sequence[LineComment]) -> Patch:
    """Returns the patch to one file of the commit that the reviewer saw. Raises Rejected."""
    objects = product.objects
    if path.startswith(".github/workflows/"):
        raise Rejected("DevLoop doesn't edit workflows. The reviewer can commit the suggestion.")
    if any(each.on_old_code for each in comments) or not await objects.has(commit):
        raise Rejected("It is not on lines that this branch has.")
    mode = (await objects.git.text("--literal-pathspecs", "ls-tree", commit, "--", path))[:6]
    if mode not in (REGULAR, EXECUTABLE) or (content := await (await objects.files(commit)).read(path)) is None:
        raise Rejected("It is not on an ordinary file.")
    edits = [(c.first_line or 0, c.last_line or 0, s.text) for c in comments if (s := suggestion_in(c.text))]
    return Patch(written={path: File(blob=await objects.add_blob(with_suggestions(content, edits)), mode=mode)})


async def _failure(product: Product, comments: Sequence[LineComment]) -> str:
    patch, claims = await _patch(product, comments), claims_for(product.ctx.state, None)
    allowed = claims.allowed_edits | {edit.test: edit.quote for edit in await _allowed_edits(product, patch)}
    commit = await product.draft_commit(product.head, [patch])
    verdict = await product.verdict(product.base.commit, commit, claims.but(allowed_edits=allowed))
    return "" if verdict.green else _why_red(verdict)


def _why_red(verdict: Verdict) -> str:
    subjects = list(dict.fromkeys(finding.subject for finding in verdict.findings))
    return f"With it, {named(subjects)} {'fails' if len(subjects) == 1 else 'fail'}."


async def _allowed_edits(product: Product, patch: Patch) -> list[OldTestEdit]:
    """Returns the base's test files among those edited, which a reviewer may change as they like."""
    old = set((await product.objects.files(product.base.commit)).paths)
    return [
        OldTestEdit(test=path, quote=_MESSAGE, reason="A reviewer changed this file.")
        for path in patch.paths
        if path in old and product.base.recipe.is_test(path)
    ]
