"""Small designs."""

from devloop.api import Case, Design, UnitDesign


def unit(unit_id, kind="library", *, needs=(), routes=(), api=(), tables=(), paths=(), summary="A unit", **runtime):
    return UnitDesign(
        id=unit_id,
        summary=summary,
        depends_on=list(needs),
        paths=list(paths),
        runtime={"kind": kind, **({"health": "/health"} if kind == "service" else {}), **runtime},
        exports={
            "http": [{"method": "GET", "path": path, "responses": {"200": {}}} for path in routes],
            "api": list(api),
            "tables": list(tables),
        },
        acceptance=[{"id": "AC1", "text": "It works"}],
    )


def case(name, *steps):
    steps = [{"call": step} if isinstance(step, str) else step for step in steps]
    return Case(id=name, steps=[{"unit": "any-be", "expect": {"status": 200}, **step} for step in steps])


def design(*units, name="note-book", framework="none", packages=(), web=(), services=(), cases=None):
    """The last unit is the entry."""
    packages = {"python": list(packages), "web": list(web)}
    return Design(
        name=name,
        conventions={"framework": framework, "errors": "", "packages": packages, "services": list(services)},
        units=list(units),
        entry=units[-1].id,
        cases=cases or [case("any", "GET /")],
        readme="An example",
    )
