"""Tags a release, a sign-off or an abandoned project."""

from devloop.concurrency import uninterrupted
from devloop.engine.rules import bugs
from devloop.engine.rules.release import waivers
from devloop.engine.rules.revisions import DesignRevision, committed_files, write_design
from devloop.engine.rules.schedule import closing_tag, release_tag
from devloop.engine.rules.transitions import move_project, unblock
from devloop.engine.rules.verdicts import coverage
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.design.model import UnitDesign
from devloop.records.integration.cases import IntegrationResult
from devloop.records.messages import Notice, Suggestion
from devloop.records.progress import Repairs
from devloop.records.shipment import ProvenUnit, Shipment
from devloop.records.snapshot import Snapshot
from devloop.store import layout
from devloop.store.step import Step

NEXT_STEPS = [
    Suggestion(type="", effect="ask for a change"),
    Suggestion(type="/bug TEXT", effect="report a bug"),
    Suggestion(type="/sign-off", effect="accept this version as final"),
]


async def ship(ctx: ProjectContext) -> None:
    """Tag the commit that holds the passing result, if it differs from the one that ran by nothing else."""
    assert ctx.state.progress.to_ship
    result = await ctx.read(layout.result(ctx.state.progress.to_ship), IntegrationResult)
    await ctx.store.catch_up_git()
    git, tag = ctx.git, release_tag(ctx.state)
    head = await git.head()
    if (await git.run("diff", "--name-only", result.commit, head)).decode().split() != [layout.result(result.run_id)]:
        async with ctx.store.step() as step:
            step.set_progress(to_ship=None)  # someone committed meanwhile, so L2 runs again
        return

    async def tag_and_tell() -> None:
        notice = _shipped(ctx.state, result, tag)
        sha = await git.tag(tag, head, "\n".join([f"Shipped after {result.run_id}", "", _proof(ctx.state, result)]))
        async with ctx.store.step() as step:
            note_shipment(step, _shipment(step, result, tag, sha), notice)

    await uninterrupted(tag_and_tell())


async def settle(ctx: ProjectContext) -> None:
    """Returns to `shipped` when no document has changed. Tags never move, so a person's commit makes a revision."""
    committed, sdd = await committed_files(ctx), ctx.sdd
    edited = committed != await ctx.git.export(f"refs/tags/{release_tag(ctx.state)}")
    async with ctx.store.step() as step:
        if edited:
            stacks, summary = ctx.stacks, "People's own commits"
            move_project(step, "running")
            write_design(step, DesignRevision(sdd.design, sdd.packages, summary, "human_commit", [], committed, stacks))
        else:
            mark_shipped(step)


async def tag_final(ctx: ProjectContext) -> None:
    """Tags a project that was signed off or abandoned."""
    await ctx.store.catch_up_git()
    project, tag = ctx.state.project, closing_tag(ctx.state)
    if project.status == "abandoned":
        revision, headline = "HEAD", f"Abandoned. What was committed is kept under the tag {tag}."
    else:
        revision, headline = f"refs/tags/{project.shipped_tag}", f"Signed off: {project.shipped_tag} is now also {tag}."
    sha = await ctx.git.tag(tag, revision, headline)
    if ctx.state.change:  # its tags are in the project's own folder, and hold no code
        ended = "Abandoned" if project.status == "abandoned" else "Signed off"
        headline = f"{ended}. DevLoop adds nothing more to this change, and leaves its branch as it is."
    async with ctx.store.step() as step:
        _note_tag(step, tag, sha)
        step.notify(Notice(kind="ended", headline=headline, tag=tag))


def note_shipment(step: Step, shipment: Shipment, notice: Notice) -> None:
    """Stores a version whose tag has been made, and tells people of it."""
    tag, sha = shipment.tag, shipment.commit
    step.write(layout.shipment(tag), shipment.to_file())
    _note_tag(step, tag, sha)
    bugs.note_ship(step, shipment.integration_run)
    step.set_project(shipped_tag=tag)
    step.set_progress(repairs=Repairs(), to_ship=None, unshipped=[])
    step.emit(events.ProjectShipped(final_rev=int(step.state.units.prd_rev), tag=tag, sha=sha))
    step.notify(notice)
    mark_shipped(step)


def mark_shipped(step: Step) -> None:
    move_project(step, "running")
    move_project(step, "shipped")
    progress = step.state.progress
    if progress.feedback or progress.reports or progress.incoming or (progress.pull.has_work and step.state.listening):
        unblock(step)


def _note_tag(step: Step, tag: str, sha: str) -> None:
    step.set_progress(tags=[*step.state.progress.tags, tag])
    step.log("system", "git_tagged", tag, sha[:7])
    step.emit(events.GitTagged(tag=tag, sha=sha))


def _shipment(step: Step, result: IntegrationResult, tag: str, sha: str) -> Shipment:
    state = step.state
    assert state.sdd
    return Shipment(
        tag=tag,
        commit=sha,
        at=step.now,
        previous_tag=state.project.shipped_tag,
        units=[_proven_unit(state, unit) for unit in state.sdd.design.units],
        integration_run=result.run_id,
        cases_passed=[case.id for case in state.sdd.design.cases if case.id not in result.waived],
        cases_waived=result.waived,
        tried_on_old_data=result.tried_on_old_data,
    )


def _proven_unit(state: Snapshot, design: UnitDesign) -> ProvenUnit:
    unit, waived = state.units[design.id], state.waived(design.id)
    assert unit.suite
    passed = [test for test in unit.suite.tests if test not in waived]
    return ProvenUnit(
        id=unit.id,
        run_id=unit.last_run,
        passed=passed,
        unproven=unit.suite.unproven,
        waived=waived,
        by_criterion=coverage(design, [test for test in passed if test not in unit.suite.unproven]),
    )


def _proof(state: Snapshot, result: IntegrationResult) -> str:
    suites = [(unit.id, unit.suite) for unit in state.units.units if unit.suite]
    tests = sum(len(set(suite.tests) - set(state.waived(unit_id))) for unit_id, suite in suites)
    return f"Unit tests passed: {tests}. Integration cases passed: {result.passed} of {result.total}."


def _shipped(state: Snapshot, result: IntegrationResult, tag: str) -> Notice:
    assert state.sdd
    unproven = [f"{unit.id}: {test}" for unit in state.units.units if unit.suite for test in unit.suite.unproven]
    lines = [
        *(f"Changed: {change}" for change in state.progress.unshipped),
        _proof(state, result),
        *(f"Waived, so not run: {waiver}" for waiver in waivers(state)),
        *(f"Passes, but was never seen to fail: {test}" for test in unproven),
        *(f"Case {case.case} was removed or loosened, as allowed by: {case.quote}" for case in state.sdd.loosened),
        *(f"Still open: {bug.id}, {bug.title}" for bug in state.bugs.values() if bug.unresolved and not bug.test_name),
    ]
    headline = f"Version {state.units.prd_rev} is shipped."
    return Notice(kind="shipped", headline=headline, lines=lines, suggestions=NEXT_STEPS, tag=tag)
