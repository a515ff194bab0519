"""Decides which packages and modules a design has in Go, and finds what can't be laid out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from devloop.api import UnitDesign
from devloop_plugins.stacks.shared.shape import Shape


@dataclass(frozen=True)
class Router:
    """Says how routes are added with one framework."""

    path: str  # to import
    type: str
    new: str
    version: str = ""


# These versions, and those of the drivers, are ones that build with Go 1.19.
ROUTERS = {
    "chi": Router("github.com/go-chi/chi/v5", "chi.Router", "chi.NewRouter()", "v5.0.12"),
    "gin": Router("github.com/gin-gonic/gin", "*gin.Engine", "gin.New()", "v1.9.0"),
}
_DRIVERS = {
    "sqlite": ("github.com/mattn/go-sqlite3", "v1.14.22"),
    "postgres": ("github.com/jackc/pgx/v5", "v5.5.5"),
    "redis": ("github.com/gomodule/redigo", "v1.8.9"),
}
_PACKAGE = re.compile(r"(?P<path>[a-z0-9-]+(\.[a-z0-9-]+)+(/\w[\w.~-]*)+)(@(?P<version>v\d+\.\d+\.\d+[\w.+-]*))?", re.A)
# Go's keywords, folders that mean something to it or to a recipe, and the names that the scaffold uses.
_TAKEN = re.compile(
    r"break|case|chan|const|continue|default|defer|else|fallthrough|for|func|go|goto|if|import|interface|map|package"
    r"|range|return|select|struct|switch|type|var|main|init|internal|vendor|testdata|tests?|string"
    r"|app|cli|deps|platform|httpx?|chi|gin|env|router"
)


class Layout(Shape):
    """Gives each unit a package of its own, so that one which doesn't compile hides no other's tests."""

    @property
    def module(self) -> str:
        """Names the module. A bare name might be that of a package in the standard library."""
        return f"example.com/{self.design.product}"

    @property
    def router(self) -> Router | None:
        """Returns the service's framework, if there is a template for it."""
        return ROUTERS.get(self.framework) if self.kind == "service" else None

    @property
    def required(self) -> dict[str, str]:
        """Returns the version of each module that has one. The lock finds those of the others."""
        used = [*([self.database] if self.database else []), *self.design.conventions.services]
        usual = dict(_DRIVERS[name] for name in used) | ({self.router.path: self.router.version} if self.router else {})
        return dict(sorted({**usual, **{path: version for path, version in self._asked.items() if version}}.items()))

    @property
    def unused(self) -> list[str]:
        """Lists the design's packages that no code of the scaffold imports, and that Go would so not fetch."""
        own = [module for module, _ in _DRIVERS.values() if module in self.required]
        return sorted(set(self._asked) - {*own, self.router and self.router.path})

    @property
    def mounted_paths(self) -> list[str]:
        return list(map(self.import_path, self.mounted))

    def package(self, unit: UnitDesign) -> str:
        if unit == self.entry and self.kind != "library":
            return "app" if self.kind == "service" else "cli"
        if unit == self.entry:
            name = self.design.product.replace("-", "")
            return f"{name}lib" if _TAKEN.fullmatch(name) else name
        return self.name_of(unit, r"internal/([a-z][a-z0-9]*)(/.*)?", _TAKEN).replace("-", "")

    def file(self, unit: UnitDesign) -> str:
        """Returns the file that a unit's code begins in."""
        name = self.package(unit)
        if unit == self.entry and self.kind != "command":
            return "internal/app/routes.go" if self.kind == "service" else f"{name}.go"
        return f"internal/{name}/{name}.go"

    def paths(self, unit: UnitDesign) -> list[str]:
        has_folder = unit != self.entry or self.kind == "command"
        own = f"internal/{self.package(unit)}/" if has_folder else self.file(unit)
        return self.owned(unit, [own], "internal/app/app.go")

    def import_path(self, unit: UnitDesign) -> str:
        return f"{self.module}/{self.file(unit)}".rpartition("/")[0]

    def all_problems(self) -> Iterator[str]:
        """Says why the design can't be laid out."""
        yield from self.problems([*ROUTERS, "none"])
        for text in self.design.conventions.packages.get("go", []):
            if not _package(text):
                yield f"the package {text!r} must be an import path with an optional version, such as 'a.org/b@v1.2.3'"
        files = [self.file(unit) for unit in self.libraries]
        for unit in (each for each in self.libraries if files.count(self.file(each)) > 1):
            yield f"{unit.id}: another unit is the package {self.package(unit)} too; begin `paths` with another"

    @property
    def _asked(self) -> dict[str, str | None]:
        found = map(_package, self.design.conventions.packages.get("go", []))
        return {each["path"]: each["version"] for each in found if each}


def _package(text: str) -> re.Match[str] | None:
    return _PACKAGE.fullmatch(text.strip().removesuffix("@latest"))
