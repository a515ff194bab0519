"""Gathers what a unit's Coder and its Tester are both told."""

from typing import Any

from devloop.engine.change.product import Product
from devloop.engine.change.reading import agent_guides, excerpts
from devloop.records.agent_state import RoleName
from devloop.records.change.model import Work
from devloop.records.change.patch import shown
from devloop.records.change.plan import ChangeUnit

_MOST_NAMED = 30


async def briefing(product: Product, role: RoleName, unit: ChangeUnit, work: Work) -> dict[str, Any]:
    """Returns the fields that a Coder's task and a Tester's share."""
    change, objects, recipe = product.change, product.objects, product.base.recipe
    assert change.plan
    assert change.planned_at
    others = [other for other in change.units if other.id != unit.id and unit in change.units]
    places = [
        place
        for place in change.plan.places
        if not (role == "coder" and recipe.is_test(place.path))
        and (unit.owns(place.path) or not any(other.owns(place.path) for other in others))
    ]
    stale = (
        await objects.diff(
            change.planned_at, work.code or work.origin if role == "coder" else work.tests or work.origin
        )
    ).paths
    touched = (await objects.diff(product.base.commit, work.origin)).paths
    near = [*(place.path for place in places), *(f"{path.rstrip('/')}/" for path in unit.paths)]
    return {
        "prd": product.ctx.prd,
        "requirements": work.requirements,
        "unit": unit,
        "others": others,
        "conventions": change.plan.conventions,
        "guides": await agent_guides(await objects.files(product.base.commit), near),
        "recipe": recipe,
        "files": await excerpts(await objects.files(change.planned_at), places, stale),
        "situation": [shown(path) for path in touched[:_MOST_NAMED]],
    }
