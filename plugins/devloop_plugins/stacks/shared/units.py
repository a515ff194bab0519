"""Says what the stacks make of a unit, and finds the designs that neither can build."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence, Set

from devloop.api import Design, UnitDesign

PYTHON, NODE = STACKS = ("python", "node")

# Those on which a stack can mount a library's routes, with the packages that it needs to.
Frameworks = Mapping[str, Sequence[str]]


def framework(design: Design) -> str:
    """Returns the framework's bare name, such as `flask` for 'Flask 3'."""
    return re.split(r"[^a-z]", design.conventions.framework.strip().lower())[0]


def kind(unit: UnitDesign) -> str:
    """Returns `runtime.kind`, or `routes` for a library that has some to mount."""
    return "routes" if unit.runtime.kind == "library" and unit.exports.http else unit.runtime.kind


def is_served(unit: UnitDesign) -> bool:
    return kind(unit) in ("service", "routes", "pages")


def start_arguments(unit: UnitDesign) -> list[str] | None:
    """Returns what follows `python -m` or `node` in the start command, if that has the one form that is supported."""
    try:
        words = shlex.split(unit.runtime.start or "")
    except ValueError:
        return None
    if {"&&", "||", "|", ";", "&", ">"} & set(words):
        return None
    match words:
        case ["python" | "python3", "-m", module, *rest] if unit.stack == PYTHON:
            return [module, *rest]
        case ["node", file, *rest] if unit.stack == NODE and file.removeprefix("./") == f"{unit.module}.mjs":
            return [f"{unit.module}.mjs", *rest]
    return None


def problems(design: Design, stack: str, frameworks: Frameworks, packages: Set[str]) -> Iterator[str]:
    units = [unit for unit in design.units if unit.stack == stack]
    for name in frameworks.get(framework(design), []):
        if name not in packages and any(kind(unit) in ("service", "routes") for unit in units):
            yield f"conventions.packages.{stack} must list {name}, which the framework {framework(design)} needs"
    for unit in units:
        yield from (f"{unit.id}: {problem}" for problem in _unit_problems(unit, design, frameworks))


def _unit_problems(unit: UnitDesign, design: Design, frameworks: Frameworks) -> Iterator[str]:
    if kind(unit) == "service" and not (unit.runtime.health or "/").startswith("/"):
        yield "runtime.health must be a path, such as /health"
    if kind(unit) == "command" and unit.exports.http:
        yield "a command can't export routes; make it a service"
    if kind(unit) == "routes" and framework(design) not in frameworks:
        yield f"a library can export routes only if the framework is one of {', '.join(frameworks)}; or be a service"
    for other in design.units:
        if other.id in unit.depends_on and not _can_use(unit, other):
            yield (
                f"it can't use {other.id}, a {other.runtime.kind} of the stack {other.stack}; "
                "between the stacks python and node, only services and pages can be depended on"
            )


def _can_use(unit: UnitDesign, other: UnitDesign) -> bool:
    needs_no_import = kind(other) in ("service", "pages") or kind(unit) == "pages"
    return other.stack == unit.stack or (other.stack in STACKS and needs_no_import)
