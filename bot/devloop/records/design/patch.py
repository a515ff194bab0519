"""Applies the Architect's patch, and makes sure that it repairs nothing by asking for less.

A patch may amend parts of a unit: written out whole, it would be paid for again, and might drift where nobody asked.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from pydantic import JsonValue, ValidationError

from devloop.records.design.model import (
    Conventions,
    ConventionsAmendment,
    Criterion,
    Design,
    DesignPatch,
    HttpEndpoint,
    TextEdit,
    UnitAmendment,
    UnitDesign,
)
from devloop.records.errors import Rejected
from devloop.records.integration.cases import Case, CaseStep
from devloop.records.integration.matching import MATCHERS, mismatch, unpaired
from devloop.records.prd.model import Prd
from devloop.records.text import one_line, quotes

Part = UnitDesign | Case | HttpEndpoint | Criterion | str
PartT = TypeVar("PartT", bound=Part)

# In UTF-8, so a few words, or four Chinese characters. Anything shorter can be found in any requirement.
SHORTEST_QUOTE_BYTES = 12


def patched(design: Design, patch: DesignPatch) -> Design:
    try:
        return design.but(
            units=_merged(design.units, _units(design, patch), patch.removed_units),
            cases=_merged(design.cases, patch.cases, patch.removed_cases),
            conventions=_amended_conventions(patch.conventions or design.conventions, patch.amended_conventions),
            entry=patch.entry or design.entry,
            readme=_edited(design.readme if patch.readme is None else patch.readme, patch.readme_edits),
        )
    except ValidationError as error:
        emptied = " and ".join(str(problem["loc"][0]) for problem in error.errors())
        raise Rejected(f"the patch leaves the design's {emptied} empty; keep what is there, or replace it") from error


def patch_problems(design: Design, patch: DesignPatch, prd: Prd) -> list[str]:
    """Lists what is wrong with the patch as a patch. The design that results has checks of its own."""
    return [
        *_naming_problems("units", design.units, _units(design, patch), patch.removed_units),
        *_naming_problems("cases", design.cases, patch.cases, patch.removed_cases),
        *_unexcused_losses(design, patch),
        *_quote_problems(design, patch, prd),
    ]


def amended_units(design: Design, patch: DesignPatch) -> list[UnitDesign]:
    """Returns each amended unit whole. Raises Rejected."""
    for amendment in patch.amended_units:
        if amendment.id not in design.graph:
            raise Rejected(f"amended_units: the design has no {one_line(amendment.id, 80)}; a new unit goes in units")
    return [_amended(design.unit(amendment.id), amendment) for amendment in patch.amended_units]


def overwritten_units(design: Design, patch: DesignPatch) -> set[str]:
    """Lists the units of which the patch replaces something, where others are only added to or removed from."""
    found = {unit.id for unit in patch.units}
    for new in (each for each in patch.amended_units if each.id in design.graph):
        old = design.unit(new.id)
        wholes = [(old.exports.ts_types, new.exports.ts_types), (old.exports.events, new.exports.events)]
        if {*_names(old)} & {*_names(new)} or any(was and now is not None for was, now in wholes):
            found.add(new.id)
    return found & design.graph.keys()


def _amended_conventions(conventions: Conventions, amendment: ConventionsAmendment | None) -> Conventions:
    if amendment is None:
        return conventions
    for note in amendment.removed_notes:
        if note not in conventions.notes:
            raise Rejected(f'amended_conventions: there is no note "{one_line(note, 120)}"; copy it exactly')
    notes = _merged(conventions.notes, amendment.added_notes, amendment.removed_notes)
    return conventions.but(notes=notes, **amendment.model_dump(exclude={"added_notes", "removed_notes"}))


def _edited(readme: str, edits: Sequence[TextEdit]) -> str:
    for edit in edits:
        if not edit.old:
            readme = f"{readme.rstrip()}\n\n{edit.new}"
        elif (times := readme.count(edit.old)) == 1:
            readme = readme.replace(edit.old, edit.new)
        else:
            old = one_line(edit.old, 120)
            raise Rejected(f'readme_edits: "{old}" stands {times} times in the readme; copy text that stands once')
    return readme


def _units(design: Design, patch: DesignPatch) -> list[UnitDesign]:
    return [*patch.units, *amended_units(design, patch)]


def _amended(unit: UnitDesign, amendment: UnitAmendment) -> UnitDesign:
    old, new, removed = unit.exports, amendment.exports, amendment.removed
    if problems := _amendment_problems(unit, amendment):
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


def _amendment_problems(unit: UnitDesign, amendment: UnitAmendment) -> list[str]:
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
        case UnitDesign() | Case() | Criterion():
            return part.id
    return part


def _naming_problems(field: str, old: Sequence[PartT], new: Sequence[PartT], removed: Sequence[str]) -> Iterator[str]:
    known, given = list(map(_name, old)), Counter(map(_name, new))
    yield from (f"{field}: {name} is given {n} times; give it once" for name, n in given.items() if n > 1)
    for name in removed:
        if name in given:
            yield f"{name} is in both {field} and removed_{field}; to replace it, give it in {field} alone"
        elif name not in known:
            yield f"removed_{field}: the design has no {one_line(name, 80)}; it has {', '.join(known)}"


def _unexcused_losses(design: Design, patch: DesignPatch) -> Iterator[str]:
    replacements, excused = {case.id: case for case in patch.cases}, {each.case for each in patch.loosened}
    for case in design.cases:
        loss = "it is removed" if case.id in patch.removed_cases else _loss(case, replacements.get(case.id, case))
        if loss and case.id not in excused:
            yield (
                f"case {case.id} no longer demands all that it did: {loss}. Keep it (new steps can go at its end), "
                "or quote in `loosened` the words of the requirement or the feedback that allow this"
            )


def _quote_problems(design: Design, patch: DesignPatch, prd: Prd) -> Iterator[str]:
    touched = {*patch.removed_cases, *(case.id for case in patch.cases)} & {case.id for case in design.cases}
    whole_messages = [text.split() for text in [prd.requirement, *(feedback.text for feedback in prd.feedback)]]
    for each in patch.loosened:
        place, words = f"loosened, case {one_line(each.case, 80)}", each.quote.split()
        calls = [step.call for case in design.cases if case.id == each.case for step in case.steps]
        if strays := [call for call in each.reads if call not in calls]:
            yield f"{place}: that case has no call {one_line(strays[0], 120)}; copy it exactly from the design"
        elif each.case not in touched and not each.reads:
            yield f"{place}: this patch changes no existing case of that id; leave the entry out"
        elif not quotes(prd.peoples_words, each.quote):
            yield f"{place}: the quote is not in the requirement or the feedback; copy the person's words exactly"
        elif len(" ".join(words).encode()) < SHORTEST_QUOTE_BYTES and words not in whole_messages:
            yield f"{place}: the quote is too short to allow anything; quote the whole sentence"


def _loss(old: Case, new: Case) -> str | None:
    """Says how the new case demands less than the old, if it does.

    Steps may only be added at the end: an earlier one changes the data that the old steps meet.
    """
    for number, (before, after) in enumerate(zip(old.steps, new.steps, strict=False), 1):
        if loss := step_loss(before, after):
            return f"step {number} {loss}"
    return f"step {len(new.steps) + 1} is gone" if len(new.steps) < len(old.steps) else None


def step_loss(before: CaseStep, after: CaseStep) -> str | None:
    """Says how one step demands less than another, if it does."""
    if request_of(before) != request_of(after):
        return "makes another call"
    if before.expect.status != after.expect.status:
        return f"expects {after.expect.status} instead of {before.expect.status}"
    outputs = [(before.expect.json_, after.expect.json_), (before.expect.stdout, after.expect.stdout)]
    keeps_text = (before.expect.text or "") in (after.expect.text or "")
    if not (keeps_text and all(was is None or (now is not None and _implied(was, now)) for was, now in outputs)):
        return "accepts a reply that it refused"
    return "waits longer" if (after.within_s or 0) > (before.within_s or 0) else None


def request_of(step: CaseStep) -> str:
    return _canonical([step.call, step.body, dict(step.headers or {})])


def _canonical(value: JsonValue) -> str:
    """Returns JSON text to compare by, since in Python True equals 1."""
    return json.dumps(value, sort_keys=True)


def _implied(old: JsonValue, new: JsonValue) -> bool:
    """Says whether all that matches `new` matches `old`. In doubt, it says no."""
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(_implied, old, new))
    if not isinstance(old, dict):
        return _canonical(old) == _canonical(new)
    if isinstance(new, dict):
        is_absent = new.get("$absent") is True
        if is_absent or old.get("$absent") is True:
            return _canonical(old) == _canonical(new)
        return all(_kept(key, demand, new) for key, demand in (old or {"$type": "object"}).items())
    if isinstance(new, list):
        return bool(old) and all(_met_by_list(key, demand, new) for key, demand in old.items())
    return "{{" not in str(new) and mismatch(old, new) is None


def _kept(key: str, demand: JsonValue, new: dict[str, JsonValue]) -> bool:
    match key, demand, new.get(key):
        case ("$absent", False, _) | ("$type", "number", "integer"):
            return True
        case "$type", "object", None:
            return not new or any(name not in MATCHERS for name in new)
        case "$unordered", list(wanted), list(offered):
            return _met_by_list(key, wanted, offered)
        case "$contains", dict(), dict(part):
            return _implied(demand, part)
    same = _canonical(demand) == _canonical(new.get(key))
    return key in new and (same if key in MATCHERS else _implied(demand, new[key]))


def _met_by_list(key: str, demand: JsonValue, new: list[JsonValue]) -> bool:
    match key, demand:
        case "$contains", _:
            return any(_implied(demand, element) for element in new)
        case "$unordered", list(wanted):
            return len(wanted) == len(new) and unpaired(wanted, new, _implied) is None
    return mismatch({key: demand}, new) is None
