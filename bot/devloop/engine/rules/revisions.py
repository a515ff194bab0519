"""Writes a revision of the PRD or the design: its files, history, changelog, commit and events."""

from collections.abc import Mapping
from dataclasses import dataclass

from devloop.documents.contract_hashes import contract_hashes
from devloop.documents.prd.site import prd_diff, render_prd
from devloop.documents.sdd.page import render_sdd, sdd_diff
from devloop.engine.rules.transitions import reset_unit
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.base import Tree, subtree, under
from devloop.records.design.model import Design, Loosening, Sdd
from devloop.records.integration.cases import IntegrationSpec
from devloop.records.logs import ChangelogEntry, Diff
from devloop.records.prd.model import Prd
from devloop.records.state.progress import Commit
from devloop.records.state.units import Unit
from devloop.records.text import one_line
from devloop.store import layout
from devloop.store.step import Step


@dataclass(frozen=True)
class DesignRevision:
    design: Design
    summary: str
    trigger: str
    loosened: list[Loosening]
    committed: Tree  # the record's files before it


def write_prd(step: Step, prd: Prd, old_site: Tree, summary: str) -> None:
    """Stores a revision of the PRD, and archives `old_site`, which is the `prd` folder as it stands."""
    site = _render_prd(step, prd)
    archive = layout.prd_archive(prd.rev - 1) if prd.rev > 1 else ""
    if archive:
        step.write_tree(under(archive, old_site))
    diff = prd_diff(under(layout.PRD_SITE, old_site), site)
    _log_change(step, "prd_rev", prd.rev, "pm-agent", "human_feedback" if archive else "init", summary, diff, archive)
    _commit_prd(step, f"prd: rev {prd.rev} · {summary}")
    step.log("pm-agent", "prd_drafted", summary, f"prd@rev{prd.rev}")
    step.emit(events.PrdUpdated(rev=prd.rev, changeSummary=summary))


def mark_conflict(step: Step, conflict: str | None) -> None:
    """Shows or clears the notice of a conflict at the top of the PRD. It makes no revision."""
    if (prd := step.state.prd) and prd.conflict != conflict:
        _render_prd(step, prd.but(conflict=conflict))
        _commit_prd(step, f"prd: rev {prd.rev} · " + ("a conflict is open" if conflict else "no conflict is open"))


def write_design(step: Step, revision: DesignRevision) -> None:
    """Stores a revision of the design in the record. The phase `scaffold` then takes it to the product."""
    old, before = step.state.sdd, revision.committed
    sdd = _next_sdd(step, revision)
    assert step.state.prd
    pages = design_files(sdd, step.state.prd)
    diff = sdd_diff(old.design if old else None, sdd.design, before.get(layout.SDD_PAGE), pages[layout.SDD_PAGE])
    step.write_tree(pages)
    _archive_and_log(step, revision, sdd.rev, diff)
    step.set(sdd=sdd)
    if step.state.project.shipped_tag:
        step.set_progress(unshipped=[*step.state.progress.unshipped, revision.summary])
    _update_units(step, sdd, contract_hashes(sdd.design))
    for unit_id in diff.units_removed:
        archive_unit(step, unit_id, subtree(before, layout.unit(unit_id)))
        step.remove(layout.unit(unit_id))
    for unit_id in diff.units_changed:
        archive_unit(step, unit_id, subtree(before, layout.unit(unit_id)))

    patch = old is not None and old.prd_rev == sdd.prd_rev
    touched = ", ".join(diff.units_added + diff.units_changed + diff.units_removed) or revision.summary
    units = f"{len(sdd.design.units)} unit{'s' * (len(sdd.design.units) > 1)}"
    subject = f"sdd: patch · {touched}" if patch else f"sdd: rev {sdd.rev} · {units} · {revision.summary}"
    paths = [*pages, layout.SDD, layout.CHANGELOG, *map(layout.unit, diff.units_removed)]
    paths += [layout.contract(unit.id) for unit in sdd.design.units]
    step.commit(Commit(kind="sdd", subject=subject, author="architect", paths=paths))
    step.log("architect", "sdd_patched" if patch else "sdd_generated", revision.summary, f"sdd@rev{sdd.rev}")
    step.emit(events.SddUpdated(rev=sdd.rev, mode="patch" if patch else "generate", summary=revision.summary))


def design_files(sdd: Sdd, prd: Prd) -> Tree:
    spec = IntegrationSpec.of(f"sdd@rev{sdd.rev}", sdd.design.cases)
    return {**render_sdd(sdd, prd.content.title), layout.SPEC: spec.to_file()}


async def committed_files(ctx: ProjectContext) -> Tree:
    await ctx.store.catch_up_git()
    return await ctx.git.export("HEAD")


def archive_unit(step: Step, unit_id: str, files: Tree) -> None:
    step.write_tree(under(layout.removed(unit_id, step.now), files))


def adopt_contract(step: Step, unit_id: str, contract_hash: str) -> None:
    """Resets a unit for a new contract, and forgets what was found or argued under the old one."""
    reset_unit(
        step,
        unit_id,
        contract_hash=contract_hash,
        failed_runs=[],
        disputes=0,
        rulings=[],
        blamed=False,
        tester_job=None,
        evidence=None,
    )


def _render_prd(step: Step, prd: Prd) -> Tree:
    site = render_prd(prd)
    step.set(prd=prd)
    step.replace_folder(layout.PRD_SITE, subtree(site, layout.PRD_SITE))
    step.write_tree(site)
    return site


def _commit_prd(step: Step, subject: str) -> None:
    step.commit(Commit(kind="prd", subject=subject, author="pm", paths=[layout.PRD_SITE, "PRD.md", layout.CHANGELOG]))


def _next_sdd(step: Step, revision: DesignRevision) -> Sdd:
    old, prd = step.state.sdd, step.state.prd
    assert prd
    return Sdd(
        rev=old.rev + 1 if old else 1,
        prd_rev=prd.rev,
        design=revision.design,
        derived_from={
            unit.id: old.derived_from[unit.id] if old and unit in old.design.units else prd.rev
            for unit in revision.design.units
        },
        loosened=[*(old.loosened if old else []), *revision.loosened],
    )


def _update_units(step: Step, sdd: Sdd, hashes: Mapping[str, str]) -> None:
    known = {unit.id: unit for unit in step.state.units.units}
    units = [
        known[design.id].but(depends_on=design.depends_on)
        if design.id in known
        else Unit(
            id=design.id,
            type=design.id[-2:],
            depends_on=design.depends_on,
            retry_budget=step.state.project.retry_budget,
            contract_hash=hashes[design.id],
        )
        for design in sdd.design.units
    ]
    step.set(units=step.state.units.but(units=units, prd_rev=str(sdd.prd_rev), sdd_rev=str(sdd.rev)))
    step.set_progress(to_triage=[t for t in step.state.progress.to_triage if t.unit_id in hashes])
    for unit, design in zip(units, sdd.design.units, strict=True):
        step.write(layout.contract(unit.id), design.contract(hashes[unit.id]).to_file())
        if unit.contract_hash != hashes[unit.id]:
            adopt_contract(step, unit.id, hashes[unit.id])


def _archive_and_log(step: Step, revision: DesignRevision, rev: int, diff: Diff) -> None:
    old, before = step.state.sdd, revision.committed
    archives = {"sdd_rev": "", "units_rev": "", "integration_spec_rev": ""}
    if old:
        archives["sdd_rev"] = layout.sdd_archive(old.rev)
        archives["units_rev"] = f"history/units-rev-{old.rev}.json"
        archives["integration_spec_rev"] = f"history/integration-spec-rev-{old.rev}.json"
        pages = {path: before[path] for path in (layout.SDD_PAGE, layout.SDD, "DESIGN.md") if path in before}
        step.write_tree(under(archives["sdd_rev"], pages))
        step.write(archives["units_rev"], step.state.units.to_file())
        step.write(archives["integration_spec_rev"], before.get(layout.SPEC, b""))
    if old and old.design.cases == revision.design.cases:
        del archives["integration_spec_rev"]
    for kind, archive in archives.items():
        _log_change(step, kind, rev, "architect", revision.trigger, revision.summary, diff, archive)


def _log_change(step: Step, kind: str, rev: int, by: str, trigger: str, summary: str, diff: Diff, archive: str) -> None:
    entry = ChangelogEntry(
        ts=step.now,
        kind=kind,
        rev=rev,
        by=by,
        trigger=trigger,
        summary=one_line(summary, 280),
        diff=diff,
        archive_ref=archive,
    )
    step.append(layout.CHANGELOG, entry)
