"""Finds the packages that a design asks for, and what this stack can't build."""

from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from devloop.api import Design, Rejected, UnitDesign
from devloop_plugins.stacks.shared import units
from devloop_plugins.stacks.shared.units import PYTHON

FRAMEWORKS = {"flask": ["flask"], "fastapi": ["fastapi", "uvicorn"], "aiohttp": ["aiohttp"]}


def requirements(design: Design) -> list[str]:
    """Lists the packages in a normal form, so that nothing but names and versions reaches the installer.

    Raises Rejected.
    """
    return sorted({str(_requirement(text)) for text in design.conventions.packages.get(PYTHON, [])})


def problems(design: Design) -> list[str]:
    found, names = [], set[str]()
    for text in design.conventions.packages.get(PYTHON, []):
        try:
            names.add(canonicalize_name(_requirement(text).name))
        except Rejected as reason:
            found.append(str(reason))
    found += units.problems(design, PYTHON, FRAMEWORKS, names)
    own = [unit for unit in design.units if unit.stack == PYTHON]
    return found + [f"{unit.id}: {problem}" for unit in own for problem in _unit_problems(unit, names)]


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


def _unit_problems(unit: UnitDesign, packages: set[str]) -> Iterator[str]:
    if unit.id in packages:
        yield f"its module {unit.module} would shadow the package of that name; choose another id"
    if unit.runtime.kind == "pages":
        yield "pages belong to the stack node, which can run their scripts; or make them a Python unit's routes"
    elif unit.runtime.kind != "library" and units.start_arguments(unit) is None:
        yield f"runtime.start must be one `python -m` command, such as `python -m {unit.module}`"
