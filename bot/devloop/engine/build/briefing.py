"""Gathers what a unit's Coder and its Tester are both told."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from devloop.engine.build.openapi_excerpt import for_unit
from devloop.engine.build.places import followed, for_coder, for_tester, of_test
from devloop.engine.product.guides import agent_guides
from devloop.engine.product.product import Product
from devloop.engine.product.reading import excerpts
from devloop.engine.services import ProjectContext
from devloop.proof.mutations import SOURCE
from devloop.proof.plan import TEST_MODULE
from devloop.records.change.model import Work
from devloop.records.change.patch import shown
from devloop.records.change.plan import ChangeUnit, Place
from devloop.records.change.tasks import Excerpt
from devloop.records.design.brief import Brief, brief
from devloop.records.design.model import Design, Sdd
from devloop.records.roles.agent_state import RoleName
from devloop.store import layout

_MOST_NAMED = 30
_MOST_SHOWN = 12
_MIGRATION = re.compile(r"(^|/)migrations/[^/]+\.sql$")
_IN_THE_GUIDE = re.compile(r"(^|/)(database|conftest|fixtures|apptest)\.\w+$")  # which says how to use them


async def briefing(
    product: Product, role: RoleName, unit: ChangeUnit, work: Work, disputed: str | None = None
) -> dict[str, Any]:
    """Returns the fields that a Coder's task and a Tester's share. `disputed` is the id of a test."""
    near = [*(place.path for place in _places(product, role, unit)), *(f"{path.rstrip('/')}/" for path in unit.paths)]
    terms = _from_design if product.ctx.state.sdd else partial(_from_plan, disputed=disputed)
    return {
        "prd": product.ctx.prd,
        "requirements": work.requirements,
        "guides": await agent_guides(await product.objects.files(product.base.commit), near),
        "recipe": product.base.recipe,
        **await terms(product, role, unit, work),
    }


async def _from_plan(
    product: Product, role: RoleName, unit: ChangeUnit, work: Work, disputed: str | None
) -> dict[str, Any]:
    change, objects = product.change, product.objects
    assert change.plan
    assert change.planned_at
    now, is_test = work.handed_in(role) or work.origin, product.base.recipe.is_test
    edited = [path for path in await _written(product, role, unit, work) if is_test(path) == (role == "tester")]
    places = await followed(product, _places(product, role, unit), change.planned_at, now, edited)
    if role == "tester":
        places += await of_test(product, now, disputed) if disputed else []
        tests = [path for path in dict.fromkeys(each.path for each in places) if is_test(path)]
        words = "\n".join([change.plan.title, *(each.text for each in work.requirements)])
        found = await for_tester(await objects.files(now), places, tests, words)
    else:
        found = await for_coder(await objects.files(now), places)
    touched = (await objects.diff(product.base.commit, work.origin)).paths
    return {
        "unit": unit,
        "others": _others(product, unit),
        "habits": change.plan.conventions,
        "situation": [shown(path) for path in touched[:_MOST_NAMED]],
        **_as_fields(found),
    }


async def _from_design(product: Product, role: RoleName, unit: ChangeUnit, work: Work) -> dict[str, Any]:
    ctx, design = product.ctx, product.ctx.sdd.design
    files = await product.objects.files(work.handed_in(role) or work.origin)
    paths = [path for path in await _sure_to_open(product, role, unit, work, files.paths) if path.isprintable()]
    migrations = [path for path in files.paths if _MIGRATION.search(path)]
    reports = (bug for bug in ctx.state.bugs.values() if bug.source == "human" and bug.unresolved)
    return {
        "unit": design.unit(unit.id),
        "paths": unit.paths,
        "conventions": design.conventions,
        "dependencies": design.dependencies(unit.id),
        "brief": await _brief(ctx, role, unit.id),
        "guide": ctx.stack(design).guide(role, as_it_concerns(design, role, unit.id)),
        "migrations": [shown(path.rpartition("/")[2]) for path in migrations[-_MOST_NAMED:]],
        "abridged_requirement": await asyncio.to_thread(for_unit, ctx.prd.requirement, design, unit.id),
        "reports": [bug.detail for bug in reports if unit.id in bug.affected_units],
        **_as_fields(await excerpts(files, [Place(path=path) for path in paths[:_MOST_SHOWN]])),
    }


def as_it_concerns(design: Design, role: RoleName, unit_id: str) -> Design:
    """Leaves out the pages, unless the unit has some or its code serves them."""
    pages = {unit.id for unit in design.units if unit.runtime.kind == "pages"}
    if unit_id in pages or (role == "coder" and unit_id == design.entry):
        return design
    others = (unit for unit in design.units if unit.id not in pages)
    return design.but(units=[it.but(depends_on=[need for need in it.depends_on if need not in pages]) for it in others])


async def _written(product: Product, role: RoleName, unit: ChangeUnit, work: Work) -> list[str]:
    """Returns the files that the role has handed in, and then those with which the unit last passed."""
    built = product.change.built.get(unit.id)
    handed_in = (await product.objects.diff(work.origin, work.handed_in(role) or work.origin)).written
    return [*handed_in, *([*built.code_files, *built.test_files] if built else [])]


async def _sure_to_open(
    product: Product, role: RoleName, unit: ChangeUnit, work: Work, paths: Sequence[str]
) -> list[str]:
    """Returns the role's own files for the unit, and then those of the scaffold that it builds on."""
    change, recipe = product.change, product.base.recipe
    own = [path for path in await _written(product, role, unit, work) if path in paths]
    own += filter(unit.owns, paths)
    roots = {_root_of(product, path) for path in (*own, *unit.paths)}
    generated = (await product.objects.files(change.generated)).paths if change.generated else []
    shared = [
        path
        for path in generated
        if path in paths
        and SOURCE.search(path)
        and ".config." not in path
        and not _IN_THE_GUIDE.search(path)
        and not path.endswith("__init__.py")
        and _root_of(product, path) in roots
        and not any(other.owns(path) for other in change.units)
        and not (TEST_MODULE.search(path) and any(map(recipe.is_test, own)))  # it has an example of its own
    ]
    return [path for path in dict.fromkeys([*own, *shared]) if recipe.is_test(path) == (role == "tester")]


def _root_of(product: Product, path: str) -> str:
    roots = [each.root for each in product.base.recipe.environments if each.relative(path) is not None]
    return max(roots, key=lambda root: len(root.removeprefix(".")), default=".")


async def _brief(ctx: ProjectContext, role: RoleName, unit_id: str) -> Brief:
    earlier = None
    if (rev := ctx.state.units[unit_id].written_for.get(role)) and rev != ctx.sdd.rev:
        with suppress(FileNotFoundError):  # the contract itself is enough to work from
            earlier = await ctx.read(f"{layout.sdd_archive(rev)}/{layout.SDD}", Sdd)
    return await asyncio.to_thread(brief, ctx.prd, ctx.sdd, unit_id, earlier)


def _others(product: Product, unit: ChangeUnit) -> list[ChangeUnit]:
    return [other for other in product.change.units if other.id != unit.id and unit in product.change.units]


def _places(product: Product, role: RoleName, unit: ChangeUnit) -> list[Place]:
    return [
        place
        for place in (product.change.plan.places if product.change.plan else [])
        if not (role == "coder" and product.base.recipe.is_test(place.path))
        and (unit.owns(place.path) or not any(other.owns(place.path) for other in _others(product, unit)))
    ]


def _as_fields(found: Sequence[Excerpt]) -> dict[str, Any]:
    parts = [each for each in found if each.text and (each.first_line, each.last_line) != (1, each.total_lines)]
    return {"files": {each.path: each.text or None for each in found if each not in parts}, "excerpts": parts}
