"""The PM's part: the first PRD, and L3, where each comment may make a revision."""

import asyncio

from devloop.engine import stops
from devloop.engine.calls import answered
from devloop.engine.context import Assignment
from devloop.engine.moves import block, carry_on, free_unit, move_project
from devloop.engine.revisions import mark_conflict, write_prd
from devloop.engine.schedule import blocked_units
from devloop.engine.workshop import Workshop
from devloop.records.base import Tree
from devloop.records.messages import Notice
from devloop.records.prd import Feedback, NoChange, Prd, PrdDraft, PrdRevision, Question
from devloop.records.prd_checks import draft_problems, revision_problems
from devloop.records.progress import Repairs
from devloop.records.snapshot import Snapshot
from devloop.records.tasks import PrdTask
from devloop.store import layout
from devloop.store.step import Step


async def specify(shop: Workshop) -> None:
    async with shop.store.step() as step:
        move_project(step, "prd_drafting")
    prd, progress = shop.state.prd, shop.state.progress
    requirement = (await asyncio.to_thread(shop.store.folder.messages))[0].text
    # Before there is a PRD there is nothing to revise, so all that was said goes into the first one.
    taken = progress.feedback[:1] if prd else progress.feedback
    feedback = [*progress.questioned, *(said.but(asked=progress.question) for said in taken[:1]), *taken[1:]]
    task = PrdTask(
        mode="incremental" if prd else "init",
        requirement=requirement,
        prd=prd,
        feedback=feedback,
        situation=_situation(shop.state),
    )
    site = await shop.read_folder(layout.PRD_SITE)

    async def problems(answer: object) -> list[str]:
        if isinstance(answer, PrdRevision) and prd:
            return revision_problems(prd.but(feedback=[*prd.feedback, *feedback]), answer)
        return draft_problems(answer) if isinstance(answer, PrdDraft) else []

    answers = (PrdRevision, NoChange, Question) if prd else (PrdDraft, Question)
    async with answered(shop, Assignment("pm", task, answers, problems)) as (answer, step):
        step.set_progress(feedback=step.state.progress.feedback[len(taken) :], questioned=[], question=None)
        match answer:
            case Question():
                _ask(step, answer, feedback)
            case NoChange():
                _change_nothing(step, answer, feedback[-1])
            case PrdRevision() if prd:
                _revise(step, prd.revised(answer, feedback), site, answer.change)
            case PrdDraft():
                _revise(step, Prd(rev=1, content=answer, requirement=requirement, feedback=feedback), {}, answer.title)


def _ask(step: Step, question: Question, feedback: list[Feedback]) -> None:
    step.set_progress(questioned=feedback, question=question.question)
    step.log("pm-agent", "question_asked", question.question)
    mark_conflict(step, question.question if question.conflict else None)
    block(step, stops.question(question))


def _change_nothing(step: Step, answer: NoChange, said: Feedback) -> None:
    mark_conflict(step, None)
    step.log("pm-agent", "prd_unchanged", answer.reply or "The comment changes nothing.", said.id)
    lines = [answer.reply] if answer.reply else []
    stop = None if step.state.progress.feedback else step.state.progress.woken_from
    notice = Notice(kind="reply", headline="The plan stays as it is.", lines=lines, reply_to=said.id)
    step.notify(notice.but(suggestions=stop.notice.suggestions) if stop else notice)
    if stop:
        move_project(step, "blocked", stop.reason)
        step.set_progress(stop=stop.notice, woken_from=None)
    else:
        carry_on(step)


def _revise(step: Step, prd: Prd, old_site: Tree, change: str) -> None:
    told = step.state.prd.content.scope.cannot_do if step.state.prd else []
    write_prd(step, prd, old_site, change)
    if cannot_do := [item for item in prd.content.scope.cannot_do if item not in told]:
        step.notify(Notice(kind="info", headline="Part of the request can't be done here.", lines=cannot_do))
    # A new revision is a new goal: what failed under the old one is tried afresh.
    changes = [*step.state.progress.changes, change]
    step.set_progress(changes=changes, troubles=[], repairs=Repairs(), woken_from=None)
    step.set_progress(redesign=None, redesign_for=None)
    step.set(units=step.state.units.but(l2_rounds=0))
    for unit in blocked_units(step.state):
        free_unit(step, unit.id)
    carry_on(step)


def _situation(state: Snapshot) -> str:
    lines = [f"Last shipped: {state.project.shipped_tag or 'nothing yet'}."]
    lines += [f"Unit {unit.id}: {unit.status}." for unit in state.units.units]
    if stop := state.progress.woken_from:
        lines += [stop.notice.headline, *stop.notice.lines, stop.notice.log[:2000]]
    return "\n".join(lines)
