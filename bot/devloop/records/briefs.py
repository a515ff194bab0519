"""A unit's terms as its Coder and its Tester read them: without what the person's own words, beside them, say too."""

from contextlib import suppress
from typing import Any

from pydantic import JsonValue

from devloop.records.base import Record
from devloop.records.changes import contract_changes
from devloop.records.contract import HttpEndpoint
from devloop.records.design import Design, Sdd, UnitDesign
from devloop.records.errors import Rejected
from devloop.records.openapi import with_cited_schemas
from devloop.records.pins import chief_pins
from devloop.records.prd import Prd, Requirement

CITED = "see OpenAPI"


class Brief(Record):
    contract: dict[str, JsonValue]
    dependencies: list[dict[str, JsonValue]]
    conventions: dict[str, JsonValue]
    requirements: list[Requirement]  # of the PRD, those that no unit's criteria spell out
    pins: list[str]
    changes: list[str]  # since the files were last handed in


def brief(prd: Prd, sdd: Sdd, unit_id: str, earlier: Sdd | None = None) -> Brief:
    """`earlier` is the revision that the files were written for."""
    design = without_copied_shapes(sdd.design, prd)
    unit = design.unit(unit_id)
    spelt_out = {name for each in design.units for criterion in each.acceptance for name in criterion.requirements}
    is_known = earlier and unit_id in earlier.design.graph
    return Brief(
        contract=_lean(unit, {"acceptance": {"__all__": {"requirements"}}}),
        dependencies=[_lean(need, {"acceptance": True}) for need in design.dependencies(unit_id)],
        conventions=_lean(design.conventions, {"packages": True}),
        requirements=[each for each in prd.content.requirements if each.id not in spelt_out],
        pins=chief_pins(sdd, unit.stack),
        changes=contract_changes(earlier, sdd, unit_id) if earlier and is_known else [],
    )


def _lean(record: Record, left_out: dict[str, Any]) -> dict[str, JsonValue]:
    return record.model_dump(mode="json", exclude_defaults=True, exclude=left_out)


def without_copied_shapes(design: Design, prd: Prd) -> Design:
    """A shape is left out only if copying it from the person's OpenAPI document gives it again, to the letter."""
    blank = [_with_http(unit, [e.but(request=None, responses={}) for e in unit.exports.http]) for unit in design.units]
    with suppress(Rejected):  # the document has changed since
        copies = with_cited_schemas(design.but(units=blank), prd.latest_requirement).units
        units = [
            _with_http(unit, list(map(_abridged, unit.exports.http, copy.exports.http)))
            for unit, copy in zip(design.units, copies, strict=True)
        ]
        return design.but(units=units)
    return design


def _with_http(unit: UnitDesign, http: list[HttpEndpoint]) -> UnitDesign:
    return unit.but(exports=unit.exports.but(http=http))


def _abridged(endpoint: HttpEndpoint, copy: HttpEndpoint) -> HttpEndpoint:
    def own(parts: dict[str, JsonValue], copied: dict[str, JsonValue]) -> dict[str, JsonValue]:
        return {name: CITED if name in copied and copied[name] == part else part for name, part in parts.items()}

    request = endpoint.request and own(endpoint.request, copy.request or {})
    return endpoint.but(request=request, responses=own(endpoint.responses, copy.responses))
