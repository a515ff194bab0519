"""Calls the reviewers on a green head. Whatever goes wrong with one is noted for the reader, and stops nothing."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

import structlog

from devloop.concurrency import stop_all
from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.product.diffs import with_surroundings
from devloop.engine.product.guides import agent_guides
from devloop.engine.product.product import Product
from devloop.engine.product.reading import lines_of, reading_tools, text_of
from devloop.engine.review.rules import due_reviewers, is_decided, shows
from devloop.engine.review.runs import NotShown, Sides, kept
from devloop.environments.locks import is_lock
from devloop.proof.mutations import SOURCE
from devloop.publish.host import SWITCH, setting_in
from devloop.records.change.patch import shown
from devloop.records.errors import EnvironmentFault, Rejected
from devloop.records.integration.cases import Screenshot
from devloop.records.proof.recipe import CONFIG_PATHS
from devloop.records.proof.verdict import Verdict
from devloop.records.roles.agent_state import role_title
from devloop.records.roles.images import Image
from devloop.records.roles.review import Challenge, Defect, Review, Reviewed
from devloop.records.roles.tasks import ReviewTask
from devloop.records.text import one_line, quotes, trimmed
from devloop.store.redaction import redact_text
from devloop.store.step import Step

log = structlog.get_logger()

_DIFF_CHARACTERS = 60_000
_TEST_DIFF_CHARACTERS = 1500
_SURROUNDING_CHARACTERS = 3000
_MOST_PATHS = 200
_MOST_WIDENED = 12
_MOST_SCREENSHOTS = 4
_MOST_REMARKS = 10


async def reviewers_of(product: Product) -> list[str]:
    """Names the reviewers, unless the operator or the settings on the base branch have turned them off."""
    if not product.ctx.options.review:
        return []
    if tip := product.change.tip:
        files = await product.objects.files(tip)
        for path in (path for path in CONFIG_PATHS if path in files.paths):
            try:
                is_on = SWITCH.get(setting_in(await files.read(path) or b"", "review"), True)
            except Rejected:
                break
            return list(product.ctx.services.plugins.reviewers) * is_on
    return list(product.ctx.services.plugins.reviewers)


async def review(product: Product, verdict: Verdict, screenshots: Sequence[Screenshot] = ()) -> None:
    """Runs the commands of open defects again, and then has each reviewer see what it has not."""
    sides = Sides.of(product)
    await _check_defects(sides)
    names = due_reviewers(product.change.reviews, await reviewers_of(product))
    pages = list({shot.page: shot for shot in screenshots}.values())[:_MOST_SCREENSHOTS]
    images = [Image(f"A screenshot of {shot.page}", shot.png) for shot in pages]
    calls = [asyncio.create_task(_call(sides, name, verdict, images)) for name in names]
    try:
        await asyncio.gather(*calls)
    finally:
        await stop_all(calls)


async def _check_defects(sides: Sides) -> None:
    """Finds which defects the head no longer has. A command that can't end any more shows nothing either way."""

    async def checked(defect: Defect) -> Defect:
        if defect.status == "fixed" or defect.commit == sides.new:
            return defect
        try:
            ran = await sides.run(defect.objection.command, sides.new)
        except EnvironmentFault:
            return defect
        if shows(defect.objection, ran) or ran.timed_out or ran.exit_code in (126, 127):
            return defect.but(commit=sides.new, new_output=kept(ran))
        return defect.but(status="fixed")

    before = sides.product.change.reviews.defects
    if (defects := [await checked(defect) for defect in before]) != before:
        async with sides.product.ctx.store.step() as step:
            step.set_reviews(defects=defects)


@dataclass
class _Checker:
    """Holds a review to what DevLoop's own runs show. It sends one back once, and then keeps only what is shown."""

    sides: Sides
    name: str
    defects: list[Defect] = field(default_factory=list)
    was_sent_back: bool = False

    async def check(self, answer: Review) -> Review:
        prd, paths = self.sides.product.ctx.prd, (await self.sides.product.objects.files(self.sides.new)).paths
        words = "\n".join([prd.peoples_words, *(each.text for each in prd.content.requirements)])
        self.defects, problems, remarks = [], [], list(answer.remarks)
        for number, objection in enumerate(answer.objections):
            found: Defect | NotShown = NotShown("the new code has no such file", "")
            if (path := objection.path.removeprefix("/work/").removeprefix("./")) in paths:
                found = await self.sides.confirm(self.name, objection.but(path=path), words)
            if isinstance(found, Defect):
                self.defects.append(found)
            else:
                problems.append(f"objections.{number}: {found.reason}. Correct or drop it.\n{found.printed}".strip())
                remarks.append(f"Not confirmed, since {found.reason}: {objection.problem}")
        was_sent_back, self.was_sent_back = self.was_sent_back, self.was_sent_back or bool(problems)
        refuse_if([] if was_sent_back else problems)
        challenges: list[Challenge] = []
        for each in answer.challenges:
            if is_decided(prd, each):
                challenges.append(each if quotes(prd.peoples_words, each.quote) else each.but(quote=""))
            else:
                remarks.append(f"“{each.decision}”: {each.reason}")
        return Review.model_construct(challenges=challenges, remarks=remarks, outdated=answer.outdated)


async def _call(sides: Sides, name: str, verdict: Verdict, images: Sequence[Image]) -> None:
    product, checker = sides.product, _Checker(sides, name)
    ctx, landings = product.ctx, product.change.reviews.landings
    try:
        tools = [sides.tool, *reading_tools(product.objects, sides.new)]
        task = await _task(sides, name, verdict)
        assignment = Assignment(name, task, [Review], checker.check, tools=tools, images=images)
        async with call_role(ctx, assignment) as (answer, step):
            _store(step, name, Reviewed(landings=landings, commit=sides.new), answer, checker.defects)
    except OSError:
        raise  # the disk is at fault, and nothing could ship either
    except Exception as error:  # noqa: BLE001 - a reviewer is a plugin, and the version is green without it
        log.warning("a review failed", reviewer=name, cause=str(error))
        failure = one_line(redact_text(str(error)), 300) or type(error).__name__
        async with ctx.store.step() as step:
            by = step.state.change.reviews.by
            step.set_reviews(by=by | {name: by.get(name, Reviewed()).but(landings=landings, failure=failure)})
            step.log("system", "review_failed", f"{role_title(name)}: {failure}", sides.new[:7])


def _store(step: Step, name: str, now: Reviewed, answer: Review, defects: Sequence[Defect]) -> None:
    reviews = step.state.change.reviews
    earlier = [each for each in reviews.by.get(name, now).remarks if each not in answer.outdated]
    remarks = list(dict.fromkeys([*earlier, *filter(None, (one_line(each, 800) for each in answer.remarks))]))
    known = {(each.objection.command, each.objection.shows) for each in reviews.defects if each.status == "open"}
    new = {key: each for each in defects if (key := (each.objection.command, each.objection.shows)) not in known}
    challenged = {each.decision for each in reviews.challenges}
    step.set_reviews(
        by=reviews.by | {name: now.but(remarks=remarks[-_MOST_REMARKS:])},
        defects=[*reviews.defects, *new.values()],
        challenges=[*reviews.challenges, *(each for each in answer.challenges if each.decision not in challenged)],
    )
    counts = f"{len(new)} confirmed, {len(answer.challenges)} on decisions, {len(answer.remarks)} remarks"
    step.log(name, "review_result", f"Objections: {counts}", (now.commit or "")[:7])


async def _task(sides: Sides, name: str, verdict: Verdict) -> ReviewTask:
    product, objects, change = sides.product, sides.product.objects, sides.product.change
    sdd, earlier = product.ctx.state.sdd, change.reviews.by.get(name, Reviewed())
    first = (change.generated if sdd else None) or product.base.commit  # the code that nobody here wrote
    since = earlier.commit or (change.shipped if sdd else None) or first
    ours = set((await objects.diff(first, sides.new)).paths)  # a merge of the base brings others
    paths = [
        path
        for path in (await objects.diff(since, sides.new)).paths
        if path in ours and not is_lock(path) and (change.root == "." or path.startswith(f"{change.root}/"))
    ]
    tests = list(filter(product.base.recipe.is_test, paths))
    code = [path for path in paths if path not in tests]
    files = await objects.files(sides.new)
    sources = {path: lines_of(await text_of(files, path)) for path in list(filter(SOURCE.search, code))[:_MOST_WIDENED]}

    async def diff(chosen: list[str], limit: int) -> str:
        text = await objects.diff_text(since, sides.new, chosen[:_MOST_PATHS]) if chosen else ""
        return trimmed(await asyncio.to_thread(with_surroundings, text, sources, _SURROUNDING_CHARACTERS), limit)

    return ReviewTask(
        prd=product.ctx.prd,
        units=sdd.design.units if sdd else [],
        recipe=product.base.recipe,
        root=change.root,
        guides=await agent_guides(await objects.files(product.base.commit), code),
        reports=[bug.detail for bug in product.ctx.state.bugs.values() if bug.source == "human"],
        has_old_code=sides.old is not None,
        is_follow_up=since != first,
        paths=list(map(shown, paths[:_MOST_PATHS])),
        diff=await diff(code, _DIFF_CHARACTERS),
        test_diff="" if sdd else await diff(tests, _TEST_DIFF_CHARACTERS),
        changed_settings=verdict.changed_settings,
        defects=change.reviews.defects,
        remarks=earlier.remarks,
    )
