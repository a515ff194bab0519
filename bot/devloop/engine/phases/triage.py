"""Finds why something failed beyond one unit's tests, on evidence that is checked, and sends units to mend it."""

from collections.abc import Iterable
from contextlib import suppress

from devloop.engine.build.tester import without_code
from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.product.product import Product
from devloop.engine.product.reading import reading_tools, text_of
from devloop.engine.rules import bugs
from devloop.engine.rules.diagnoses import diagnosis_problems, with_right_path
from devloop.engine.rules.remedies import FailedRun, apply_remedy
from devloop.engine.rules.revisions import committed_files
from devloop.engine.rules.rounds import fix_requirement
from devloop.engine.rules.transitions import change_unit
from devloop.engine.rules.verdicts import describe
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.base import digest
from devloop.records.change.model import Work
from devloop.records.design.graph import dependencies
from devloop.records.integration.cases import IntegrationResult
from devloop.records.proof.verdict import Verdict
from devloop.records.roles.tasks import TriageTask
from devloop.records.roles.triage import Category, Diagnosis, Triage
from devloop.records.state.progress import Commit, PendingTriage
from devloop.records.state.runs import RunResult
from devloop.records.text import trimmed
from devloop.store import layout
from devloop.store.step import Step

_FILE_CHARACTERS = 20_000
_SHOWN_CHARACTERS = 40_000
_MOST_SHOWN = 30


async def triage(ctx: ProjectContext) -> None:
    product, pending = Product(ctx), ctx.state.progress.to_triage[0]
    path = layout.result(pending.run_id, pending.unit_id)
    result = await (ctx.read(path, RunResult) if pending.unit_id else ctx.read(path, IntegrationResult))
    assert isinstance(result, RunResult | IntegrationResult)
    failed = what_failed(result)
    if isinstance(result, IntegrationResult) and (plain := await _plain_diagnosis(product, result, failed)):
        async with ctx.store.step() as step:
            await _act_on(ctx, step, pending, failed, plain)
            _reopen(step, is_repair=True)
        return
    assignment = await _assignment(product, pending, failed, result.to_file().decode())
    async with call_role(ctx, assignment) as (diagnosis, step):
        await _act_on(ctx, step, pending, failed, diagnosis)
        _reopen(step, is_repair=False)


def what_failed(result: RunResult | IntegrationResult) -> FailedRun:
    report = describe(result.failures)
    if isinstance(result, RunResult):
        return FailedRun(report, digest(result.unit_id), [result.unit_id], blamer=result.unit_id)
    return FailedRun(
        report,
        digest(*(f"{failure.case} {failure.failed_step}" for failure in result.failures)),
        list(dict.fromkeys(unit for failure in result.failures for unit in failure.involves)),
        cases=[failure.case for failure in result.failures],
        failed_assertion=any(failure.failed_step for failure in result.failures),
    )


async def _plain_diagnosis(product: Product, result: IntegrationResult, failed: FailedRun) -> Diagnosis | None:
    """Returns a diagnosis that needs no model: of a run that timed out, or whose own tests say what fails."""

    def said(category: Category, cause: str, units: list[str], words: str) -> Diagnosis:
        evidence = [f"{layout.result(result.run_id)}: {words}"]
        return Diagnosis(
            root_cause=cause,
            category=category,
            affected_units=units,
            proposed_sdd_patch=None,
            confidence=1,
            evidence=evidence,
        )

    if result.timed_out:
        cause = "The integration run did not end within integrator_wallclock_ms."
        return said("infra_flake", cause, [], '"timed_out": true')
    with suppress(FileNotFoundError):
        if not (await product.ctx.read(layout.whole_verdict(result.run_id), Verdict)).green:
            theirs = [each.message for each in product.change.commits if each.by_people]
            people = f" It holds people's commits, whose intent must be kept: {'; '.join(theirs)}" if theirs else ""
            return said(
                "impl_bug", f"The whole tree fails its own tests or checks.{people}", failed.involves, '"ok": false'
            )
    return None


async def _assignment(
    product: Product, pending: PendingTriage, failed: FailedRun, result: str
) -> Assignment[Diagnosis, Diagnosis]:
    ctx, state, path = product.ctx, product.ctx.state, layout.result(pending.run_id, pending.unit_id)
    work, involves = (
        product.change.work.get(pending.unit_id or ""),
        [u for u in failed.involves if u in state.units.graph],
    )
    shown = {path: trimmed(result, _FILE_CHARACTERS), **await _diffs(product, work)}
    shown |= await _code_of(product, involves, _SHOWN_CHARACTERS - sum(map(len, shown.values())))
    task = TriageTask(
        mode="blame" if pending.unit_id else "integration",
        prd=ctx.prd,
        design=state.sdd.design if state.sdd else None,
        units=[] if state.sdd else product.change.units,
        run_id=pending.run_id,
        result_path=path,
        involves=involves,
        cases=failed.cases,
        files=shown,
        earlier=state.progress.repairs.diagnoses,
        may_be_flake=not state.progress.repairs.passes_owed,
    )

    async def check(diagnosis: Diagnosis) -> Diagnosis:
        files = await _cited(product, (line.partition(": ")[0] for line in diagnosis.evidence)) | shown
        diagnosis = diagnosis.but(evidence=[with_right_path(line, files, shown) for line in diagnosis.evidence])
        refuse_if(diagnosis_problems(diagnosis, files, state.units.graph, may_be_flake=task.may_be_flake))
        # The Bug-triager has read the Coder's patch, and its words go on to a Tester.
        return diagnosis.but(root_cause=await without_code(product, work, diagnosis.root_cause)) if work else diagnosis

    return Assignment("bug-triager", task, [Diagnosis], check, tools=reading_tools(product.objects, product.head))


async def _diffs(product: Product, work: Work | None) -> dict[str, str]:
    """Returns what a unit that blames another has handed in, and what a change's other units have done."""
    if work is None:
        return {}
    ends = {"draft-code.diff": (work.origin, work.code), "draft-tests.diff": (work.origin, work.tests)}
    ends |= {} if product.change.built else {"passed.diff": (product.base.commit, product.head)}
    texts = {name: await product.objects.diff_text(old, new) for name, (old, new) in ends.items() if new}
    return {name: trimmed(text, _FILE_CHARACTERS) for name, text in texts.items() if text}


async def _code_of(product: Product, called: list[str], room: int) -> dict[str, str]:
    """Reads as much as fits of the units that were called and of those beneath. Tools read the rest."""
    state, files, shown = product.ctx.state, await product.objects.files(product.head), {}
    beneath = [need for unit in called for need in dependencies(state.units.graph, unit)]
    units = [unit for unit in (*called, *beneath, *product.change.built) if unit in product.change.built]
    paths = dict.fromkeys(
        path for unit in units for path in product.change.built[unit].code_files if path.isprintable()
    )
    for path in list(paths)[:_MOST_SHOWN]:
        if room > 0 and 0 < len(text := await text_of(files, path)) <= room:
            shown[path], room = text, room - len(text)
    return shown


async def _cited(product: Product, paths: Iterable[str]) -> dict[str, str]:
    """Reads the files that evidence names, from the product or else from the record's documents."""
    files, record, found = await product.objects.files(product.head), await committed_files(product.ctx), {}
    for path in paths:
        if path in files.paths:
            found[path] = await text_of(files, path)
        elif path in record:
            found[path] = record[path].decode(errors="replace")
    return found


async def _act_on(
    ctx: ProjectContext, step: Step, pending: PendingTriage, failed: FailedRun, diagnosis: Diagnosis
) -> None:
    found = Triage(**dict(diagnosis), run_id=pending.run_id)
    remedy = await ctx.policy.decide(found, step.state)
    _store(step, pending, found)
    bugs.note_triage(step, found, failed.cases)
    apply_remedy(step, remedy, found, failed)


def _reopen(step: Step, *, is_repair: bool) -> None:
    """Gives work to the units that had passed and were reset.

    A repair of the whole has its failing tests, and its Coder may change any file. Any other needs such a test first.
    """
    for unit in step.state.units.units:
        if unit.status != "passed" and unit.id not in (change := step.state.change).work:
            assert change.head
            requirements = [] if is_repair else [fix_requirement(step.state, unit.id)]
            work = Work(origin=change.head, requirements=requirements, is_repair=is_repair)
            step.set_change(work=change.work | {unit.id: work})
            if is_repair:
                change_unit(step, unit.id, tester_job=None)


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
