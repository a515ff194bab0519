"""Has the PM write the first PRD, and revise it for people's comments (L3)."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from devloop.api import AnswerT
from devloop.concurrency import finish_in_thread
from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import AcceptedT, Assignment, refuse_if
from devloop.engine.phases.references import images_of, material_of, references_of
from devloop.engine.rules import stops
from devloop.engine.rules.audience import Audience
from devloop.engine.rules.backlog import MOST_IMAGES, MOST_OF_A_KIND, is_batch, next_batch
from devloop.engine.rules.pull_request import owe
from devloop.engine.rules.revisions import mark_conflict, write_prd
from devloop.engine.rules.schedule import blocked_units
from devloop.engine.rules.transitions import block, free_unit, move_project, return_to, shelve_if_closed, unblock
from devloop.engine.services import ProjectContext
from devloop.records.base import Tree
from devloop.records.change.pull import OwedReply
from devloop.records.messages import Notice, Suggestion
from devloop.records.prd.checks import draft_problems, revision_problems
from devloop.records.prd.model import Answer, Decline, Feedback, NoChange, Prd, PrdDraft, PrdRevision, Question
from devloop.records.roles.images import Image
from devloop.records.roles.tasks import PrdTask
from devloop.records.state.progress import Repairs
from devloop.records.state.snapshot import Snapshot
from devloop.store import layout
from devloop.store.step import Step

PmAnswer = PrdDraft | PrdRevision | NoChange | Question | Answer | Decline

_LEAVING = "Nothing is built. From now on DevLoop reads only commands and comments that mention it."
_BUILD_AFTER_ALL = Suggestion(type="/start", effect="have it built after all, from everything that was said")


@dataclass(frozen=True)
class Consultation:
    """People's words that are put to the PM."""

    ctx: ProjectContext
    task: PrdTask
    taken: int  # how many of the waiting comments it holds
    audience: Audience  # of the PM's reply
    site: Tree  # the PRD's, as it stands
    images: Sequence[Image]  # that those words hold
    _seen: list[Image] = field(default_factory=list)

    async def put(
        self, assignment: Assignment[AnswerT, AcceptedT], store: Callable[[Step, AcceptedT], Awaitable[None]]
    ) -> None:
        """Calls the PM with the images, and has its answer stored."""
        with_images = replace(assignment, images=self.images, note_seen=self._seen.extend)
        async with call_role(self.ctx, with_images) as (answer, step):
            if not self._defers(step):
                await store(step, answer)

    @property
    def shown(self) -> PrdTask:
        return self.audience.marked(self.task)

    def _defers(self, step: Step) -> bool:
        """Leaves a batch to be taken again in smaller ones, if its model may have refused the images as too many."""
        is_many = self.task.prd is not None and self.taken > 1 and len(self.images) > MOST_OF_A_KIND
        if not is_many or self._seen or step.state.progress.few_images:
            return False
        step.set_progress(few_images=True)
        step.log("system", "batch_deferred", f"The PM's model did not take {len(self.images)} images at once.")
        return True

    @property
    def other_answers(self) -> list[type[NoChange | Question | Answer | Decline]]:
        """Lists what the PM may say in place of a plan or its revision."""
        if self.task.prd:
            return [NoChange, Question]
        return [Question] if self.task.must_build else [Question, Answer, Decline]

    async def store(self, step: Step, answer: PmAnswer) -> None:
        """Stores the PM's answer, and all that follows from it."""
        prd, feedback = self.task.prd, self.task.feedback
        step.set_progress(feedback=step.state.progress.feedback[self.taken :], questioned=[], question=None)
        seen = {*step.state.progress.images_seen, *(image.name for image in self._seen)}
        step.set_progress(must_build=False, images_seen=sorted(seen))
        match answer:
            case Answer() | Decline():
                inbox = await self.ctx.messages()
                _withdraw(step, answer, feedback, {message.id for message in inbox if message.addressed})
            case Question():
                _ask(step, answer, feedback)
            case NoChange():
                _change_nothing(step, answer, self.audience)
            case PrdRevision() if prd:
                revised = prd.revised(answer, feedback)
                new_limits = [
                    line for line in revised.content.scope.cannot_do if line not in prd.content.scope.cannot_do
                ]
                _reply(step, self.audience, answer.reply, [*answer.added_to_scope.cannot_do, *new_limits])
                await finish_in_thread(revise, step, revised, self.site, answer.change)
                _owe_threads(step, self.audience, answer.change)
            case PrdDraft():
                first = Prd(rev=1, content=answer.but(reply=""), requirement=self.task.requirement, feedback=feedback)
                _reply(step, self.audience, answer.reply, answer.scope.cannot_do)
                await finish_in_thread(revise, step, first, {}, answer.title)


async def specify(ctx: ProjectContext) -> None:
    asked = await begin_specifying(ctx)
    task, prd, feedback = asked.shown, asked.task.prd, asked.task.feedback

    async def check(answer: PmAnswer) -> PmAnswer:
        if isinstance(answer, PrdRevision | NoChange):
            refuse_if(asked.audience.problems(answer.reply))
        if isinstance(answer, PrdRevision) and prd:
            refuse_if(revision_problems(prd.but(feedback=[*prd.feedback, *feedback]), answer))
        elif isinstance(answer, PrdDraft):
            refuse_if(draft_problems(answer))
        return answer

    answers: list[type[PmAnswer]] = [PrdRevision if prd else PrdDraft, *asked.other_answers]
    await asked.put(Assignment("pm", task, answers, check), asked.store)


async def due_feedback(ctx: ProjectContext) -> list[Feedback]:
    """Returns the waiting comments that are taken up next."""
    prd, progress = ctx.state.prd, ctx.state.progress
    if not prd:
        return progress.feedback  # there is nothing to revise, so all goes into the first one
    material = await material_of(ctx, progress.feedback)
    return next_batch(progress, len(prd.feedback), material, is_new=ctx.state.project.is_new)


async def begin_specifying(ctx: ProjectContext, taken: Sequence[Feedback] = ()) -> Consultation:
    """Gathers what the PM needs to take up these first comments, or else those that are due."""
    async with ctx.store.step() as step:
        move_project(step, "prd_drafting")
    taken = taken or await due_feedback(ctx)
    prd, progress = ctx.state.prd, ctx.state.progress
    requirement = (await ctx.messages())[0].text
    feedback = [*progress.questioned, *(said.but(asked=progress.question) for said in taken[:1]), *taken[1:]]
    words = ({} if prd else {"requirement": requirement}) | {each.id: each.text for each in feedback}
    references = await references_of(ctx, words, "\n".join(words.values()))
    task = PrdTask(
        mode="incremental" if prd else "init",
        requirement=requirement,
        prd=prd,
        feedback=feedback,
        situation=_situation(ctx.state),
        stacks=list(ctx.stacks),
        earlier_answer=progress.answer,
        must_build=progress.must_build,
        references=references,
    )
    is_backlog = prd is not None and is_batch(feedback)
    audience = Audience(feedback if is_backlog else feedback[-1:], progress.pull.threads)
    most_images = (MOST_IMAGES if is_backlog and not progress.few_images else MOST_OF_A_KIND) + MOST_OF_A_KIND
    images = await images_of(ctx, references, most_images)  # with room for those of an answer to a question
    return Consultation(ctx, task, len(taken), audience, await ctx.read_folder(layout.PRD_SITE), images)


def _withdraw(step: Step, answer: Answer | Decline, read: list[Feedback], addressed: set[str]) -> None:
    """Says why nothing is built, and keeps all that people said in case they ask for a build after all."""
    is_answer = isinstance(answer, Answer)
    words = answer.reply if isinstance(answer, Answer) else answer.reason
    headline = "The PM's answer." if is_answer else "The PM has declined this."
    notice = Notice(kind="reply", headline=headline, lines=[words], reply_to=read[-1].id if read else None)
    step.log("pm-agent", "request_answered" if is_answer else "request_declined", words)
    step.set_progress(questioned=read, answer=words)
    progress = step.state.progress
    if any(said.id in addressed for said in progress.feedback):  # it came during the call, and is owed its own answer
        step.notify(notice)
        return
    step.set_progress(feedback=[], set_aside=[*progress.feedback, *progress.set_aside])
    move_project(step, "answered" if is_answer else "declined")
    step.notify(notice.but(lines=[words, _LEAVING], suggestions=[_BUILD_AFTER_ALL]))


def _reply(step: Step, audience: Audience, reply: str, cannot_do: list[str]) -> None:
    """Answers the parts of a request that the PRD does not take up, in the places where they were asked."""

    def tell(said: Feedback | None, headline: str, lines: list[str]) -> None:
        to = said.id if said and not said.by_role else None
        step.notify(Notice(kind="reply" if to else "info", headline=headline, lines=lines, reply_to=to))

    shares: Sequence[tuple[Feedback | None, str]] = audience.shares(reply)
    for said, share in shares or [(None, reply)]:
        if share.strip():
            tell(said, "The PM's reply.", [share])
    if cannot_do:  # it is not known whose wish that was, so the pull request is told once, and not in every thread
        told: Sequence[Feedback | None] = Audience(audience.comments).last_in_each_place
        for said in told or [None]:
            tell(said, "Part of the request can't be done here.", list(dict.fromkeys(cannot_do)))


def _owe_threads(step: Step, audience: Audience, change: str) -> None:
    """Has each review thread told of a revision. In a batch, that may have been made for other comments alone."""
    words = "This was read with other comments. For all of them, the new version has this change"
    text = f"{words if audience.is_scattered else 'The new version takes this up'}: {change}"
    for said in audience.last_in_each_place:
        if said.id in audience.threads:
            owe(step, OwedReply(to=said.id, text=text))


def _ask(step: Step, question: Question, feedback: list[Feedback]) -> None:
    step.set_progress(questioned=feedback, question=question.question)
    step.log("pm-agent", "question_asked", question.question)
    mark_conflict(step, question.question if question.conflict else None)
    block(step, stops.question(question))


def _change_nothing(step: Step, answer: NoChange, audience: Audience) -> None:
    mark_conflict(step, None)
    last = audience.comments[-1]
    step.log("pm-agent", "prd_unchanged", answer.reply or "The comment changes nothing.", last.id)
    stop = None if step.state.progress.feedback else step.state.progress.woken_from
    for said, share in audience.shares(answer.reply):
        lines = [share] if share else []
        notice = Notice(kind="reply", headline="The plan stays as it is.", lines=lines, reply_to=said.id)
        is_in_threads = not lines and said.id in step.state.progress.pull.reviews  # those have their own replies
        if not (is_in_threads or said.by_role):
            step.notify(notice.but(suggestions=stop.notice.suggestions) if stop and said is last else notice)
    if stop:
        return_to(step, stop)
        step.set_progress(woken_from=None)
        shelve_if_closed(step)
    else:
        unblock(step)


def revise(step: Step, prd: Prd, old_site: Tree, change: str) -> None:
    write_prd(step, prd, old_site, change)
    # A new revision is a new goal: what failed under the old one is tried afresh.
    changes = [*step.state.progress.changes, change]
    step.set_progress(changes=changes, to_triage=[], repairs=Repairs(), woken_from=None)
    step.set_progress(redesign=None, redesign_for=None, answer=None)
    step.set(units=step.state.units.but(l2_rounds=0))
    for unit in blocked_units(step.state):
        free_unit(step, unit.id)
    unblock(step)


def _situation(state: Snapshot) -> str:
    lines = [f"Last shipped: {state.project.shipped_tag or 'nothing yet'}."]
    units = state.units.units
    for status in dict.fromkeys(unit.status for unit in units):
        lines.append(f"Units, {status}: {', '.join(unit.id for unit in units if unit.status == status)}.")
    if stop := state.progress.woken_from:
        lines += [stop.notice.headline, *stop.notice.lines, stop.notice.log[:2000]]
    return "\n".join(lines)
