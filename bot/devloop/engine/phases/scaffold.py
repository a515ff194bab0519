"""Takes a design to the product: commits the generated files, gets a baseline, and gives units their work.

It runs again for people's commits and for waivers. Whatever it commits becomes the base, so that the tests which it
or a person removed are not missed. What fails there is not excused: the verdict on the whole is strict.
"""

from collections.abc import Sequence
from contextlib import suppress

from devloop.documents.contract_hashes import contract_hashes
from devloop.documents.text import visible
from devloop.engine.product.generated import Generated, baseline_alone, generate, merged_into, try_out
from devloop.engine.product.locks import with_new_locks
from devloop.engine.product.product import Product
from devloop.engine.rules import stops
from devloop.engine.rules.cases import all_cases
from devloop.engine.rules.revisions import adopt_contract
from devloop.engine.rules.rounds import due_requirements
from devloop.engine.rules.schedule import generator_inputs
from devloop.engine.rules.transitions import block, change_unit, leave_draft
from devloop.engine.services import ProjectContext
from devloop.environments.written import written_recipe
from devloop.proof.baseline import NoBaseline
from devloop.records.change.model import Change, ChangeBase, ProductCommit, Work
from devloop.records.change.patch import Patch, shown
from devloop.records.change.plan import ChangeUnit, Plan, PlannedRequirement
from devloop.records.design.model import Design
from devloop.records.errors import InvalidAnswer, UsageError
from devloop.records.messages import Notice
from devloop.records.prd.model import Prd
from devloop.records.proof.checks import InstallFailed
from devloop.records.proof.reports import Baseline
from devloop.records.text import fenced, trimmed
from devloop.store.step import Step

_DIFF_CHARACTERS = 6000


async def scaffold(ctx: ProjectContext) -> None:
    product, design = Product(ctx), ctx.sdd.design
    async with ctx.store.step() as step:
        for unit_id, contract in contract_hashes(design).items():
            if step.state.units[unit_id].contract_hash != contract:  # as after an edit to the record
                adopt_contract(step, unit_id, contract)
    if any(step.is_in_browser for case in all_cases(design) for step in case.steps):
        await ctx.services.environments.require_browser()  # before any Coder is paid
    inputs = generator_inputs(ctx.state)
    generated = await generate(product, design)
    try:
        await try_out(product, generated)
    except InvalidAnswer as error:  # the design was accepted while the machine could not try it
        async with ctx.store.step() as step:
            step.set_progress(changes=[*step.state.progress.changes, str(error)])
        return
    commit, conflicts = await _commit(product, design, generated)
    try:
        baseline = await _baseline(product, commit.commit, generated)
    except (UsageError, NoBaseline) as error:
        async with ctx.store.step() as step:
            block(step, stops.for_repository(error))
        return
    plan = plan_of(ctx.prd, design).but(approach=await _to_merge_by_hand(product, generated, conflicts))
    await product.objects.keep(f"{ctx.state.project.id}/head", commit.commit)
    async with ctx.store.step() as step:
        _move_base(step, commit, baseline)
        step.set_change(generated=generated.commit, generated_for=inputs, workflows=dict(generated.workflows))
        _give_work(step, plan, generated.units)
        step.log("system", "scaffold_committed", commit.message, commit.commit[:7])
        if conflicts:
            headline = "The design changes files that were edited at the same place. They stay as they were edited."
            step.notify(Notice(kind="info", headline=headline, lines=list(map(shown, conflicts))))


def plan_of(prd: Prd, design: Design) -> Plan:
    """Returns a design as the plan that a change has. Each criterion is a requirement, named after its unit."""
    return Plan(
        language=prd.content.language,
        title=prd.content.title,
        summary=prd.content.summary,
        requirements=[
            # Spacing is no part of a contract, so it must not make a requirement due either.
            PlannedRequirement(id=f"{unit.id}.{each.id}", text=visible(each.text).strip() or each.id)
            for unit in design.units
            for each in unit.acceptance
        ],
        decisions=prd.content.scope.decisions,
        cannot_do=prd.content.scope.cannot_do,
    )


def files_of_removed_units(change: Change, staying: Sequence[ChangeUnit], paths: Sequence[str]) -> list[str]:
    """Returns the code and tests that only units have which the design no longer holds."""

    def files(units: Sequence[ChangeUnit]) -> set[str]:
        built = [change.built[unit.id] for unit in units if unit.id in change.built]
        owned = {path for path in paths if any(unit.owns(path) for unit in units)}
        return owned.union(*(each.test_files for each in built)).intersection(paths)

    gone = [unit for unit in change.units if unit.id not in {each.id for each in staying}]
    return sorted(files(gone) - files(staying)) if gone else []


async def _commit(product: Product, design: Design, generated: Generated) -> tuple[ProductCommit, list[str]]:
    """Commits what the design changes, if anything. It also returns the files that conflict."""
    ctx, change, objects = product.ctx, product.change, product.objects
    parent, recipe = change.head or change.tip, generated.recipe
    patch, conflicts = await merged_into(product, parent, generated) if parent else (generated.change, [])
    removed = files_of_removed_units(change, generated.units, (await objects.files(parent)).paths) if parent else []
    patch = patch.without(removed).but(removed=sorted({*patch.removed, *removed}))
    theirs = (await objects.diff(product.base.commit, parent)).paths if change.base and parent else []
    if generated.locks and any(map(recipe.is_manifest, [*patch.paths, *theirs])):
        draft = await product.draft_commit(parent, [patch])
        with suppress(InstallFailed):  # a manifest that people broke fails the verdict, and is mended then
            locked = await objects.diff(draft, await with_new_locks(ctx, draft, recipe, generated.locks))
            patch = patch.but(written=patch.written | locked.written)
    message = _message(change, design, patch, removed, generated.locks)
    if parent and not patch.paths:
        return ProductCommit(commit=parent, message="Nothing had to be generated again"), conflicts
    commit = await objects.commit(parent, patch, message, change.author, when=ctx.store.clock())
    return ProductCommit(commit=commit, message=message), conflicts


def _message(change: Change, design: Design, patch: Patch, removed: Sequence[str], locks: Sequence[str]) -> str:
    if not change.generated:
        return f"Set up {design.product}"
    if removed:
        return "Remove what the design no longer has"
    if set(patch.paths) <= set(locks):
        return "Bring the lock file up to date"
    is_prose = all(path.endswith(".md") for path in patch.paths)
    return "Update the documentation" if is_prose else "Update the project for the new design"


async def _baseline(product: Product, head: str, generated: Generated) -> Baseline:
    """Returns the head's baseline, by the recipe that people wrote if there is one. Raises UsageError or NoBaseline.

    A head that can't be tested is held against an older tree, so that a Coder is sent to mend it.
    """
    change = product.change
    written = await written_recipe(await product.objects.files(change.tip)) if change.tip else None
    recipe = written or generated.recipe
    try:
        return await product.prover.baseline(head, [recipe], may_omit=False)
    except NoBaseline:
        if written and not (change.base and change.base.recipe == written):
            raise  # people's own recipe is theirs to correct
    if change.base and change.base.recipe == recipe and change.units == generated.units:
        return await product.baseline(change.base.commit)
    return await baseline_alone(product, generated)


async def _to_merge_by_hand(product: Product, generated: Generated, conflicts: Sequence[str]) -> str:
    """Words for the Coders what did not reach the tree. An earlier note stands while their work is unfinished."""
    change = product.change
    if not (conflicts and change.generated):
        return change.plan.approach if change.plan and change.work else ""
    diff = trimmed(await product.objects.diff_text(change.generated, generated.commit, conflicts), _DIFF_CHARACTERS)
    return f"The design calls for this edit, which did not merge. Make what your unit needs of it.\n{fenced(diff)}"


def _move_base(step: Step, head: ProductCommit, baseline: Baseline) -> None:
    change = step.state.change
    counts = baseline.report.counts
    step.set_change(
        base=ChangeBase(branch=change.branch, commit=baseline.commit, recipe=baseline.recipe, baseline=counts),
        head=head.commit,
        planned_at=head.commit,
        commits=change.commits if head.commit == change.head else [*change.commits, head],
    )


def _give_work(step: Step, plan: Plan, units: Sequence[ChangeUnit]) -> None:
    """Gives work to each unit that has not passed under its present contract. It keeps what was handed in for it."""
    change, ids = step.state.change, [unit.id for unit in units]
    assert change.head
    # The proof of a criterion that is gone stays until its unit passes, since it names the tests that may go too.
    proofs = {name: proof for name, proof in change.proofs.items() if name.rpartition(".")[0] in ids}
    built = {key: each for key, each in change.built.items() if key in ids}
    step.set_change(plan=plan, units=list(units), proofs=proofs, merged=list(proofs), built=built)
    for unit_id in change.work.keys() - ids:
        leave_draft(step, "coder", unit_id)
        leave_draft(step, "tester", unit_id)
    due, works = due_requirements(step.state.change), {}
    for unit in (each for each in units if step.state.units[each.id].status != "passed"):
        before = change.work.get(unit.id) or Work(origin=change.head, requirements=[])
        fixes = [each for each in before.requirements if ".FIX" in each.id]
        requirements = [each for each in due if each.id in unit.requirements]
        is_repair = before.is_repair and not requirements and change.built.get(unit.id) is not None
        works[unit.id] = before.but(requirements=[*requirements, *fixes], is_repair=is_repair)
        if unit.id not in change.work:
            change_unit(step, unit.id, suite=None)
    step.set_change(work=works)
