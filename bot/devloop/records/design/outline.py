"""Decides how much of a design its Architect is shown for a revision, so that feedback costs what it changes."""

from collections.abc import Collection
from typing import Any

from devloop.records.design.model import Design, Sdd, UnitDesign
from devloop.records.prd.model import Prd, Requirement

# Outlining fewer saves less than one further request would cost.
FEWEST_OUTLINED = 3


def untouched_units(sdd: Sdd, prd: Prd) -> list[str]:
    """Lists the units that serve no feature whose requirements changed since the design.

    It lists none if that doesn't tell where the change belongs, as with a new feature or a new decision alone.
    """
    served = {unit.id: _served(unit) for unit in sdd.design.units}
    cited = {name for names in served.values() for name in names}
    touched = cited - {each.id for each in prd.content.requirements}
    changed_at = prd.last_changes
    for feature in prd.content.features:
        ids = {each.id for each in feature.requirements}
        if any(changed_at.get(name, 1) > sdd.prd_rev for name in ids):
            if ids.isdisjoint(cited):
                return []
            touched |= ids
    untouched = [unit_id for unit_id, names in served.items() if touched.isdisjoint(names)]
    return untouched if touched and len(untouched) >= FEWEST_OUTLINED else []


def with_outlines(design: Design, outlined: Collection[str]) -> dict[str, Any]:
    """Returns the design as data, with these units in outline, and only the ids of the cases that call no other."""
    whole = design.model_dump(mode="json", exclude_defaults=True)
    if not outlined:
        return whole
    shown = part_of(design, design.graph.keys() - set(outlined))
    needed = {need for unit in shown["units"] for need in unit.get("depends_on", ())}
    return {
        **whole,
        **shown,
        "other_units": {each: _outline(design.unit(each), is_needed=each in needed) for each in outlined},
        "other_cases": [case["id"] for case in whole["cases"] if case not in shown["cases"]],
    }


def part_of(design: Design, unit_ids: Collection[str]) -> dict[str, Any]:
    """Returns some units as data, with the cases that call them or prove their requirements."""
    units = [unit for unit in design.units if unit.id in unit_ids]
    served = {name for unit in units for name in _served(unit)}
    cases = [case for case in design.cases if served & {*case.requirements} or {*unit_ids} & {*case.units}]
    return {
        "units": [unit.model_dump(mode="json", exclude_defaults=True) for unit in units],
        "cases": [case.model_dump(mode="json", exclude_defaults=True) for case in cases],
    }


def requirements_beside(design: Design, prd: Prd, outlined: Collection[str]) -> list[Requirement]:
    """Lists the requirements, but for those that only outlined units serve."""
    served = {unit.id: _served(unit) for unit in design.units}
    hidden = {name for unit_id in outlined for name in served.pop(unit_id)}.difference(*served.values())
    return [each for each in prd.content.requirements if each.id not in hidden]


def _served(unit: UnitDesign) -> list[str]:
    return list(dict.fromkeys(name for criterion in unit.acceptance for name in criterion.requirements))


def _outline(unit: UnitDesign, *, is_needed: bool) -> str:
    parts = {
        "Needs": unit.depends_on,
        "Serves": _served(unit),
        "Routes": [f"{each.method} {each.path}" for each in unit.exports.http],
        "API": unit.exports.api if is_needed else [],
    }
    return " | ".join([unit.summary, *(f"{name} {'; '.join(lines)}" for name, lines in parts.items() if lines)])
