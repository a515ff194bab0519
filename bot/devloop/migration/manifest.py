"""Derives `runtime/units.json`, which tells a migrated project's `./run` and `./test` how each unit is started."""

import re
import shlex
from collections.abc import Iterator, Sequence

from devloop.api import Design, UnitDesign

PYTHON, NODE = STACKS = ("python", "node")

_ROOT = "$RELEASE_DIR"  # a launcher fills it in
# -P keeps the current folder's files from shadowing modules.
_INTERPRETER = {PYTHON: ["python", "-P"], NODE: ["node"]}
_MOUNTER = {PYTHON: f"{_ROOT}/runtime/serve.py", NODE: f"{_ROOT}/runtime/node/serve.mjs"}
_IMPORT_PATH = {PYTHON: "PYTHONPATH", NODE: "NODE_PATH"}

Entry = dict[str, object]


def manifest(design: Design) -> Entry:
    units = [unit for unit in design.units if unit.stack in STACKS]
    return {
        "entry": design.entry,
        "tested": {stack: [unit.id for unit in units if unit.stack == stack] for stack in STACKS},
        "units": dict(entry for unit in units for entry in _entries(unit, design)),
    }


def _entries(unit: UnitDesign, design: Design) -> Iterator[tuple[str, Entry]]:
    entry = _entry(unit, design.dependencies(unit.id), design)
    if _kind(unit) != "pages":
        yield unit.id, entry
        return
    # To be tested, pages need what the entry gives them in the release: their back end, at their own address.
    behind = {need: _with_dependencies(design, [need]) for need in unit.depends_on}
    libraries = [need for need in unit.depends_on if _kind(design.unit(need)) == "routes"]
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
        "kind": _kind(unit),
        "start": [*_INTERPRETER[unit.stack], *_arguments(unit, needs, design)],
        "health": unit.runtime.health or "/health",
        "port": unit.runtime.port or 8000,
        "settings": {each.name: each.default for u in units for each in u.runtime.env if each.default is not None},
        "folders": {
            _IMPORT_PATH[unit.stack]: [code_folder(each) for each in (unit, *needs) if each.stack == unit.stack],
            **{
                f"{each.module.upper()}_DIR": [f"{code_folder(each)}/public"]
                for each in units
                if _kind(each) == "pages"
            },
        },
        "services": _services(needs),
        "forwards": [],
        "waived": [],
    }


def _arguments(unit: UnitDesign, needs: Sequence[UnitDesign], design: Design) -> list[str]:
    match _kind(unit):
        case "library":
            return []  # just an interpreter that can import it
        case "pages":
            return [f"{_ROOT}/runtime/node/pages.mjs", unit.id]
        case "routes":
            libraries = [each for each in needs if each.stack == unit.stack and each.runtime.kind == "library"]
            framework = re.split(r"[^a-z]", design.conventions.framework.strip().lower())[0]
            return [_MOUNTER[unit.stack], framework, *(each.module for each in (*libraries, unit))]
    words = shlex.split(unit.runtime.start or "")
    if unit.stack == PYTHON:
        return words[1:] if words[1:2] == ["-m"] else ["-m", unit.module]
    return [f"{_ROOT}/{code_folder(unit)}/{unit.module}.mjs", *words[2:]]


def _with_dependencies(design: Design, unit_ids: Sequence[str]) -> list[UnitDesign]:
    """Returns the units, each after those that it depends on."""
    units = (each for unit_id in unit_ids for each in (*design.dependencies(unit_id), design.unit(unit_id)))
    return list({each.id: each for each in units}.values())


def _pattern(units: Sequence[UnitDesign]) -> str:
    """Returns a regular expression for the paths of these units' routes."""
    paths = dict.fromkeys(route.path for unit in units for route in unit.exports.http)
    literals = (re.split(r"\{[^{}/]+\}|\*", path) for path in paths)
    return "^(" + "|".join(".*".join(map(re.escape, parts)) for parts in literals) + ")$"


def _services(units: Sequence[UnitDesign]) -> list[str]:
    return [unit.id for unit in units if _kind(unit) == "service"]


def code_folder(unit: UnitDesign) -> str:
    return f"units/{unit.id}/code"


def _kind(unit: UnitDesign) -> str:
    return "routes" if unit.runtime.kind == "library" and unit.exports.http else unit.runtime.kind
