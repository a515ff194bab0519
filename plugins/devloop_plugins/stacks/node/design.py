"""Finds the packages that a design asks for, and what this stack can't build."""

import re
from collections.abc import Iterator

from devloop.api import Design, Rejected, UnitDesign
from devloop_plugins.stacks.shared import units
from devloop_plugins.stacks.shared.units import NODE

FRAMEWORKS = {"express": ["express"], "fastify": ["fastify"]}

# npm reads much else as a path, an address or a repository: `a/b`, `a.tgz`, `a@.`, `a@github:b/c`.
_NAME = r"(?:@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*"
_VERSION = r"(?:[<>]=? ?|[~^=])?v?(?:\d+|[x*])(?:\.(?:\d+|[x*])){0,2}(?:-[0-9A-Za-z.-]+)?"
_PACKAGE = re.compile(rf"(?P<name>{_NAME})(?: ?@? ?(?P<range>(?<=[@ ])latest|(?:(?<=@)|(?=[<>~^=]))[^@]+))?")
_RANGE = re.compile(rf"latest|{_VERSION}(?:(?: | - | ?\|\| ?){_VERSION})*")
_ARCHIVE = re.compile(r"(?i)\.(tgz|tar|tar\.gz)\b")


def requirements(design: Design) -> dict[str, str]:
    """Gives each package's name with its range, so that nothing but names and versions reaches npm. Raises Rejected."""
    return dict(sorted(map(_requirement, design.conventions.packages.get(NODE, []))))


def problems(design: Design) -> list[str]:
    found, names = [], set[str]()
    for text in design.conventions.packages.get(NODE, []):
        try:
            names.add(_requirement(text)[0])
        except Rejected as reason:
            found.append(str(reason))
    found += units.problems(design, NODE, FRAMEWORKS, names)
    own = [unit for unit in design.units if unit.stack == NODE]
    return found + [f"{unit.id}: {problem}" for unit in own for problem in _unit_problems(unit, names)]


def has_pages(unit: UnitDesign) -> bool:
    """Says whether a unit's tests get the fixture `page`."""
    return unit.id.endswith("-fe") and units.is_served(unit)


def _requirement(text: str) -> tuple[str, str]:
    package = _PACKAGE.fullmatch(text.strip())
    if not package or not _RANGE.fullmatch(package["range"] or "*") or _ARCHIVE.search(text):
        raise Rejected(f"the package {text!r} must be a name with an optional version, such as 'express@5'")
    return package["name"], package["range"] or "*"


def _unit_problems(unit: UnitDesign, packages: set[str]) -> Iterator[str]:
    if unit.module in packages:
        yield f"its module {unit.module} would shadow the package of that name; choose another id"
    if unit.runtime.kind in ("service", "command") and units.start_arguments(unit) is None:
        yield f"runtime.start must be `node {unit.module}.mjs`, with arguments if it needs any"
