"""Changing parts of a unit. Written out whole, it would be paid for again, and might drift where nobody asked."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from devloop.records.contract import HttpEndpoint
from devloop.records.design import Criterion, Design, DesignPatch, UnitAmendment, UnitDesign
from devloop.records.errors import Rejected
from devloop.records.text import one_line

Part = HttpEndpoint | Criterion | str
PartT = TypeVar("PartT", bound=Part)


def amended_units(design: Design, patch: DesignPatch) -> list[UnitDesign]:
    """Each whole. Raises Rejected."""
    for amendment in patch.amended_units:
        if amendment.id not in design.graph:
            raise Rejected(f"amended_units: the design has no {one_line(amendment.id, 80)}; a new unit goes in units")
    return [_amended(design.unit(amendment.id), amendment) for amendment in patch.amended_units]


def _amended(unit: UnitDesign, amendment: UnitAmendment) -> UnitDesign:
    old, new, removed = unit.exports, amendment.exports, amendment.removed
    if problems := _problems(unit, amendment):
        raise Rejected("\n".join(f"amended_units, {unit.id}: {problem}" for problem in problems))
    exports = old.but(
        http=_merged(old.http, new.http, removed),
        api=_merged(old.api, new.api, removed),
        tables=_merged(old.tables, new.tables, removed),
        ts_types=old.ts_types if new.ts_types is None else new.ts_types,
        events=old.events if new.events is None else new.events,
    )
    if not (acceptance := _merged(unit.acceptance, amendment.acceptance, removed)):
        raise Rejected(f"amended_units, {unit.id}: no criterion is left; keep one, or remove the unit")
    return unit.but(summary=amendment.summary or unit.summary, exports=exports, acceptance=acceptance)


def _problems(unit: UnitDesign, amendment: UnitAmendment) -> list[str]:
    known, given = _names(unit), Counter([*_names(amendment), *amendment.removed])
    unknown = [one_line(name, 120) for name in amendment.removed if name not in known]
    return [
        *(
            f"{one_line(name, 120)} is named {n} times; give it or remove it, once"
            for name, n in given.items()
            if n > 1
        ),
        *(f'it has no "{name}" to remove; copy the id, the route or the line exactly' for name in unknown),
    ]


def _names(holder: UnitDesign | UnitAmendment) -> list[str]:
    parts: list[Part] = [*holder.exports.http, *holder.exports.api, *holder.exports.tables, *holder.acceptance]
    return list(map(_name, parts))


def _merged(old: Sequence[PartT], new: Sequence[PartT], removed: Sequence[str]) -> list[PartT]:
    return [part for name, part in {_name(part): part for part in [*old, *new]}.items() if name not in removed]


def _name(part: Part) -> str:
    match part:
        case HttpEndpoint():
            return f"{part.method} {part.path}"
        case Criterion():
            return part.id
    return part
