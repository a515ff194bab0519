"""What differs between two revisions of a design, for whoever must bring one unit's files up to date."""

import json
from collections.abc import Iterator
from typing import Any

from devloop.records.design import Sdd, UnitDesign
from devloop.records.pins import chief_pins
from devloop.records.text import one_line

MAX_CHANGES = 40


def contract_changes(before: Sdd, after: Sdd, unit_id: str) -> list[str]:
    """Each names a part and says what it was. What it is now stands in the contract, and is not said twice."""
    found = list(_differences(_terms(before, unit_id), _terms(after, unit_id), ()))
    more = len(found) - MAX_CHANGES
    return found if more <= 0 else [*found[:MAX_CHANGES], f"And {more} more: check the whole contract."]


def _terms(sdd: Sdd, unit_id: str) -> dict[str, Any]:
    """Keyed by what each part is called, so that a change of order is no change."""
    design = sdd.design
    unit, conventions = design.unit(unit_id), design.conventions
    return {
        **_promises(unit),
        **{criterion.id: criterion.text for criterion in unit.acceptance},
        **{f"dependency {need.id}": _promises(need) for need in design.dependencies(unit_id)},
        "conventions": conventions.model_dump(exclude={"notes", "packages"}) | dict.fromkeys(conventions.notes),
        "packages": dict.fromkeys(chief_pins(sdd, unit.stack)),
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
    return f", which was {one_line(json.dumps(value, ensure_ascii=False), 600)}"
