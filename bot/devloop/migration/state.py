"""Derives what format 2 keeps of a product, its units and its versions from what format 1 had."""

import asyncio
import re
from collections.abc import Sequence

from devloop.documents.contract_hashes import contract_hashes
from devloop.engine.phases.scaffold import plan_of
from devloop.engine.product.generated import units_of, within
from devloop.engine.rules.schedule import generator_inputs, release_tag
from devloop.migration.history import History, is_of_record
from devloop.migration.stack import scaffold_of
from devloop.product.plumbing import EMPTY_TREE
from devloop.records.base import under
from devloop.records.change.model import Built, Change, ChangeBase, Coverage, Proof, Work
from devloop.records.change.patch import Patch
from devloop.records.change.plan import PlannedRequirement
from devloop.records.change.shipped import ShippedChange, ShippedCriterion
from devloop.records.design.model import Design
from devloop.records.prd.model import Prd
from devloop.records.proof.recipe import Recipe
from devloop.records.proof.reports import Counts
from devloop.records.proof.verdict import CriterionResult, Verdict
from devloop.records.state.shipment import Shipment
from devloop.records.state.units import Unit
from devloop.sandbox.trees import read_files
from devloop.store import layout

_MOST_FILES, _MOST_BYTES = 100_000, 2**30
_CRITERION = re.compile(r"(?i)(?<![a-z])ac_?(\d+)")


def reported_id(unit_id: str, name: str) -> str:
    """Returns the id that the recipe's report gives to a test which format 1 called `file::name`."""
    file, separator, rest = name.partition("::")
    module = re.sub(r"\.py$|\.test\.mjs$", "", file).replace("/", ".")
    return f"units.{unit_id}.tests.{module}::{rest}" if separator else name


async def converted_change(history: History) -> Change:
    state, head = history.state, history.head
    change = Change(
        root=history.root, branch=history.base_branch or "main", tip=history.published.place.fork, head=head
    )
    if head:
        change = change.but(generated=await _generated(history))
    if not (state.prd and state.sdd and head):  # with no code yet, it gets today's scaffold
        return change
    design = state.sdd.design
    change = change.but(
        is_migrated=True,
        base=_base(history, design, head),
        planned_at=head,
        shipped=history.commits.get(state.project.shipped_tag or ""),
        plan=plan_of(state.prd, design),
        units=units_of(design, scaffold_of(design), history.root),
        # Unless it has shipped as it is, the phase `scaffold` is due, which gets a baseline and gives units their work.
        generated_for=generator_inputs(state) if release_tag(state) in state.progress.tags else "",
    )
    for unit in state.units.units:
        change = await _with_green_files(history, change, unit)
        if unit.status != "passed":
            change = change.but(work=change.work | {unit.id: await _work(history, change, unit)})
    return change.but(merged=list(change.proofs))


async def converted_shipment(history: History, tag: str) -> Shipment:
    shipment, commit = history.store.folder.read(layout.shipment(tag), Shipment), history.commits[tag]
    [prd] = await history.store.git.read(f"refs/tags/{tag}:{layout.PRD}")
    design = (await history.design_at(f"refs/tags/{tag}")).design
    plan = plan_of(Prd.model_validate_json(prd), design)
    shown = {f"{unit.id}.{name}": tests for unit in shipment.units for name, tests in unit.by_criterion.items()}
    criteria = [
        ShippedCriterion(id=each.id, text=each.text, status="proven" if tests else "unproven", tests=tests)
        for each in plan.requirements
        for tests in [shown.get(each.id, [])]
    ]
    change = ShippedChange(
        commit=commit,
        base=_base(history, design, commit),
        title=plan.title,
        summary=plan.summary,
        decisions=plan.decisions,
        criteria=criteria,
        verdict=Verdict(green=True, after=Counts(passed=sum(len(unit.passed) for unit in shipment.units))),
    )
    return shipment.but(change=change, documents=["README.md", "PRD.md", "DESIGN.md"])


def _base(history: History, design: Design, commit: str) -> ChangeBase:
    environments = [each.but(root=history.root) for each in scaffold_of(design).environments]
    recipe = Recipe(environments=environments, source="rules")
    return ChangeBase(branch=history.base_branch or "main", commit=commit, recipe=recipe, baseline=Counts())


async def _generated(history: History) -> str:
    """Commits what format 1 generated. The next version then replaces its documents, and drops the record's files."""
    objects, sdd = history.objects, history.state.sdd
    tree = await objects.diff(EMPTY_TREE, await history.store.git.head())
    written = {path: file for path, file in tree.written.items() if is_of_record(path) or path == "README.md"}
    if sdd:
        del written[".gitignore"]  # `./run` still needs it
        written |= (await objects.add_files(scaffold_of(sdd.design).files)).written
    return await history.commit(None, Patch(written=written), "Generated in format 1")


async def _with_green_files(history: History, change: Change, unit: Unit) -> Change:
    """Adds what a unit has in the head, and what its tests showed under the contract that it last passed."""
    assert change.head
    assert history.state.prd
    code, tests = (f"{layout.unit(unit.id)}/{name}/" for name in ("code", "tests"))
    own = [path for path in await history.record_files() if path.startswith((code, tests))]
    if not own:
        return change
    last_green = (await history.store.git.run("log", "-1", "--format=%H", "--", code, tests)).decode().strip()
    design = (await history.design_at("HEAD" if unit.status == "passed" or _is_repair(unit) else last_green)).design
    built = Built(
        contract_hash=unit.contract_hash if unit.status == "passed" else contract_hashes(design).get(unit.id, ""),
        tests=unit.suite.tests if unit.suite else [],
        test_files=[within(history.root, path) for path in own if path.startswith(tests)],
        code_files=[within(history.root, path) for path in own if path.startswith(code)],
    )
    without = await history.commit(change.head, Patch(removed=own), f"Without {unit.id}")
    doubtful = [*(unit.suite.unproven if unit.suite else []), *history.state.waived(unit.id)]
    proofs = {}
    for each in _of_unit(plan_of(history.state.prd, design).requirements, unit):
        named = _named_for(each, built.tests)
        shown = [test for test in named if test not in doubtful and unit.suite and unit.suite.proven]
        proofs[each.id] = Proof(
            requirement=each,
            since=without,
            tests=named,
            result=CriterionResult(id=each.id, status="proven" if shown else "unproven", tests=shown),
            test_files=built.test_files,
            code_files=built.code_files,
        )
    return change.but(built=change.built | {unit.id: built}, proofs=change.proofs | proofs)


def _is_repair(unit: Unit) -> bool:
    """Tells whether triage sent a unit back under the contract that it had passed."""
    return bool(unit.evidence and unit.suite and unit.suite.contract_hash == unit.contract_hash)


async def _work(history: History, change: Change, unit: Unit) -> Work:
    assert change.head
    assert change.plan
    met = [proof.requirement for proof in change.proofs.values()]
    due = [each for each in _of_unit(change.plan.requirements, unit) if each not in met]
    tests = {each.id: _named_for(each, unit.suite.tests if unit.suite else []) for each in due}
    return Work(
        origin=change.head,
        requirements=due,
        code=await _draft(history, unit, "code"),
        tests=await _draft(history, unit, "tests"),
        coverage=Coverage(tests={name: found for name, found in tests.items() if found}),
    )


async def _draft(history: History, unit: Unit, part: str) -> str | None:
    """Commits a unit's draft of its code or tests. An agent wrote there, so no link is followed."""
    folder, place = history.store.folder.root / layout.draft(unit.id) / part, f"{layout.unit(unit.id)}/{part}"
    tree = await asyncio.to_thread(read_files, folder, _MOST_FILES, _MOST_BYTES, lambda p: p.name == "__pycache__")
    if not tree:
        return None
    patch = await history.objects.add_files(under(place, tree))
    gone = [path for path in await history.record_files() if path.startswith(f"{place}/") and path not in patch.written]
    return await history.commit(history.head, patch.but(removed=gone), "A draft")


def _of_unit(requirements: Sequence[PlannedRequirement], unit: Unit) -> list[PlannedRequirement]:
    return [each for each in requirements if each.id.startswith(f"{unit.id}.")]


def _named_for(requirement: PlannedRequirement, tests: Sequence[str]) -> list[str]:
    number = int(requirement.id.rpartition(".AC")[2])
    return [test for test in tests if number in map(int, _CRITERION.findall(test.partition(".tests.")[2]))]
