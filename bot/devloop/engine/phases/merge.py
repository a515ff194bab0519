"""Merges people's commits three-way to be tested again, or stops and names the files. They are never overwritten."""

import re
from collections.abc import Collection, Mapping

from devloop.concurrency import uninterrupted
from devloop.engine.build.draft import draft_code
from devloop.engine.calls.journal import forget_call
from devloop.engine.rules import stops
from devloop.engine.rules.revisions import archive_unit
from devloop.engine.rules.transitions import block, forget_verdict, reset_unit, unblock
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.agent_state import agent_key
from devloop.records.base import under
from devloop.records.messages import Message
from devloop.records.project import BlockedReason
from devloop.store import layout
from devloop.store.merges import changes_to, commit_merge, is_for_people, is_merged, try_merge
from devloop.store.step import Step

# A person may well be answering these stops with a commit.
_LIFTED_BY_COMMITS: set[BlockedReason | None] = {"conflict", "repository", "unit_blocked", "l2_blocked", "l2_exhausted"}
_REGULAR_OR_GONE = ("100644", "100755", "000000")
_NOT_UTF8 = re.compile(r"\\x[89a-f][0-9a-f]")  # as the store spells such a byte; no record could hold the name


def note_commits(step: Step, message: Message) -> None:
    """Queues people's commit for merging. The newest holds the earlier ones, so it takes their place."""
    project = step.state.project
    if project.ended:
        return
    step.set_progress(incoming=message.commit)
    if step.state.listening and (project.status == "shipped" or project.blocked_reason in _LIFTED_BY_COMMITS):
        unblock(step)


async def merge(ctx: ProjectContext) -> None:
    git, incoming = ctx.git, ctx.state.progress.incoming
    assert incoming
    await ctx.store.catch_up_git()
    if not await is_merged(git, incoming):
        tree, conflicts = await try_merge(git, incoming)
        changes = await changes_to(git, tree)
        if refused := dict.fromkeys(conflicts, "changed on both sides") | _refusals(changes, ctx.state.units.graph):
            async with ctx.store.step() as step:
                if step.state.progress.incoming == incoming:  # else a newer commit may have put it right
                    block(step, stops.conflict(refused))
            return
        # The verdicts go first: a crash may then cost a run of the tests, but can't spare one.
        await _forget_what_was_known(ctx, {path.split("/")[1] for path in changes if path.startswith("units/")})
        await uninterrupted(commit_merge(git, tree, incoming, "merge: people's commits"))
    async with ctx.store.step() as step:
        if step.state.progress.incoming == incoming:
            step.set_progress(incoming=None)
        step.log("human", "commits_merged", "People's commits were merged", incoming[:7])
        step.emit(events.GitCommitted(sha=await git.head(), kind="merge", summary="merge: people's commits"))


def _refusals(modes: Mapping[str, str], unit_ids: Collection[str]) -> dict[str, str]:
    """Says, by path, why a change can't be taken. `modes` holds git's new mode for each changed path."""
    refused = {}
    for path, mode in modes.items():
        if not is_for_people(path, unit_ids):
            refused[path] = "DevLoop writes this itself"
        elif _NOT_UTF8.search(path):
            refused[path] = "its name must be UTF-8"
        elif path.startswith("units/") and mode not in _REGULAR_OR_GONE:
            refused[path] = "a unit may hold only regular files"
    return refused


async def _forget_what_was_known(ctx: ProjectContext, unit_ids: Collection[str]) -> None:
    drafts = await draft_code(ctx, unit_ids)
    async with ctx.store.step() as step:
        for unit_id in unit_ids:
            forget_verdict(step, unit_id)
            if step.state.units[unit_id].status != "passed":
                # Its draft began before their change, and would undo it on turning green.
                archive_unit(step, unit_id, under("draft", drafts.get(unit_id, {})))
                step.remove(layout.draft(unit_id))
                forget_call(step, agent_key("coder", unit_id))
                forget_call(step, agent_key("tester", unit_id))
                reset_unit(step, unit_id, suite=None, tester_job=None, failed_runs=[])
