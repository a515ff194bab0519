"""Writes `runtime/units.json`, which says how each unit is started.

The launchers only follow it, so each can start the other's units.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from devloop.api import Design, UnitDesign
from devloop_plugins.stacks.shared.units import NODE, PYTHON, STACKS, framework, kind, start_arguments

_ROOT = "$RELEASE_DIR"  # a launcher fills it in
# -P keeps the current folder's files from shadowing modules.
_INTERPRETER = {PYTHON: ["python", "-P"], NODE: ["node"]}
_MOUNTER = {PYTHON: f"{_ROOT}/runtime/serve.py", NODE: f"{_ROOT}/runtime/node/serve.mjs"}
_IMPORT_PATH = {PYTHON: "PYTHONPATH", NODE: "NODE_PATH"}

Entry = dict[str, object]


def manifest(design: Design, waived: Mapping[str, Sequence[str]]) -> Entry:
    units = [unit for unit in design.units if unit.stack in STACKS]
    return {
        "entry": design.entry,
        "tested": {stack: [unit.id for unit in units if unit.stack == stack] for stack in STACKS},
        "units": dict(entry for unit in units for entry in _entries(unit, design, waived.get(unit.id, ()))),
    }


def _entries(unit: UnitDesign, design: Design, waived: Sequence[str]) -> Iterator[tuple[str, Entry]]:
    entry = _entry(unit, design.dependencies(unit.id), design) | {"waived": list(waived)}
    if kind(unit) != "pages":
        yield unit.id, entry
        return
    # To be tested, pages need what the entry gives them in the release: their back end, at their own address.
    behind = {need: _with_dependencies(design, [need]) for need in unit.depends_on}
    libraries = [need for need in unit.depends_on if kind(design.unit(need)) == "routes"]
    host = f"{unit.id}-routes"
    forwards = [[_pattern(units), host if need in libraries else need] for need, units in behind.items()]
    services = [*_services(design.dependencies(unit.id)), *([host] if libraries else [])]
    yield unit.id, entry | {"services": services, "forwards": forwards}
    if libraries:
        *others, last = _with_dependencies(design, libraries)
        yield host, _entry(last, others, design)


def _entry(unit: UnitDesign, needs: Sequence[UnitDesign], design: Design) -> Entry:
    units = [*needs, unit]
    return {
        "kind": kind(unit),
        "start": [*_INTERPRETER[unit.stack], *_arguments(unit, needs, design)],
        "health": unit.runtime.health or "/health",
        "port": unit.runtime.port or 8000,
        "settings": {each.name: each.default for u in units for each in u.runtime.env if each.default is not None},
        "folders": {
            _IMPORT_PATH[unit.stack]: [_code(each) for each in (unit, *needs) if each.stack == unit.stack],
            **{f"{each.module.upper()}_DIR": [f"{_code(each)}/public"] for each in units if kind(each) == "pages"},
        },
        "services": _services(needs),
        "forwards": [],
        "waived": [],
    }


def _arguments(unit: UnitDesign, needs: Sequence[UnitDesign], design: Design) -> list[str]:
    match kind(unit):
        case "library":
            return []  # just an interpreter that can import it
        case "pages":
            return [f"{_ROOT}/runtime/node/pages.mjs", unit.id]
        case "routes":
            libraries = [each for each in needs if each.stack == unit.stack and each.runtime.kind == "library"]
            return [_MOUNTER[unit.stack], framework(design), *(each.module for each in (*libraries, unit))]
    main, *rest = start_arguments(unit) or [unit.module]
    return ["-m", main, *rest] if unit.stack == PYTHON else [f"{_ROOT}/{_code(unit)}/{main}", *rest]


def _with_dependencies(design: Design, unit_ids: Sequence[str]) -> list[UnitDesign]:
    """Lists the units with their dependencies, which come first."""
    units = (each for unit_id in unit_ids for each in (*design.dependencies(unit_id), design.unit(unit_id)))
    return list({each.id: each for each in units}.values())


def _pattern(units: Sequence[UnitDesign]) -> str:
    """Returns a regular expression for the paths of these units' routes."""
    paths = dict.fromkeys(route.path for unit in units for route in unit.exports.http)
    literals = (re.split(r"\{[^{}/]+\}|\*", path) for path in paths)
    return "^(" + "|".join(".*".join(map(re.escape, parts)) for parts in literals) + ")$"


def _services(units: Sequence[UnitDesign]) -> list[str]:
    return [unit.id for unit in units if kind(unit) == "service"]


def _code(unit: UnitDesign) -> str:
    return f"units/{unit.id}/code"
