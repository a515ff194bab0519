"""Reads what a project declares about itself, in any of the packaging tools' formats."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from devloop.api import EnvironmentFault, Machine
from devloop_plugins.recipes.folder import Folder, lines, parse_ini, table


def is_package(folder: Folder) -> bool:
    """Tells whether the folder can be installed, as against an application that is run where it lies."""
    poetry = folder.pyproject("tool", "poetry")
    if poetry.get("package-mode") is False or folder.pyproject("tool", "uv").get("package") is False:
        return False
    if folder.pyproject("tool", "pdm").get("distribution") is False:
        return False
    if folder.pyproject("build-system") or "name" in poetry or re.search(r"\bsetup\b", folder.text("setup.py")):
        return True
    # To uv, a project with no build system is an application. To pip it is setuptools' to build.
    return bool(folder.pyproject("project")) and not folder.nearest("uv.lock")


def project_name(folder: Folder) -> str:
    places = (folder.pyproject("project"), folder.pyproject("tool", "poetry"), _setup(folder))
    return canonicalize_name(next((str(each["name"]) for each in places if each.get("name")), ""))


def dependencies(folder: Folder) -> list[str]:
    """Returns the requirements that the project has at run time."""
    return [
        *lines(folder.pyproject("project").get("dependencies")),
        *lines(_setup(folder).get("install_requires")),
        *from_table(folder.pyproject("tool", "poetry", "dependencies")),
    ]


def extras(folder: Folder) -> dict[str, list[str]]:
    """Returns each extra with its requirements, as far as they can be read without running anything."""
    found = {
        **table(_setup(folder), "extras_require"),
        **folder.pyproject("tool", "setuptools", "dynamic", "optional-dependencies"),
        **folder.pyproject("tool", "flit", "metadata", "requires-extra"),
        **folder.pyproject("tool", "poetry", "extras"),
        **folder.pyproject("project", "optional-dependencies"),
    }
    return {name: lines(value) for name, value in found.items() if re.fullmatch(r"\w[\w.-]*", name)}


def tool_groups(folder: Folder) -> dict[str, list[str]]:
    """Returns the groups of requirements that only one tool knows, and that uv must therefore be given one by one."""
    poetry, hatch = folder.pyproject("tool", "poetry"), folder.data("hatch.toml") or folder.pyproject("tool", "hatch")
    found = [
        ("test", lines(_setup(folder).get("tests_require"))),
        ("dev", lines(folder.pyproject("tool", "uv").get("dev-dependencies"))),
        ("dev", from_table(table(poetry, "dev-dependencies"))),
        ("dev", from_table(table(folder.data("Pipfile"), "dev-packages"))),
        *((name, from_table(table(group, "dependencies"))) for name, group in table(poetry, "group").items()),
        *((name, lines(group)) for name, group in folder.pyproject("tool", "pdm", "dev-dependencies").items()),
        *(
            ("dev" if name == "default" else name, lines(table(settings).get(key)))
            for name, settings in table(hatch, "envs").items()
            for key in ("dependencies", "extra-dependencies")
        ),
    ]
    groups: dict[str, list[str]] = {}
    for name, requirements in found:
        if valid := list(filter(parse_requirement, requirements)):
            groups.setdefault(name, []).extend(valid)
    return groups


def tox_settings(folder: Folder) -> dict[str, Any]:
    """Returns the settings that all of tox's environments share."""
    in_toml = folder.data("tox.toml") or folder.pyproject("tool", "tox")
    sections = folder.data("tox.ini") or parse_ini(str(in_toml.get("legacy_tox_ini", ""))) or folder.data("setup.cfg")

    def expanded(text: str) -> str:
        text = re.sub(r"\{\[([^]]+)\](\w+)\}", lambda found: table(sections, found[1]).get(found[2], ""), text)
        return re.sub(r"\{(toxinidir|tox_root)\}(/|\{/\})", "", text)

    return table(in_toml, "env_run_base") or {key: expanded(text) for key, text in table(sections, "testenv").items()}


def from_table(declared: Mapping[str, Any]) -> list[str]:
    """Returns Poetry's or Pipenv's table of packages as requirements. Those that are not from an index are left out."""
    found = []
    for name, value in declared.items():
        details = {"version": value} if isinstance(value, str) else table(value)
        if name != "python" and not details.keys() & {"git", "path", "url", "file", "optional"}:
            wanted = f"[{','.join(lines(details['extras']))}]" if details.get("extras") else ""
            pythons = _specifiers(str(details.get("python", "")))
            markers = [f'python_version {each.operator} "{each.version}"' for each in sorted(pythons, key=str)]
            markers += [f'sys_platform == "{each}"' for each in lines(details.get("platform"))]
            markers += [f"({each})" for each in lines(details.get("markers"))]
            condition = f"; {' and '.join(markers)}" if markers else ""
            found.append(f"{name}{wanted}{_specifiers(str(details.get('version', '')))}{condition}")
    return found


def parse_requirement(text: str) -> Requirement | None:
    with suppress(InvalidRequirement):
        return Requirement(text)
    return None


def names(requirements: Iterable[str]) -> set[str]:
    """Returns the normalised names of the packages that are required."""
    return {canonicalize_name(each.name) for each in map(parse_requirement, requirements) if each}


def interpreter(folder: Folder, machine: Machine) -> str:
    """Returns the version of Python to use. Raises EnvironmentFault if the machine has none that is allowed."""
    asked = str(
        folder.pyproject("project").get("requires-python")
        or folder.pyproject("tool", "poetry", "dependencies").get("python")
        or _setup(folder).get("python_requires", "")
    )
    choices = [_specifiers(each) for each in asked.split("||")]

    def is_allowed(version: str) -> bool:
        return any(f"{version}.{patch}" in each for each in choices for patch in range(30))

    pinned = re.findall(r"\b3\.\d+", folder.text(folder.nearest(".python-version") or ""))
    usable = [version for version in (*pinned, *machine.pythons) if version in machine.pythons]
    if chosen := next(filter(is_allowed, usable), None):
        return chosen
    if wanted := next(filter(is_allowed, [*pinned, *(f"3.{minor}" for minor in range(8, 30))]), None):
        raise EnvironmentFault(
            f"The project needs Python {asked}, and this machine has {', '.join(machine.pythons)}. "
            f"Its operator can install one with `uv python install {wanted}`."
        )
    return machine.pythons[0]  # none that uv offers would do, so the install gets to say what is wrong


def _specifiers(constraint: str) -> SpecifierSet:
    """Reads a constraint in the standard form or in Poetry's. One that has no standard form allows anything."""
    parts = []
    for operator, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+!]*)", "" if "|" in constraint else constraint):
        numbers = [int(each) for each in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
        if operator in ("^", "~"):
            first_set = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1)
            place = first_set if operator == "^" else min(1, len(numbers) - 1)
            parts += [
                f">={version.removesuffix('.*')}",
                "<" + ".".join(map(str, [*numbers[:place], numbers[place] + 1])),
            ]
        else:
            parts.append(f"{'==' if operator in ('', '=') else operator}{version}")
    with suppress(InvalidSpecifier):
        return SpecifierSet(",".join(parts))
    return SpecifierSet()


def _setup(folder: Folder) -> dict[str, Any]:
    """Returns the arguments of setuptools' `setup`, from `setup.cfg` and `setup.py`."""
    config = folder.data("setup.cfg")
    declared = {**table(config, "metadata"), **table(config, "options")}
    return {
        **declared,
        "extras_require": table(config, "options.extras_require"),
        **_arguments(folder.text("setup.py")),
    }


@lru_cache(maxsize=32)
def _arguments(script: str) -> dict[str, Any]:
    """Returns the keyword arguments of a script's calls of `setup`, as far as they are literals or name some."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(script)))
    except (SyntaxError, ValueError, RecursionError):
        return {}
    assigned = {
        target.id: node.value
        for node in reversed(nodes)
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    calls = [each for each in nodes if isinstance(each, ast.Call) and ast.unparse(each.func).endswith("setup")]
    found = {each.arg: _literal(each.value, assigned) for call in calls for each in call.keywords if each.arg}
    return {name: value for name, value in found.items() if value}


def _literal(node: ast.expr | None, assigned: Mapping[str, ast.expr]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return _literal(assigned.get(name), {key: value for key, value in assigned.items() if key != name})
        case ast.List(elements) | ast.Tuple(elements):
            return [_literal(each, assigned) for each in elements]
        case ast.BinOp(left, ast.Add(), right):
            sides = [_literal(left, assigned), _literal(right, assigned)]
            return [each for side in sides if isinstance(side, list) for each in side]
        case ast.Dict(keys, values):
            return {
                str(_literal(key, assigned)): _literal(each, assigned) for key, each in zip(keys, values, strict=True)
            }
        case ast.Call(ast.Name("dict"), _, keywords):
            return {each.arg: _literal(each.value, assigned) for each in keywords}
    return None
