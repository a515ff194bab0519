"""L2: the gate, a run of the integration cases on a clean export, and the tag."""

import time
from collections.abc import Sequence

from devloop.engine import bugs
from devloop.engine.calls import answered
from devloop.engine.context import Assignment
from devloop.engine.moves import forget_verdict, next_run_id
from devloop.engine.release import release_files, write_release
from devloop.engine.revisions import adopt_contract, committed_files, design_files
from devloop.engine.schedule import gate_open
from devloop.engine.verdicts import OLD_DATA, WHOLE_INTEGRATION, integration_failures
from devloop.engine.workshop import Workshop
from devloop.records.base import Tree, subtree, tree_digest
from devloop.records.design import Sdd
from devloop.records.errors import AgentTimeout
from devloop.records.integration import Case, IntegrationFailure, IntegrationResult, Playback
from devloop.records.progress import Commit, Trouble
from devloop.records.tasks import Build, IntegrationTask
from devloop.records.text import trimmed
from devloop.store import layout
from devloop.store.documents.sdd_page import contract_hashes
from devloop.store.step import Step


async def integrate(shop: Workshop) -> None:
    await _refresh_release(shop)
    build = await export(shop, "HEAD")
    if not await _pass_gate(shop, build.files):
        return
    waived, tag = shop.state.waived(None), shop.state.project.shipped_tag
    cases = [case for case in build.design.cases if case.id not in waived]
    previous = await export(shop, tag) if tag and OLD_DATA not in waived else None
    result, log = await play(shop, build, cases, previous)
    async with shop.store.step() as step:
        _store(step, result.but(waived=waived), log)


async def export(shop: Workshop, revision: str) -> Build:
    await shop.store.catch_up_git()
    commit = (await shop.store.git.run("rev-parse", f"{revision}^{{commit}}")).decode().strip()
    files = await shop.store.git.export(commit)
    sdd = shop.sdd if revision == "HEAD" else Sdd.model_validate_json(files[layout.SDD])
    return Build(design=sdd.design, packages=sdd.packages, files=files, commit=commit)


async def play(
    shop: Workshop, build: Build, cases: Sequence[Case], previous: Build | None = None
) -> tuple[IntegrationResult, str]:
    """The judged result, which has no run id of its own yet, and all that the release printed."""
    began, timed_out, on_old_data = time.monotonic(), False, False
    timeout_s = shop.state.project.integrator_wallclock_ms / 1000
    task = IntegrationTask(build=build, cases=cases, previous=previous, timeout_s=timeout_s)
    try:
        async with answered(shop, Assignment("integrator", task, (Playback,))) as (playback, _):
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


async def _refresh_release(shop: Workshop) -> None:
    """A waiver, a newer DevLoop or a person's commit changes these files after the design was written."""
    files = {**release_files(shop.state, shop.parts.plugins.stacks), **design_files(shop.sdd, shop.prd)}
    committed = await committed_files(shop)
    if any(committed.get(path) != content for path, content in files.items()):
        async with shop.store.step() as step:
            paths = write_release(step, files)
            step.commit(Commit(kind="release", subject="release: generated files", author="integrator", paths=paths))


async def _pass_gate(shop: Workshop, files: Tree) -> bool:
    """Hold the verdicts against the commit itself. What is stale goes back to L1."""
    hashes = contract_hashes(files[layout.SDD_PAGE])
    async with shop.store.step() as step:
        for unit in step.state.units.units:
            code, tests = (tree_digest(subtree(files, folder(unit.id))) for folder in (layout.code, layout.tests))
            if hashes[unit.id] != unit.contract_hash:
                adopt_contract(step, unit.id, hashes[unit.id])
            elif unit.verdict and (unit.verdict.code, unit.verdict.tests) != (code, tests):
                step.log("system", "verdict_stale", f"{unit.id} was changed after its verdict", f"unit/{unit.id}")
                forget_verdict(step, unit.id)
    return gate_open(shop.state.units, hashes) and all(unit.verdict for unit in shop.state.units.units)


def _store(step: Step, result: IntegrationResult, log: str) -> None:
    result = result.but(run_id=next_run_id(step, "run-int"))
    outcome = f"{'pass' if result.ok else 'fail'} · {result.passed}/{result.total}"
    path = layout.result(result.run_id)
    step.write(path, result.to_file())
    step.write(f"{layout.run(result.run_id)}/stdout.txt", log.encode())
    step.commit(Commit(kind="integ", subject=f"integ({result.run_id}): {outcome}", author="integrator", paths=[path]))
    step.log("integrator", "integration_result", outcome, layout.run(result.run_id))
    step.emit(
        "integration.result", result.model_dump(mode="json", include={"run_id", "ok", "passed", "total", "failures"})
    )
    progress = step.state.progress
    if result.ok:
        owed = max(progress.repairs.passes_owed - 1, 0)
        step.set_progress(repairs=progress.repairs.but(passes_owed=owed), to_ship=None if owed else result.run_id)
    else:
        bugs.note_integration_failures(step, result)
        step.set_progress(troubles=[*progress.troubles, Trouble(run_id=result.run_id)])


def _out_of_time(build: Build, timeout: AgentTimeout) -> IntegrationFailure:
    return IntegrationFailure(
        case=WHOLE_INTEGRATION,
        failed_step=0,
        got=None,
        mismatch=str(timeout),
        involves=[build.design.entry],
        stderr_excerpt="",
    )
