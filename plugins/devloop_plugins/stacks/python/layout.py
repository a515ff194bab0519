"""Decides which modules and packages a design has in Python, and finds what can't be laid out."""

import keyword
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from devloop.api import UnitDesign
from devloop_plugins.stacks.shared.front_end import front_end
from devloop_plugins.stacks.shared.shape import Shape

# Those that have a template, with the packages that their users import.
FRAMEWORKS = {
    "fastapi": ("fastapi", "pydantic", "starlette", "uvicorn"),
    "flask": ("flask", "waitress", "werkzeug"),
    "aiohttp": ("aiohttp",),
}

_CLIENTS = {"postgres": "psycopg[binary]", "redis": "redis"}
_TOOLS = ("deptry", "pytest", "pytest-timeout", "ruff")
# Each of these has its own way to connect and to migrate.
_OWN_DATABASE = {"alembic", "django", "duckdb", "piccolo", "tortoise-orm", "yoyo-migrations"}
_ARCHIVES = (".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class Layout(Shape):
    """Places a design's units in the package `src/NAME`."""

    @property
    def package(self) -> str:
        return self.design.product.replace("-", "_")

    @property
    def folder(self) -> str:
        return f"src/{self.package}"

    @property
    def units(self) -> list[UnitDesign]:
        return [unit for unit in self.design.units if unit.runtime.kind != "pages"]

    @property
    def commands(self) -> list[UnitDesign]:
        return [unit for unit in self.units if unit.runtime.kind == "command"]

    @property
    def template(self) -> str | None:
        """Names the service's framework, if there is a template for it."""
        return self.framework if self.framework in FRAMEWORKS and self.kind == "service" else None

    @property
    def registered(self) -> list[UnitDesign]:
        """Lists the units that add to the framework's app, each after those that it depends on."""
        ordered = [*self.design.dependencies(self.entry.id), self.entry] if self.template else []
        return [unit for unit in ordered if unit in self.units and (unit == self.entry or _adds_to_the_app(unit))]

    @property
    def database(self) -> str | None:
        """Names the database that the scaffold connects to and migrates, if any."""
        return None if _OWN_DATABASE & self._asked.keys() else super().database

    @property
    def plumbing(self) -> list[str]:
        """Lists the modules that the scaffold writes for all units."""
        wanted = {"settings": self.settings, "database": self.database, "pages": front_end(self.design)}
        return [name for name, is_wanted in wanted.items() if is_wanted]

    @property
    def dependencies(self) -> list[str]:
        """Lists the run-time packages, in a normal form. A version in the design wins."""
        clients = [_CLIENTS[name] for name in self.design.conventions.services]
        usual = {
            Requirement(text).name: Requirement(text) for text in (*FRAMEWORKS.get(self.template or "", ()), *clients)
        }
        for name, asked in self._asked.items():
            extras = asked.extras | (usual[name].extras if name in usual else set())
            usual[name] = Requirement(f"{name}[{','.join(sorted(extras))}]{asked.specifier}")
        return sorted(str(each) for name, each in usual.items() if name not in _TOOLS)

    @property
    def tools(self) -> list[str]:
        """Lists the packages that only tests and checks need."""
        return sorted([*_TOOLS, *(["httpx"] if self.kind == "service" and "httpx" not in self._asked else [])])

    def file(self, unit: UnitDesign) -> str:
        """Returns the unit's module: its first path, or else a file that is named for it."""
        if unit.paths:
            first = unit.paths[0].removeprefix("./")
            return first if first.endswith(".py") else f"{first.rstrip('/*')}/__init__.py"
        if unit == self.entry and not self.template:
            return f"{self.folder}/{'__init__' if unit.runtime.kind == 'library' else '__main__'}.py"
        stem = unit.id.rpartition("-")[0]
        is_shared = sum(other.id.rpartition("-")[0] == stem for other in self.units) > 1
        is_taken = is_shared or stem in self.plumbing or keyword.iskeyword(stem)
        layer = {"be": "api", "db": "store", "fe": "views", "mw": "core"}[unit.id[-2:]]
        return f"{self.folder}/{stem.replace('-', '_')}{f'_{layer}' * is_taken}.py"

    def module(self, unit: UnitDesign) -> str:
        """Returns the name by which the unit is imported."""
        return self.file(unit).removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def all_problems(self) -> Iterator[str]:
        """Says why the design can't be laid out."""
        for text in self.design.conventions.packages.get("python", []):
            if not _requirement(text):
                yield f"the package {text!r} must be a name with an optional version, such as 'flask>=3'"
        imported = {Requirement(text).name.replace("-", "_") for text in (*self.dependencies, *self.tools)}
        if self.package in {*sys.stdlib_module_names, *keyword.kwlist, *imported, "test", "tests"}:
            yield f"name: Python or a package already uses the name {self.package}; choose another"
            return  # every path depends on it
        for unit in self.units:
            yield from (f"{unit.id}: {problem}" for problem in (*self._kind_problems(unit), *self._path_problems(unit)))

    def _kind_problems(self, unit: UnitDesign) -> Iterator[str]:
        if unit.runtime.kind == "service" and unit != self.entry:
            yield "only the entry is a service; make this a library, which may export routes"
        elif unit.runtime.kind == "command" and unit.exports.http:
            yield "a command can't export routes; make it a service"
        elif unit.runtime.kind == "library" and unit.exports.http and not self.template:
            yield f"a library has routes only beneath a service on {', '.join(FRAMEWORKS)}; give them to the entry"

    def _path_problems(self, unit: UnitDesign) -> Iterator[str]:
        file, module = self.file(unit), self.module(unit)
        is_module = re.fullmatch(rf"{self.folder}(/[a-z_][a-z0-9_]*)+\.py", file)
        taken = [*self.plumbing, *([] if unit == self.entry and not self.template else ["__main__"])]
        others = [other for other in self.units if other != unit]
        if not is_module or any(map(keyword.iskeyword, module.split("."))):
            yield f"`paths` must begin with its module, such as {self.folder}/notes.py or {self.folder}/notes/"
        elif file.split("/")[2].removesuffix(".py") in taken:
            yield f"{file} is written for all units; begin `paths` with another module"
        elif any(self.module(each) == module or self.file(each).startswith(f"{file[:-3]}/") for each in others):
            yield f"another unit has the module {module} too; begin `paths` with one of its own"

    @cached_property
    def _asked(self) -> dict[str, Requirement]:
        found = map(_requirement, self.design.conventions.packages.get("python", []))
        return {canonicalize_name(each.name): each for each in found if each}


def _adds_to_the_app(unit: UnitDesign) -> bool:
    return bool(unit.exports.http) or any(re.match(r"(def )?register\(app\b", line) for line in unit.exports.api)


def _requirement(text: str) -> Requirement | None:
    """Returns None for all but a name with a version, so that no address or path reaches the installer."""
    with suppress(InvalidRequirement):
        found = Requirement(text.strip())
        if not (found.url or found.marker or found.name.lower().endswith(_ARCHIVES)):
            return found
    return None
