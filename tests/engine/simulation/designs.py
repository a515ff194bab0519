"""Designs over random graphs, and patches to them."""

from devloop.api import Case, Conventions, Design, DesignPatch, UnitDesign

ENTRY = "app-be"
_LIBRARIES = ["store-db", "auth-mw", "notes-be", "pages-fe"]  # each may depend on those before it


def first_design(dice):
    units = _connected([_unit(dice, unit_id) for unit_id in [*dice.sample(_LIBRARIES, dice.randint(0, 3)), ENTRY]])
    for unit in list(units):
        units = _rewired(dice, units, unit)
    cases = [_case(dice, units) for _ in range(dice.randint(1, 2))]
    return Design(
        name="labels",
        conventions=_conventions(dice),
        units=_connected(units),
        entry=ENTRY,
        cases=cases,
        readme="Simulated.",
    )


def new_case(dice, design):
    return DesignPatch(summary="A case that shows it.", cases=[_case(dice, design.units)])


def twins(dice, cases):
    """Varies the first case of each id. The others are its earlier twins, which may name a unit that has gone."""
    own = {case.id: case for case in reversed(cases)}.values()
    varied = [case.but(steps=[step.but(call=f"$ app {dice.serial()}") for step in case.steps]) for case in own]
    return DesignPatch(summary="Other inputs.", cases=varied)


def patch(dice, design):
    units = design.units
    for _ in range(dice.randint(0, 2)):
        units = _connected(dice.choice([_changed, _added, _removed, _rewired])(dice, units, dice.choice(units)))
    kept = {unit.id for unit in units}
    orphaned = [case for case in design.cases if case.steps[0].unit not in kept]
    return DesignPatch(
        summary="The design changes.",
        units=[unit for unit in units if unit not in design.units],
        removed_units=[unit.id for unit in design.units if unit.id not in kept],
        cases=[case.but(steps=[step.but(unit=ENTRY) for step in case.steps]) for case in orphaned],
        conventions=_conventions(dice) if dice.chance(0.2) else None,
        readme=f"Revision {dice.serial()}.",
    )


def with_cycle(answer):
    return answer.but(units=[unit.but(depends_on=[unit.id]) for unit in answer.units])


def _changed(dice, units, chosen):
    return [_unit(dice, unit.id).but(depends_on=unit.depends_on) if unit is chosen else unit for unit in units]


def _added(dice, units, _):
    free = [unit_id for unit_id in _LIBRARIES if unit_id not in [unit.id for unit in units]]
    return [*units, _unit(dice, dice.choice(free))] if free else units


def _removed(dice, units, _):
    gone = dice.choice([unit.id for unit in units if unit.id != ENTRY] or [None])
    return [u.but(depends_on=[need for need in u.depends_on if need != gone]) for u in units if u.id != gone]


def _rewired(dice, units, chosen):
    earlier = [unit.id for unit in units if _rank(unit) < _rank(chosen) and dice.chance(0.4)]
    return [unit.but(depends_on=earlier) if unit.id == chosen.id else unit for unit in units]


def _connected(units):
    """The entry takes on each unit that nothing else uses."""
    *libraries, entry = sorted(units, key=_rank)
    unused = [unit.id for unit in libraries if not any(unit.id in other.depends_on for other in units)]
    return [*libraries, entry.but(depends_on=[*entry.depends_on, *unused])]


def _rank(unit):
    return [*_LIBRARIES, ENTRY].index(unit.id)


def _unit(dice, unit_id):
    return UnitDesign(
        id=unit_id,
        summary=f"Contract number {dice.serial()}.",
        stack="simulated",
        paths=[f"lib/{unit_id}"],
        runtime={"kind": "command", "start": "app"} if unit_id == ENTRY else {"kind": "library"},
        exports={},
        acceptance=[
            {"id": f"AC{n + 1}", "text": dice.choice(["It works.", f"Rule {dice.serial()}"]), "requirements": ["R1"]}
            for n in range(dice.randint(1, 2))
        ],
    )


def _case(dice, units):
    steps = [{"unit": dice.choice(units).id, "call": "$ app", "expect": {"status": 0}}] * 2
    return Case(id=f"case-{dice.serial()}", steps=steps)


def _conventions(dice):
    return Conventions(framework="none", errors="none", packages={"simulated": [f"library=={dice.serial()}"]})
