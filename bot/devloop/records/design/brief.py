"""Words a unit's terms for its Coder and its Tester: its contract, the conventions, and what a revision changed.

What the person's own words say too is left out, since those are shown beside it.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import JsonValue

from devloop.records.base import Record
from devloop.records.design.model import Design, HttpEndpoint, Sdd, UnitDesign
from devloop.records.design.openapi import with_cited_schemas
from devloop.records.errors import Rejected
from devloop.records.prd.model import Prd, Requirement
from devloop.records.text import one_line

CITED = "see OpenAPI"
MAX_CHANGES = 40


class Brief(Record):
    contract: dict[str, JsonValue]
    dependencies: list[dict[str, JsonValue]]
    conventions: dict[str, JsonValue]
    requirements: list[Requirement]  # of the PRD, those that no unit's criteria spell out
    changes: list[str]  # since the files were last accepted

    @property
    def as_quoted(self) -> list[str]:
        """Returns its terms as they may be copied from a prompt, with or without the escapes of JSON."""
        shown = [json.dumps(term, ensure_ascii=False) for term in (self.contract, *self.dependencies, self.conventions)]
        return [*shown, *(text.replace('\\"', '"') for text in shown)]


def brief(prd: Prd, sdd: Sdd, unit_id: str, earlier: Sdd | None = None) -> Brief:
    """Returns a unit's terms as a prompt shows them. `earlier` is the revision that the files were written for."""
    design = without_copied_shapes(sdd.design, prd)
    unit = design.unit(unit_id)
    spelt_out = {name for each in design.units for criterion in each.acceptance for name in criterion.requirements}
    is_known = earlier and unit_id in earlier.design.graph
    return Brief(
        contract=_lean(unit, {"acceptance": {"__all__": {"requirements"}}, "paths": True}),
        dependencies=[_lean(need, {"acceptance": True}) for need in design.dependencies(unit_id)],
        conventions=_lean(design.conventions, {}),
        requirements=[each for each in prd.content.requirements if each.id not in spelt_out],
        changes=contract_changes(earlier, sdd, unit_id) if earlier and is_known else [],
    )


def without_copied_shapes(design: Design, prd: Prd) -> Design:
    """Leaves out the shapes that the person's OpenAPI document already gives.

    A shape is left out only if copying it from the person's OpenAPI document gives it again, to the letter.
    """
    blank = [_with_http(unit, [e.but(request=None, responses={}) for e in unit.exports.http]) for unit in design.units]
    with suppress(Rejected):  # the document has changed since
        copies = with_cited_schemas(design.but(units=blank), prd.latest_requirement).units
        units = [
            _with_http(unit, list(map(_abridged, unit.exports.http, copy.exports.http)))
            for unit, copy in zip(design.units, copies, strict=True)
        ]
        return design.but(units=units)
    return design


def contract_changes(before: Sdd, after: Sdd, unit_id: str) -> list[str]:
    """Lists the parts of a unit's terms that changed, each with what it was.

    What it is now stands in the contract, and is not said twice.
    """
    found = list(_differences(_terms(before, unit_id), _terms(after, unit_id), ()))
    more = len(found) - MAX_CHANGES
    return found if more <= 0 else [*found[:MAX_CHANGES], f"And {more} more: check the whole contract."]


def _lean(record: Record, left_out: dict[str, Any]) -> dict[str, JsonValue]:
    return record.model_dump(mode="json", exclude_defaults=True, exclude=left_out)


def _with_http(unit: UnitDesign, http: list[HttpEndpoint]) -> UnitDesign:
    return unit.but(exports=unit.exports.but(http=http))


def _abridged(endpoint: HttpEndpoint, copy: HttpEndpoint) -> HttpEndpoint:
    def own(parts: dict[str, JsonValue], copied: dict[str, JsonValue]) -> dict[str, JsonValue]:
        return {name: CITED if name in copied and copied[name] == part else part for name, part in parts.items()}

    request = endpoint.request and own(endpoint.request, copy.request or {})
    return endpoint.but(request=request, responses=own(endpoint.responses, copy.responses))


def _terms(sdd: Sdd, unit_id: str) -> dict[str, Any]:
    """Returns a unit's terms, keyed by what each part is called, so that a change of order is no change."""
    design = sdd.design
    unit, conventions = design.unit(unit_id), design.conventions
    return {
        **_promises(unit),
        **{criterion.id: criterion.text for criterion in unit.acceptance},
        **{f"dependency {need.id}": _promises(need) for need in design.dependencies(unit_id)},
        "conventions": conventions.model_dump(exclude={"notes", "packages"}) | dict.fromkeys(conventions.notes),
        "packages": dict.fromkeys(name for names in conventions.packages.values() for name in names),
    }


def _promises(unit: UnitDesign) -> dict[str, Any]:
    exports, runtime = unit.exports, unit.runtime
    return {
        **unit.model_dump(include={"summary", "stack"}),
        **exports.model_dump(include={"ts_types", "events"}),
        **dict.fromkeys([*exports.api, *exports.tables]),
        **{f"{each.method} {each.path}": each.model_dump(exclude={"method", "path"}) for each in exports.http},
        **{f"setting {each.name}": each.model_dump(exclude={"name"}) for each in runtime.env},
        "runtime": runtime.model_dump(exclude={"env"}),
    }


def _differences(old: dict[str, Any], new: dict[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    for key in new | old:
        name = " > ".join(one_line(part, 400) for part in (*path, key))
        if key not in old:
            yield f"Added: {name}"
        elif key not in new:
            yield f"Removed: {name}{_was(old[key]) if isinstance(old[key], str) else ''}"
        elif isinstance(old[key], dict) and isinstance(new[key], dict):
            yield from _differences(old[key], new[key], (*path, key))
        elif old[key] != new[key]:
            yield f"Changed: {name}{_was(old[key])}"


def _was(value: object) -> str:
    return f", which was {one_line(json.dumps(value, ensure_ascii=False), 4000)}"
