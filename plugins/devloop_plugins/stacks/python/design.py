"""What this stack makes of a design, and what it can't build."""

import re
import shlex
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from devloop.api import Design, Rejected, UnitDesign

STACK = "python"

# Those on which `runtime/serve.py` can mount a library's routes, with the packages that it needs to.
FRAMEWORKS = {"flask": ["flask"], "fastapi": ["fastapi", "uvicorn"], "aiohttp": ["aiohttp"]}


def framework(design: Design) -> str:
    """Of 'Flask 3', `flask`."""
    return re.split(r"[^a-z]", design.conventions.framework.strip().lower())[0]


def has_mount(unit: UnitDesign) -> bool:
    return unit.runtime.kind == "library" and bool(unit.exports.http)


def is_served(unit: UnitDesign) -> bool:
    return unit.runtime.kind == "service" or has_mount(unit)


def start_arguments(unit: UnitDesign) -> list[str] | None:
    """What follows `python` in the unit's start command, if that has the one form that is supported."""
    try:
        words = shlex.split(unit.runtime.start or "")
    except ValueError:
        return None
    is_module = words[:2] in (["python", "-m"], ["python3", "-m"]) and len(words) > 2
    return words[1:] if is_module and not {"&&", "||", "|", ";", "&", ">"} & set(words) else None


def requirements(design: Design) -> list[str]:
    """In a normal form, so that nothing but names and versions reaches the installer. Raises Rejected."""
    return sorted({str(_requirement(text)) for text in design.conventions.packages.get(STACK, [])})


def problems(design: Design) -> list[str]:
    found, names = [], set[str]()
    for text in design.conventions.packages.get(STACK, []):
        try:
            names.add(canonicalize_name(_requirement(text).name))
        except Rejected as reason:
            found.append(str(reason))
    units = [unit for unit in design.units if unit.stack == STACK]
    found += [
        f"conventions.packages.python must list {name}, which the framework {framework(design)} needs"
        for name in FRAMEWORKS.get(framework(design), [])
        if name not in names and any(map(is_served, units))
    ]
    return found + [f"{unit.id}: {problem}" for unit in units for problem in _unit_problems(unit, design, names)]


def _requirement(text: str) -> Requirement:
    refusal = Rejected(f"the package {text!r} must be a name with an optional version, such as 'flask>=3'")
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement:
        raise refusal from None
    is_file = requirement.name.lower().endswith((".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst"))
    if requirement.url or requirement.marker or is_file:
        raise refusal
    return requirement


def _unit_problems(unit: UnitDesign, design: Design, packages: set[str]) -> Iterator[str]:
    kind = unit.runtime.kind
    if unit.id in packages:
        yield f"its module {unit.module} would shadow the package of that name; choose another id"
    if kind != "library" and start_arguments(unit) is None:
        yield f"runtime.start must be one `python -m` command, such as `python -m {unit.module}`"
    if kind == "service" and not (unit.runtime.health or "/").startswith("/"):
        yield "runtime.health must be a path, such as /health"
    if kind == "command" and unit.exports.http:
        yield "a command can't export routes; make it a service"
    if has_mount(unit) and framework(design) not in FRAMEWORKS:
        yield f"a library can export routes only if the framework is one of {', '.join(FRAMEWORKS)}; or be a service"
    for other in design.units:
        if other.id in unit.depends_on and other.stack != STACK:
            yield f"it can depend only on Python units, and {other.id} is of the stack {other.stack}"
