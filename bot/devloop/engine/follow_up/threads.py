"""Answers reviews' line comments, each in its own thread. Suggestions come first, and the PM gets the rest."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.follow_up.suggestions import apply_suggestions, is_untried, suggestion_in
from devloop.engine.phases.plan import check_plan, plan_task, store_plan
from devloop.engine.phases.specify import begin_specifying, due_feedback
from devloop.engine.product.product import Product
from devloop.engine.product.reading import reading_tools
from devloop.engine.rules.audience import Audience
from devloop.engine.rules.pull_request import owe, say, set_pull
from devloop.engine.rules.rounds import due_requirements
from devloop.engine.rules.transitions import unblock
from devloop.engine.services import ProjectContext
from devloop.records.change.model import Change
from devloop.records.change.pull import LineComment, OwedReply, Review
from devloop.records.change.tasks import ThreadAnswer, ThreadAnswers
from devloop.records.prd.model import Feedback, NoChange
from devloop.records.text import fenced
from devloop.store.step import Step


async def answer_threads(ctx: ProjectContext) -> None:
    """Takes one step with the review that is next, and in a backlog with the rest of its batch."""
    product, batch, waiting = Product(ctx), await due_feedback(ctx), ctx.state.progress.pull.reviews
    reviews = {said.id: waiting[said.id] for said in batch if said.id in waiting}
    if untried := [key for key, review in reviews.items() if any(map(is_untried, review.comments))]:
        for key in untried:
            await apply_suggestions(product, key, reviews[key])
        return
    left = {key: each.but(comments=[c for c in each.comments if not _is_settled(c)]) for key, each in reviews.items()}
    if settled := [key for key, review in left.items() if not (review.comments or review.summary)]:
        async with ctx.store.step() as step:
            step.set_progress(feedback=[said for said in step.state.progress.feedback if said.id not in settled])
            _finish(step, settled)
            unblock(step)
    elif ctx.state.project.is_new:
        await _as_feedback(ctx, left)
    else:
        await _ask_pm(product, batch, left)


def _is_settled(comment: LineComment) -> bool:
    suggestion = suggestion_in(comment.text)
    return comment.is_applied and suggestion is not None and suggestion.is_bare


async def _as_feedback(ctx: ProjectContext, reviews: Mapping[str, Review]) -> None:
    """Makes each thread a comment of its own, since new software changes only through its PRD."""
    async with ctx.store.step() as step:
        progress, comments = step.state.progress, [each for review in reviews.values() for each in review.comments]
        feedback = [part for said in progress.feedback for part in _parts(said, reviews.get(said.id))]
        threads = {*progress.pull.threads, *(each.thread for each in comments)}
        step.set_progress(feedback=feedback)
        set_pull(step, threads=sorted(threads & {said.id for said in (*progress.questioned, *feedback)}))
        for comment in (each for each in comments if each.not_applied):
            say(step, comment.thread, f"Not applied as written. {comment.not_applied}")
        _finish(step, reviews)


def _parts(said: Feedback, review: Review | None) -> list[Feedback]:
    if not review:
        return [said]
    threads = [Feedback(id=each.thread, author=said.author, text=_in_words(each)) for each in review.comments]
    return [*([said.but(text=review.summary)] if review.summary else []), *threads]


def _in_words(comment: LineComment) -> str:
    before = [fenced(text) for text in (comment.code, *comment.earlier) if text]
    applied = ["Its suggestion has been applied."] * comment.is_applied
    return "\n".join([f"On {comment.place}:", *before, comment.text, *applied])


async def _ask_pm(product: Product, batch: Sequence[Feedback], reviews: Mapping[str, Review]) -> None:
    ctx, message_id = product.ctx, batch[0].id
    asked = replace(await begin_specifying(ctx, batch), audience=Audience(batch[:1]))  # threads have their own replies
    questioned, said = asked.task.feedback[: -len(batch)], asked.task.feedback[-len(batch)]
    feedback = [*questioned, said.but(text=reviews[message_id].summary)]  # each thread's words are beside its code
    comments = _threads(batch, reviews, product.head)
    task = (await plan_task(product, asked)).but(mode="threads", threads=comments, feedback=feedback)

    async def check(answer: ThreadAnswers) -> ThreadAnswers:
        refuse_if(answer_problems(answer.threads, comments, _to_be_built(product.change, answer)))
        if answer.revision:
            await check_plan(product, asked, answer.revision)
        return answer

    assignment = Assignment("pm", task, [ThreadAnswers], check, tools=reading_tools(product.objects, product.head))
    async with call_role(ctx, assignment) as (answer, step):
        _reply(step, message_id, comments, answer)
        revision, rev = answer.revision, ctx.prd.rev
        reply = answer.reply or (revision.reply if revision else "")
        await store_plan(step, product, asked, revision.but(reply=reply) if revision else NoChange(reply=reply))
        is_told = len(reviews) == len(batch)  # whoever wrote a plain comment is told of the version, as ever
        if revision and is_told and step.state.progress.pull.told_rev == rev:
            set_pull(step, told_rev=rev + 1)
        _finish(step, reviews)


def _threads(batch: Sequence[Feedback], reviews: Mapping[str, Review], head: str) -> list[LineComment]:
    """Lists a batch's threads with their authors.

    What is said of the whole after the first review counts as one, so that it keeps its turn and gets its own answer.
    """
    threads = []
    for said in batch:
        review = reviews.get(said.id) or Review(comments=[], summary=said.text)
        if review.summary and said is not batch[0]:
            threads.append(LineComment(thread=said.id, text=review.summary, author=said.author, path="", commit=head))
        threads += [each.but(author=said.author) for each in review.comments]
    return threads


def answer_problems(
    answers: Sequence[ThreadAnswer], comments: Sequence[LineComment], due: Collection[str]
) -> list[str]:
    """Checks that each thread has one answer, and that none promises what will not be built."""
    if sorted(each.thread for each in answers) != list(range(1, len(comments) + 1)):
        return [f"threads: give exactly one answer for each of the {len(comments)} threads, numbered from 1."]
    problems = []
    for answer in answers:
        comment, where = comments[answer.thread - 1], f"thread {answer.thread}"
        problems += [
            f"{where}: {name} is not new or reworded in `revision`." for name in {*answer.requirements} - {*due}
        ]
        is_owed = not comment.is_applied and ("?" in comment.text or comment.not_applied)
        if is_owed and not (answer.reply.strip() or answer.requirements):
            problems.append(f"{where}: it is owed a reply.")
    return problems


def _to_be_built(change: Change, answer: ThreadAnswers) -> list[str]:
    assert change.plan
    revised = change.but(plan=answer.revision.applied_to(change.plan)) if answer.revision else change
    return [each.id for each in due_requirements(revised)]


def _reply(step: Step, message_id: str, comments: Sequence[LineComment], answer: ThreadAnswers) -> None:
    """Answers at once where nothing is to be built, and otherwise with the commit."""
    commits = len(step.state.change.commits)
    for each in sorted(answer.threads, key=lambda each: each.thread):
        comment = comments[each.thread - 1]
        text = f"Not applied as written. {comment.not_applied} {each.reply}" if comment.not_applied else each.reply
        if each.requirements or comment.is_applied:
            owe(step, OwedReply(to=comment.thread, text=text, requirements=each.requirements, commits_before=commits))
        elif text.strip():
            say(step, comment.thread, text)
    if revision := answer.revision:
        in_threads = {name for each in answer.threads for name in each.requirements}
        if (others := [each.id for each in revision.requirements if each.id not in in_threads]) or not in_threads:
            owe(step, OwedReply(to=message_id, text=revision.change, requirements=others, commits_before=commits))


def _finish(step: Step, message_ids: Collection[str]) -> None:
    reviews = step.state.progress.pull.reviews
    set_pull(step, reviews={key: review for key, review in reviews.items() if key not in message_ids})
    set_pull(step, diagnoses=[], merges=0)  # a person has spoken, so the caps count afresh
