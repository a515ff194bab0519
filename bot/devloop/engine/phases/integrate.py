"""Runs the integration cases on a clean export (L2), once every unit's verdict holds for it."""

import time
from collections.abc import Sequence

from devloop.documents.contract_hashes import contract_hashes
from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment
from devloop.engine.rules import bugs
from devloop.engine.rules.release import release_files, write_release
from devloop.engine.rules.revisions import adopt_contract, committed_files, design_files
from devloop.engine.rules.schedule import gate_open
from devloop.engine.rules.transitions import forget_verdict, next_run_id
from devloop.engine.rules.verdicts import OLD_DATA, WHOLE_INTEGRATION, integration_failures
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.base import subtree, tree_digest
from devloop.records.design.model import Sdd
from devloop.records.errors import AgentTimeout
from devloop.records.integration.cases import Case, IntegrationFailure, IntegrationResult, Playback
from devloop.records.progress import Commit, PendingTriage
from devloop.records.tasks import Build, IntegrationTask
from devloop.records.text import trimmed
from devloop.store import layout
from devloop.store.step import Step


async def integrate(ctx: ProjectContext) -> None:
    await _refresh_release(ctx)
    build = await export(ctx, "HEAD")
    if not await _pass_gate(ctx, build):
        return
    waived, tag = ctx.state.waived(None), ctx.state.project.shipped_tag
    cases = [case for case in build.design.cases if case.id not in waived]
    previous = await export(ctx, tag) if tag and OLD_DATA not in waived else None
    result, log = await play(ctx, build, cases, previous)
    async with ctx.store.step() as step:
        store_result(step, result.but(waived=waived), log)


async def export(ctx: ProjectContext, revision: str) -> Build:
    await ctx.store.catch_up_git()
    commit = (await ctx.git.run("rev-parse", f"{revision}^{{commit}}")).decode().strip()
    files = await ctx.git.export(commit)
    sdd = ctx.sdd if revision == "HEAD" else Sdd.model_validate_json(files[layout.SDD])
    return Build(design=sdd.design, packages=sdd.packages, files=files, commit=commit)


async def play(
    ctx: ProjectContext, build: Build, cases: Sequence[Case], previous: Build | None = None
) -> tuple[IntegrationResult, str]:
    """Plays the cases. Returns the judged result, which has no run id yet, and all that the release printed."""
    began, timed_out, on_old_data = time.monotonic(), False, False
    timeout_s = ctx.state.project.integrator_wallclock_ms / 1000
    task = IntegrationTask(build=build, cases=cases, previous=previous, timeout_s=timeout_s)
    try:
        async with call_role(ctx, Assignment("integrator", task, [Playback], _as_played)) as (playback, _):
            failures, log = integration_failures(cases, playback), playback.process_log
            on_old_data = playback.on_old_data is not None
    except AgentTimeout as timeout:
        failures, log, timed_out = [_out_of_time(build, timeout)], str(timeout), True
    result = IntegrationResult(
        run_id="run-int-00000000-0000",
        ok=not failures,
        passed=0 if timed_out else len({case.id for case in cases} - {failure.case for failure in failures}),
        total=len(cases),
        commit=build.commit,
        timed_out=timed_out,
        tried_on_old_data=on_old_data,
        failures=failures,
        process_log=trimmed(log, 4000) if failures else "",
        duration_ms=round((time.monotonic() - began) * 1000),
    )
    return result, log


async def _refresh_release(ctx: ProjectContext) -> None:
    """Commits the generated files again if a waiver, a newer DevLoop or a person's commit has changed them."""
    files = {**release_files(ctx.state, ctx.stacks), **design_files(ctx.sdd, ctx.prd)}
    committed = await committed_files(ctx)
    if any(committed.get(path) != content for path, content in files.items()):
        async with ctx.store.step() as step:
            paths = write_release(step, files)
            step.commit(Commit(kind="release", subject="release: generated files", author="integrator", paths=paths))


async def _pass_gate(ctx: ProjectContext, build: Build) -> bool:
    """Hold the verdicts against the commit itself. What is stale goes back to L1."""
    hashes = contract_hashes(build.design)
    async with ctx.store.step() as step:
        for unit in step.state.units.units:
            code, tests = (tree_digest(subtree(build.files, folder(unit.id))) for folder in (layout.code, layout.tests))
            if hashes[unit.id] != unit.contract_hash:
                adopt_contract(step, unit.id, hashes[unit.id])
            elif unit.verdict and (unit.verdict.code, unit.verdict.tests) != (code, tests):
                step.log("system", "verdict_stale", f"{unit.id} was changed after its verdict", f"unit/{unit.id}")
                forget_verdict(step, unit.id)
    return gate_open(ctx.state.units, hashes) and all(unit.verdict for unit in ctx.state.units.units)


async def _as_played(playback: Playback) -> Playback:
    """Accepts any playback: a case that failed is a result, and no reason to ask again."""
    return playback


def store_result(step: Step, result: IntegrationResult, log: str) -> str:
    """Stores a run and what follows from it, and returns the id that it was given."""
    result = result.but(run_id=next_run_id(step, "run-int"))
    outcome = f"{'pass' if result.ok else 'fail'} · {result.passed}/{result.total}"
    path = layout.result(result.run_id)
    step.write(path, result.to_file())
    step.write(f"{layout.run(result.run_id)}/stdout.txt", log.encode())
    step.commit(Commit(kind="integ", subject=f"integ({result.run_id}): {outcome}", author="integrator", paths=[path]))
    step.log("integrator", "integration_result", outcome, layout.run(result.run_id))
    step.emit(events.IntegrationTested(result.run_id, result.ok, result.passed, result.total, result.failures))
    progress = step.state.progress
    if result.ok:
        owed = max(progress.repairs.passes_owed - 1, 0)
        step.set_progress(repairs=progress.repairs.but(passes_owed=owed), to_ship=None if owed else result.run_id)
    else:
        bugs.note_integration_failures(step, result)
        step.set_progress(to_triage=[*progress.to_triage, PendingTriage(run_id=result.run_id)])
    return result.run_id


def _out_of_time(build: Build, timeout: AgentTimeout) -> IntegrationFailure:
    return IntegrationFailure(
        case=WHOLE_INTEGRATION,
        failed_step=0,
        got=None,
        mismatch=str(timeout),
        involves=[build.design.entry],
        stderr_excerpt="",
    )
