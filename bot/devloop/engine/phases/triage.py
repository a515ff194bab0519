"""Has the Bug-triager say why a run failed, on evidence that is checked."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from devloop.engine.build.draft import Draft
from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.phases.remedies import FailedRun, apply_remedy
from devloop.engine.rules import bugs
from devloop.engine.rules.revisions import committed_files
from devloop.engine.rules.verdicts import describe
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.base import Tree, digest, under
from devloop.records.errors import Rejected
from devloop.records.integration.cases import IntegrationResult
from devloop.records.progress import Commit, PendingTriage
from devloop.records.runs import RunResult
from devloop.records.tasks import TriageTask
from devloop.records.text import quotes
from devloop.records.triage import Diagnosis, Triage
from devloop.store import layout
from devloop.store.step import Step


async def triage(ctx: ProjectContext) -> None:
    pending, committed = ctx.state.progress.to_triage[0], await committed_files(ctx)
    path = layout.result(pending.run_id, pending.unit_id)
    result = await (ctx.read(path, RunResult) if pending.unit_id else ctx.read(path, IntegrationResult))
    assert isinstance(result, RunResult | IntegrationResult)
    failed = what_failed(result, committed)
    if isinstance(result, IntegrationResult) and result.timed_out:
        async with ctx.store.step() as step:
            await act_on(ctx, step, pending, failed, _timeout_is_a_flake(path))
    else:
        assignment = _assignment(ctx, pending, failed, await _citable(ctx, pending, committed))
        async with call_role(ctx, assignment) as (diagnosis, step):
            await act_on(ctx, step, pending, failed, diagnosis)


def diagnosis_problems(
    diagnosis: Diagnosis, files: Mapping[str, str], units: Collection[str], *, may_be_flake: bool = True
) -> list[str]:
    problems = [problem for line in diagnosis.evidence if (problem := _evidence_problem(line, files))]
    if unknown := set(diagnosis.affected_units) - set(units):
        problems.append(f"There are no such units: {', '.join(sorted(unknown))}.")
    if diagnosis.category == "impl_bug" and not diagnosis.affected_units:
        problems.append("An impl_bug needs the units whose code is wrong in `affected_units`.")
    if diagnosis.category == "infra_flake" and not may_be_flake:
        problems.append("It was called a flake before, and failed again when it was rerun. Find another cause.")
    return problems


async def act_on(
    ctx: ProjectContext, step: Step, pending: PendingTriage, failed: FailedRun, diagnosis: Diagnosis
) -> None:
    found = Triage(**dict(diagnosis), run_id=pending.run_id)
    remedy = await ctx.policy.decide(found, step.state)
    _store(step, pending, found)
    bugs.note_triage(step, found, failed.cases)
    apply_remedy(step, remedy, found, failed)


def _evidence_problem(line: str, files: Mapping[str, str]) -> str | None:
    path, _, words = line.partition(": ")
    if path not in files:
        return f"Evidence must be 'PATH: exact words', with the path of a file that you were given: {line!r}"
    return None if quotes(files[path], words) else f"These words are not in {path}: {words!r}"


def _assignment(
    ctx: ProjectContext, pending: PendingTriage, failed: FailedRun, files: Mapping[str, str]
) -> Assignment[Diagnosis, Diagnosis]:
    repairs = ctx.state.progress.repairs
    task = TriageTask(
        mode="blame" if pending.unit_id else "integration",
        prd=ctx.prd,
        design=ctx.sdd.design,
        run_id=pending.run_id,
        result_path=layout.result(pending.run_id, pending.unit_id),
        involves=[unit for unit in failed.involves if unit in ctx.sdd.design.graph],
        cases=failed.cases,
        files=files,
        earlier=repairs.diagnoses,
        may_be_flake=not repairs.passes_owed,
    )

    async def check(diagnosis: Diagnosis) -> Diagnosis:
        refuse_if(diagnosis_problems(diagnosis, files, task.design.graph, may_be_flake=task.may_be_flake))
        return diagnosis

    return Assignment("bug-triager", task, [Diagnosis], check)


async def _citable(ctx: ProjectContext, pending: PendingTriage, committed: Tree) -> dict[str, str]:
    files = {path: content for path, content in committed.items() if path.startswith("units/")}
    files |= {path: committed[path] for path in (layout.SPEC, "PRD.md", "DESIGN.md") if path in committed}
    run = layout.run(pending.run_id, pending.unit_id)
    files |= under(run, await ctx.read_folder(run))
    if pending.unit_id:
        draft = Draft(ctx, pending.unit_id)
        files |= under(layout.draft_tests(draft.unit_id), await draft.tests())
        with suppress(Rejected):
            files |= under(layout.draft_code(draft.unit_id), await draft.code())
    return {path: content.decode(errors="replace") for path, content in files.items()}


def _timeout_is_a_flake(result_path: str) -> Diagnosis:
    """Diagnoses an integration run that timed out as a flake, for which no model is needed."""
    return Diagnosis(
        root_cause="The integration run did not end within integrator_wallclock_ms.",
        category="infra_flake",
        affected_units=[],
        proposed_sdd_patch=None,
        confidence=1,
        evidence=[f'{result_path}: "timed_out": true'],
    )


def what_failed(result: RunResult | IntegrationResult, committed: Tree) -> FailedRun:
    report = describe(result.failures)
    if isinstance(result, RunResult):
        return FailedRun(report, digest(result.unit_id), [result.unit_id], committed, blamer=result.unit_id)
    return FailedRun(
        report,
        digest(*(f"{failure.case} {failure.failed_step}" for failure in result.failures)),
        list(dict.fromkeys(unit for failure in result.failures for unit in failure.involves)),
        committed,
        cases=[failure.case for failure in result.failures],
        failed_assertion=any(failure.failed_step for failure in result.failures),
    )


def _store(step: Step, pending: PendingTriage, found: Triage) -> None:
    progress, path = step.state.progress, layout.triage(pending.run_id, pending.unit_id)
    repairs = progress.repairs.but(diagnoses=[*progress.repairs.diagnoses, found][-3:])
    step.set_progress(to_triage=[other for other in progress.to_triage if other != pending], repairs=repairs)
    step.write(path, found.to_file())
    if not pending.unit_id:  # a unit's runs are not committed
        subject = f"triage({found.run_id}): {found.category} · confidence {found.confidence:g}"
        step.commit(Commit(kind="triage", subject=subject, author="bug-triager", paths=[path]))
    step.log("bug-triager", "triage_result", f"{found.category}: {found.root_cause}", path)
    step.emit(events.Triaged(found.root_cause, found.category, found.affected_units, found.confidence, found.run_id))
